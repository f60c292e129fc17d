/* keyspace/inventory/pattern.h: guesses from one key's name which others are of its kind.
 *
 * The guess is a glob that matches the name, with a star for what looks like an id: `user:123:cart` gives
 * `user:*:cart`. Ids that look like words are left to keyspace/inventory/prefixes.h, which sees many keys. */
#pragma once

#include "keyspace/base/slice.h"

#include <stdint.h>

enum {
    PATTERN_MAX = 95
};

struct pattern {
    uint8_t length;
    char bytes[PATTERN_MAX];
};

static inline struct slice pattern_text(const struct pattern *pattern) {
    return (struct slice){pattern->bytes, pattern->length};
}

/* It reads only the first few hundred bytes. */
void pattern_of_name(struct pattern *pattern, struct slice name);

/* Whether the first matches all that the second does, as far as their texts show. */
bool pattern_covers(const struct pattern *wide, const struct pattern *narrow);

/* Keeps at most `length` bytes, and ends them with a star. It cuts no word but the first. */
void pattern_widen(struct pattern *pattern, size_t length);
