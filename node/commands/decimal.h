/* node/commands/decimal.h: the fractional numbers of counters, as Redis reads and writes them. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/slice.h"

enum {
    DECIMAL_TEXT_MAX = 5 * 1024 /* Room for the largest long double in full, and Redis's limit on input. */
};

/* Takes whatever strtold does, infinities included, except leading spaces, NaN and what is out of range. */
MUST_USE bool decimal_parse(struct slice text, long double *value);

/* Writes a finite value into `room`, with no exponent and at most 17 decimal places. */
struct slice decimal_format(char room[DECIMAL_TEXT_MAX], long double value);
