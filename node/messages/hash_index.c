#include "node/messages/hash_index.h"

static size_t chain_count(const struct hash_index *index) {
    return index->chains.length / sizeof(struct hash_link *);
}

static struct hash_link **chain_at(const struct hash_index *index, size_t position) {
    return (struct hash_link **)(void *)index->chains.data + position;
}

/* The greatest power of two that is no more than `number`. */
static size_t top_bit(size_t number) {
    return (size_t)1 << (63 - __builtin_clzll(number));
}

/* One more bit of the hash counts where the chain that it selects has been made. */
static struct hash_link **chain_for(const struct hash_index *index, uint64_t hash) {
    size_t count = chain_count(index), bit = top_bit(count), position = hash & (2 * bit - 1);
    return chain_at(index, position < count ? position : position - bit);
}

static void insert(struct hash_index *index, struct hash_link *link) {
    struct hash_link **chain = chain_for(index, link->hash);
    link->next = *chain;
    *chain = link;
}

static void add_chain(struct hash_index *index) {
    size_t added = chain_count(index);
    buffer_reserve(&index->chains, sizeof(struct hash_link *));
    index->chains.length += sizeof(struct hash_link *);
    *chain_at(index, added) = NULL;
    if (added == 0) return;
    struct hash_link **split = chain_at(index, added - top_bit(added)), *link = *split;
    *split = NULL;
    for (struct hash_link *next; link; link = next) {
        next = link->next;
        insert(index, link);
    }
}

void hash_index_add(struct hash_index *index, struct hash_link *link, uint64_t hash) {
    if (++index->count > chain_count(index)) add_chain(index);
    link->hash = hash;
    insert(index, link);
}

void hash_index_remove(struct hash_index *index, const struct hash_link *link) {
    struct hash_link **place = chain_for(index, link->hash);
    while (*place != link) place = &(*place)->next;
    *place = link->next;
    if (--index->count == 0) buffer_release(&index->chains);
}

struct hash_link *hash_index_chain(const struct hash_index *index, uint64_t hash) {
    return index->count > 0 ? *chain_for(index, hash) : NULL;
}
