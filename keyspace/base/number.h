/* keyspace/base/number.h: integers as Redis reads and writes them. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/slice.h"

#include <stdint.h>

enum {
    NUMBER_TEXT_MAX = 20
}; /* "-9223372036854775808" */

/* Takes only the canonical form: no plus sign, spaces or leading zeros. */
MUST_USE bool number_parse(struct slice text, int64_t *value);

/* Writes at most NUMBER_TEXT_MAX bytes, with no terminator, and returns how many. */
size_t number_format(char *text, int64_t value);
