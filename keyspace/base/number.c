#include "keyspace/base/number.h"

#include <assert.h>

bool number_parse(struct slice text, int64_t *value) {
    bool negative = text.length > 0 && text.data[0] == '-';
    struct slice digits = negative ? slice_skip(text, 1) : text;
    /* Nineteen digits cannot overflow the unsigned sum. */
    if (digits.length == 0 || digits.length > 19 || (digits.data[0] == '0' && text.length > 1)) return false;
    uint64_t magnitude = 0;
    for (size_t i = 0; i < digits.length; i++) {
        unsigned digit = (unsigned)(digits.data[i] - '0');
        if (digit > 9) return false;
        magnitude = magnitude * 10 + digit;
    }
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

size_t number_format(char *text, int64_t value) {
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    size_t length = value < 0 ? 2 : 1;
    for (uint64_t rest = magnitude; rest >= 10; rest /= 10) length++;
    assert(length <= NUMBER_TEXT_MAX);
    text[0] = '-';
    char *digit = text + length;
    do {
        *--digit = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude > 0);
    return length;
}
