/* keyspace/inventory/prefixes.h: sums figures by the pattern of a key's name, in bounded space. Start one
 * zeroed.
 *
 * When it fills up, crowds of light rows merge under the prefix that they share, so that `user:ann` and
 * `user:bob` become `user:*`. Heavy rows stay, whenever they first appear. The totals are exact, and every
 * key is counted in one row whose pattern matches it, but a row may have lost its first few keys to a wider
 * one. */
#pragma once

#include "keyspace/inventory/pattern.h"

enum {
    PREFIX_ROWS_MAX = 512
};

struct figures {
    uint64_t keys, bytes;
    uint64_t lasting_keys, lasting_bytes; /* Those without a deadline. */
    uint64_t ttl_sum, ttl_max;            /* Of the others, in seconds. */
};

struct prefix {
    struct pattern pattern;
    struct figures figures;
};

struct prefixes {
    size_t count;
    struct prefix rows[PREFIX_ROWS_MAX];
    uint16_t index[4 * PREFIX_ROWS_MAX]; /* Each is a row's number plus one, or 0. */
};

void figures_add(struct figures *sum, const struct figures *more);

void prefixes_add(struct prefixes *prefixes, const struct pattern *pattern, const struct figures *figures);
void prefixes_add_key(struct prefixes *prefixes, struct slice name, const struct figures *figures);

/* The narrowest row of at least so many keys that covers the pattern, or NULL. */
const struct prefix *prefixes_find_cover(const struct prefixes *prefixes, const struct pattern *pattern,
                                         uint64_t least_keys);

/* For a reader: merges the crowds that are left, and sorts by bytes and then by keys, most first. */
void prefixes_settle(struct prefixes *prefixes);
