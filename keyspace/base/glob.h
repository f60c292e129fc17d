/* keyspace/base/glob.h: Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and `\`. */
#pragma once

#include "keyspace/base/slice.h"

/* Takes time in proportion to the product of the lengths at worst, and no stack. */
bool glob_match(struct slice pattern, struct slice text, bool ignore_case);
