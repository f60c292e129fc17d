/* node/resp/real.h: doubles, such as scores, as Redis reads and writes them. */
#pragma once

#include "node/resp/reply.h"

enum {
    REAL_TEXT_MAX = 32,
    REAL_INPUT_MAX = 5 * 1024, /* No double needs a quarter of this, even in full. */
};

/* Takes whatever strtod does, infinities included, except leading spaces, NaN and what is out of range. */
MUST_USE bool real_parse(struct slice text, double *value);
/* For the ends of a range, where Redis lets more pass: leading spaces, a NUL and what follows it, no text at
 * all (which is 0), and what is out of range. */
MUST_USE bool real_parse_loosely(struct slice text, double *value);

/* Text that reads back as the same number: nearly always the shortest, and always what Redis writes. */
struct slice real_format(char room[REAL_TEXT_MAX], double value);
void reply_real(struct reply *reply, double value); /* In RESP2, a bulk string. */
