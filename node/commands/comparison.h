/* node/commands/comparison.h: the IFEQ family of conditions, and the digest that two of them use. */
#pragma once

#include "node/commands/options.h"

enum {
    DIGEST_LENGTH = 16
};

struct digest {
    char text[DIGEST_LENGTH + 1]; /* XXH3, in lower-case hexadecimal. */
};

struct digest digest_of(struct slice value);

/* `comparison` is one of ANY_COMPARISON, and `entry` is a string or NULL. A missing key equals nothing.
 * It fails on a malformed digest, but only if there is a key to compare it with. */
MUST_USE enum status comparison_test(struct call *call, enum option comparison, struct slice comparand,
                                     const struct entry *entry, bool *holds);
