/* keyspace/expiry.h: finds a table's dead keys without visiting the living ones.
 *
 * Each bucket, each group of buckets and each segment keeps a bound: a time before which nothing in it
 * dies. Above the segments the bounds form a binary tree of minimums, stored as an array whose leaves
 * parallel the directory; a segment uses the first of its leaves.
 *
 * Bounds are lazy. Deleting a key or extending its TTL leaves them too early, which costs one idle visit
 * when that time comes, and nothing at the write. */
#pragma once

#include "keyspace/types/dictionary.h"

enum {
    EXPIRY_ROOT = 1
};

/* Any deadline stays below BOUND_NEVER, so that the bounds lead to every key that has one. */
static inline uint64_t expiry_clamp(struct shard_time deadline) {
    return deadline.ms != NO_DEADLINE.ms ? MIN((uint64_t)deadline.ms, BOUND_NEVER - 1) : BOUND_NEVER;
}

/* The deadline of the key, or of a field of its hash if that comes first. */
static inline uint64_t expiry_bound(const struct entry *entry) {
    uint64_t bound = expiry_clamp(entry_deadline(entry));
    if (LIKELY(!entry->has_field_deadlines)) return bound;
    uint64_t field_bound = expiry_clamp(dictionary_earliest_deadline(entry));
    return MIN(bound, field_bound);
}

/* No key of the table has an earlier deadline. */
static inline struct shard_time expiry_earliest(const struct table *table) {
    return (struct shard_time){(int64_t)table->earliest[EXPIRY_ROOT]};
}

/* Lists the entries that are dead, or have dead fields, in the group with the earliest bound, and returns how
 * many: possibly none. The bounds move past them, so the caller must remove or update them all. Adds the
 * entries looked at to `*effort`. */
size_t expiry_take_dead(struct table *table, struct shard_time now, struct entry *dead[GROUP_SLOTS],
                        size_t *effort);

/* These two list keys with deadlines of their own, possibly none, and tighten the bounds that they pass. They
 * add the entries looked at to `*effort`. */

/* Like table_sample, but it skips what has no bound, so it is as quick where such keys are rare. */
size_t expiry_sample(struct table *table, struct random *random, struct entry **entries, size_t wanted,
                     size_t *effort);
/* Those of the bucket with the earliest bound. Unless that `was_exact`, ask again. */
size_t expiry_list_earliest(struct table *table, struct entry *entries[BUCKET_SLOTS], bool *was_exact,
                            size_t *effort);

/* For the table itself. */
void expiry_lower(struct table *table, const struct place *place, uint64_t bound);
void expiry_forget(struct table *table, const struct segment *segment);
void expiry_rebuild(struct table *table, const struct table *old); /* After the depth changed by one. */
