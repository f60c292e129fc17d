#include "node/resp/real.h"

#include "node/resp/shortest.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
    PLAIN_DIGITS_MAX = 19 /* These fit 64 bits. */
};

/* Correctly rounded: the quotient has ten bits to spare, and the last says whether anything remained. */
static double divide(uint64_t dividend, uint64_t divisor) {
    if (dividend <= (uint64_t)1 << 53 || divisor == 1) return (double)dividend / (double)divisor;
    int shift = 63 + __builtin_clzll(dividend) - __builtin_clzll(divisor);
    unsigned __int128 scaled = (unsigned __int128)dividend << shift;
    uint64_t quotient = (uint64_t)(scaled / divisor);
    return ldexp((double)(quotient | (quotient * divisor != (uint64_t)scaled)), -shift);
}

/* Most numbers are a few digits, perhaps with a point, which need neither a copy nor strtod. */
static bool parse_plain(struct slice text, double *value) {
    bool is_negative = text.length > 0 && text.data[0] == '-', has_point = false;
    uint64_t digits = 0, scale = 1;
    unsigned count = 0;
    for (size_t i = is_negative; i < text.length; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit <= 9 && count++ < PLAIN_DIGITS_MAX) {
            digits = digits * 10 + digit;
            if (has_point) scale *= 10;
        } else if (text.data[i] == '.' && !has_point) {
            has_point = true;
        } else {
            return false;
        }
    }
    *value = copysign(divide(digits, scale), is_negative ? -1 : 1);
    return count > 0;
}

static bool parse_any(struct slice text, bool is_strict, double *value) {
    if (text.length > REAL_INPUT_MAX) return false;
    char terminated[REAL_INPUT_MAX + 1], *end;
    slice_copy(terminated, text);
    terminated[text.length] = '\0';
    errno = 0;
    *value = strtod(terminated, &end);
    if (*end != '\0' || isnan(*value)) return false;
    bool is_out_of_range = errno == ERANGE && (isinf(*value) || *value == 0); /* A subnormal will do. */
    bool is_whole =
        text.length > 0 && end == terminated + text.length && !isspace((unsigned char)*terminated);
    return !is_strict || (is_whole && !is_out_of_range);
}

bool real_parse(struct slice text, double *value) {
    return parse_plain(text, value) || parse_any(text, true, value);
}

bool real_parse_loosely(struct slice text, double *value) {
    return parse_plain(text, value) || parse_any(text, false, value);
}

static char *put(char *at, const char *text, int length) {
    return mempcpy(at, text, (size_t)length);
}

/* Redis writes an exponent where there would be over seven zeros at the end, and where there would be over
 * six decimal places, unless the number is near 1. */
static char *put_magnitude(char *at, struct shortest number) {
    char digits[NUMBER_TEXT_MAX];
    int count = (int)number_format(digits, (int64_t)number.digits);
    int whole = count + number.exponent; /* How many digits stand before the point. */
    if (number.exponent >= 0 && number.exponent <= 7)
        return put(put(at, digits, count), "0000000", number.exponent);
    if (number.exponent < 0 && (number.exponent >= -6 || abs(whole - 1) <= 3)) {
        if (whole <= 0) return put(put(at, "0.00000", 2 - whole), digits, count);
        return put(put(put(at, digits, whole), ".", 1), digits + whole, count - whole);
    }
    *at++ = digits[0];
    if (count > 1) at = put(put(at, ".", 1), digits + 1, count - 1);
    at = put(at, whole > 0 ? "e+" : "e-", 2);
    return at + number_format(at, abs(whole - 1));
}

struct slice real_format(char room[REAL_TEXT_MAX], double value) {
    if (isnan(value)) return SLICE("nan");
    char *at = room;
    if (signbit(value)) *at++ = '-';
    value = fabs(value);
    if (value <= 0x1p62 && value == (double)(int64_t)value)
        at += number_format(at, (int64_t)value);
    else
        at = isinf(value) ? put(at, "inf", 3) : put_magnitude(at, shortest_of(value));
    return (struct slice){room, (size_t)(at - room)};
}

void reply_real(struct reply *reply, double value) {
    char room[REAL_TEXT_MAX];
    struct slice text = real_format(room, value);
    if (reply->resp3) {
        reply_raw(reply, SLICE(","));
        reply_raw(reply, text);
        reply_raw(reply, SLICE("\r\n"));
    } else {
        reply_bulk(reply, text);
    }
}
