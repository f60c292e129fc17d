/* keyspace/entry.h: one key, with its deadline and value, in one allocation.
 *
 *   | header: 8 | deadline: 8, if any | key length: 4, if long | key | value, or a pointer to it |
 *
 * So a 16-byte key with a 32-byte value and a TTL fills one cache line exactly. A value is bytes (a string,
 * or a small collection as a pack) or an object (a large collection, whose elements may be entries in turn).
 * Only this library changes entries; everyone else reads them. */
#pragma once

#include "keyspace/base/slice.h"
#include "keyspace/base/time.h"
#include "keyspace/heap.h"
#include "keyspace/loan.h"

#define NO_DEADLINE ((struct shard_time){0})
#define STRING_MAX (512 * MIB)

enum {
    ENTRY_USAGE_BITS = 27,
    ENTRY_ELSEWHERE = UINT16_MAX,
    ENTRY_OBJECT = UINT16_MAX - 1,
    ENTRY_FETCH_AHEAD = 16, /* Of a walk. A processor drops fetches once about 40 lines are in flight. */
};

enum value_type {
    VALUE_STRING,
    VALUE_LIST,
    VALUE_SET,
    VALUE_SORTED_SET,
    VALUE_HASH,
    VALUE_STREAM,
    VALUE_TYPES,
};

struct entry {
    uint32_t usage : ENTRY_USAGE_BITS; /* Belongs to the eviction policy. */
    uint32_t type : 3;
    uint32_t has_deadline : 1;
    uint32_t has_field_deadlines : 1; /* Some field of this hash may have one. */
    uint16_t key_length;              /* ENTRY_ELSEWHERE: the length precedes the key. */
    uint16_t value_length;            /* ENTRY_ELSEWHERE, ENTRY_OBJECT: a pointer follows the key. */
    char bytes[];
};

/* Bytes too long to share their entry. They can grow, and be renamed, without a copy. */
struct long_string {
    size_t length, capacity;
    struct loan *loans;
    char bytes[];
};

/* The first member of each large collection. */
struct object {
    struct garbage garbage;
    size_t count; /* Of its elements, dead ones included. */
    size_t bytes; /* All that it takes from the heap. The keyspace keeps this. */
};

/* Even a small one tends to straddle two lines. */
static ALWAYS_INLINE void entry_prefetch(const struct entry *entry) {
    prefetch(entry);
    prefetch((const char *)entry + CACHE_LINE - 1);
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

/* NULL if the value is bytes. */
static inline struct object *entry_object(const struct entry *entry) {
    return entry->value_length == ENTRY_OBJECT ? entry_pointer(entry) : NULL;
}

/* Not for an object. */
static inline struct slice entry_value(const struct entry *entry) {
    if (LIKELY(entry->value_length != ENTRY_ELSEWHERE))
        return (struct slice){entry_payload(entry), entry->value_length};
    const struct long_string *string = entry_pointer(entry);
    return (struct slice){string->bytes, string->length};
}

/* Shorter ones are cheap to copy, and compaction may move them. Not for an object. */
static inline bool entry_may_lend(const struct entry *entry) {
    return entry_value(entry).length >= HEAP_RUN_MAX;
}

/* Lends entry_value. The loan's `recall` must be set. */
void entry_lend(const struct entry *entry, struct loan *loan);

/* Its value is no bytes. */
struct entry *entry_create(struct heap *heap, struct slice key, enum value_type type);

/* These take over `old`, and return the entry that replaces it: the same block where that fits. No slice may
 * point into `old`, except the key given to entry_move. For the first two `old` may be NULL. */
MUST_USE struct entry *entry_set_string(struct heap *heap, struct entry *old, struct slice key,
                                        struct slice value, struct shard_time deadline);
/* Writes `bytes` at `offset`, filling any gap with zeros. */
MUST_USE struct entry *entry_splice(struct heap *heap, struct entry *old, struct slice key, size_t offset,
                                    struct slice bytes);
/* Replaces `removed` bytes at `offset` with `inserted` unwritten ones. */
MUST_USE struct entry *entry_reshape(struct heap *heap, struct entry *old, size_t offset, size_t removed,
                                     size_t inserted);
/* Replaces the bytes with an object, which the entry then owns. */
MUST_USE struct entry *entry_adopt(struct heap *heap, struct entry *old, struct object *object);
/* Keeps the value under another key or deadline. */
MUST_USE struct entry *entry_move(struct heap *heap, struct entry *old, struct slice key,
                                  struct shard_time deadline);
/* heap_relocate for the entry and its bytes. An object stays where it is. */
MUST_USE struct entry *entry_relocate(struct heap *heap, struct entry *old);

char *entry_writable_value(struct entry *entry);
void entry_point(struct entry *entry, void *moved_object);
void entry_set_deadline(struct entry *entry, struct shard_time deadline); /* It must have one already. */
void entry_free(struct heap *heap, struct entry *entry);                  /* An object becomes garbage. */

/* What the entry and its value take from the heap. */
size_t entry_footprint(const struct entry *entry);
/* About what it allocates, while it still holds the old bytes, to reach `length`. `entry` may be NULL. */
size_t entry_cost_of_growing(const struct entry *entry, size_t length);
