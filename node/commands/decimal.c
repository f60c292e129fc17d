#include "node/commands/decimal.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool decimal_parse(struct slice text, long double *value) {
    if (text.length == 0 || text.length >= DECIMAL_TEXT_MAX || isspace((unsigned char)text.data[0]))
        return false;
    char terminated[DECIMAL_TEXT_MAX];
    slice_copy(terminated, text);
    terminated[text.length] = '\0';

    char *end;
    errno = 0;
    *value = strtold(terminated, &end);
    bool out_of_range = errno == ERANGE && (isinf(*value) || *value == 0); /* A subnormal will do. */
    return end == terminated + text.length && !out_of_range && !isnan(*value);
}

struct slice decimal_format(char room[DECIMAL_TEXT_MAX], long double value) {
    assert(isfinite(value));
    struct slice text = {room, (size_t)snprintf(room, DECIMAL_TEXT_MAX, "%.17Lf", value)};
    while (room[text.length - 1] == '0') text.length--;
    if (room[text.length - 1] == '.') text.length--;
    return slice_equal(text, SLICE("-0")) ? SLICE("0") : text;
}
