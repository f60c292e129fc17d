/* keyspace/entry.h: one key, with its deadline and value, in one allocation.
 *
 *   | header: 8 | deadline: 8, if any | key length: 4, if long | key | value, or a pointer to it |
 *
 * So a 16-byte key with a 32-byte value and a TTL fills one cache line exactly. Only the keyspace changes
 * entries; everyone else reads them. */
#pragma once

#include "keyspace/base/slice.h"
#include "keyspace/base/time.h"
#include "keyspace/heap.h"

#define NO_DEADLINE ((struct shard_time){0})
#define STRING_MAX (512 * MIB)

enum {
    ENTRY_USAGE_BITS = 28,
    ENTRY_ELSEWHERE = UINT16_MAX
};

enum value_type {
    VALUE_STRING,
};

struct entry {
    uint32_t usage : ENTRY_USAGE_BITS; /* Belongs to the eviction policy. */
    uint32_t type : 3;
    uint32_t has_deadline : 1;
    uint16_t key_length;   /* ENTRY_ELSEWHERE: the length precedes the key. */
    uint16_t value_length; /* ENTRY_ELSEWHERE: a pointer follows the key. */
    char bytes[];
};

/* A string too long to share its entry. It can grow, and be renamed, without a copy. */
struct long_string {
    size_t length, capacity;
    char bytes[];
};

/* As TYPE spells it. */
static inline const char *entry_type_name(const struct entry *entry) {
    static const char *const names[] = {[VALUE_STRING] = "string"};
    return names[entry->type];
}

static inline struct shard_time entry_deadline(const struct entry *entry) {
    struct shard_time deadline = NO_DEADLINE;
    if (entry->has_deadline) memcpy(&deadline, entry->bytes, sizeof deadline);
    return deadline;
}

/* As in Redis, a key lives through the millisecond of its deadline. */
static inline bool entry_is_dead(const struct entry *entry, struct shard_time now) {
    return entry->has_deadline && entry_deadline(entry).ms < now.ms;
}

static inline struct slice entry_key(const struct entry *entry) {
    const char *start = entry->bytes + (entry->has_deadline ? sizeof(struct shard_time) : 0);
    if (LIKELY(entry->key_length != ENTRY_ELSEWHERE)) return (struct slice){start, entry->key_length};
    uint32_t length;
    memcpy(&length, start, sizeof length);
    return (struct slice){start + sizeof length, length};
}

static inline const char *entry_payload(const struct entry *entry) {
    struct slice key = entry_key(entry);
    return key.data + key.length;
}

static inline void *entry_pointer(const struct entry *entry) {
    void *pointer;
    memcpy(&pointer, entry_payload(entry), sizeof pointer);
    return pointer;
}

static inline struct slice entry_string(const struct entry *entry) {
    if (LIKELY(entry->value_length != ENTRY_ELSEWHERE))
        return (struct slice){entry_payload(entry), entry->value_length};
    const struct long_string *string = entry_pointer(entry);
    return (struct slice){string->bytes, string->length};
}

/* These three take over `old`, which may be NULL for the first two, and return the entry that replaces it.
 * It is the same block where that fits. No slice may point into `old`, except the key given to entry_move. */
MUST_USE struct entry *entry_set_string(struct heap *heap, struct entry *old, struct slice key,
                                        struct slice value, struct shard_time deadline);
/* Writes `bytes` at `offset`, filling any gap with zeros. */
MUST_USE struct entry *entry_splice(struct heap *heap, struct entry *old, struct slice key, size_t offset,
                                    struct slice bytes);
/* Keeps the value under another key or deadline. */
MUST_USE struct entry *entry_move(struct heap *heap, struct entry *old, struct slice key,
                                  struct shard_time deadline);

void entry_set_deadline(struct entry *entry, struct shard_time deadline); /* It must have one already. */
void entry_free(struct heap *heap, struct entry *entry);
