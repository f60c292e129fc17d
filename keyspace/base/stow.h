/* keyspace/base/stow.h: copies bytes to memory that is cold, and will not be read soon. */
#pragma once

#include "keyspace/base/slice.h"

enum {
    STOW_LENGTH_MIN = 64 * 1024 /* Shorter runs may as well stay in the cache. */
};

/* The stores go past the cache, so the lines that they replace need not be read first. */
NEVER_INLINE void stow_long(char *to, struct slice from);

static ALWAYS_INLINE void stow(char *to, struct slice from) {
    if (LIKELY(from.length < STOW_LENGTH_MIN)) {
        slice_copy(to, from);
    } else {
        stow_long(to, from);
    }
}
