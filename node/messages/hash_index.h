/* node/messages/hash_index.h: finds borrowed items by their hashes. It starts zeroed, but for
 * `chains.memory`.
 *
 * It is Litwin's linear hashing: an addition splits at most one chain, so none has to wait for a rehash. It
 * holds memory only while it holds items. */
#pragma once

#include "keyspace/base/buffer.h"

#include <stdint.h>

struct hash_link {
    struct hash_link *next;
    uint64_t hash;
};

struct hash_index {
    size_t count;
    struct buffer chains; /* A pointer to the first link of each. */
};

void hash_index_add(struct hash_index *index, struct hash_link *link, uint64_t hash);
void hash_index_remove(struct hash_index *index, const struct hash_link *link);

/* The first of a chain that has every item with this hash, and perhaps others. NULL if it is empty. */
struct hash_link *hash_index_chain(const struct hash_index *index, uint64_t hash);
