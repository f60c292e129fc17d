/* keyspace/table.h: the hash table that finds entries by key. It owns its segments but not the entries.
 *
 * It is extendible hashing. A hash's top bits choose a segment through the directory, and the bits right
 * after them choose a bucket in it. So the table grows and shrinks one 8 KB segment at a time, and keys lie
 * in hash order, which makes a plain hash value a scan cursor that survives any resizing. */
#pragma once

#include "keyspace/base/random.h"
#include "keyspace/base/siphash.h"
#include "keyspace/bucket.h"

enum {
    GROUP_BUCKETS = 9,
    GROUP_SLOTS = GROUP_BUCKETS * BUCKET_SLOTS,
    SEGMENT_GROUPS = 14,
    SEGMENT_BUCKETS = SEGMENT_GROUPS * GROUP_BUCKETS,
    SEGMENT_SLOTS = SEGMENT_BUCKETS * BUCKET_SLOTS,
    TABLE_DEPTH_MAX = 32,
    TABLE_POSITION_BITS = 16, /* How many bits after the prefix choose the bucket. */
};

struct segment {
    uint64_t prefix; /* The lowest hash that belongs here. */
    uint32_t depth;  /* How many top bits all its hashes share. */
    uint32_t count;
    uint64_t earliest[SEGMENT_GROUPS]; /* See keyspace/expiry.h. */
    struct bucket buckets[SEGMENT_BUCKETS];
};
static_assert(offsetof(struct segment, buckets) % HEAP_RUN_STEP == 0, "the buckets lie on cache lines");

/* Repeats the depth so that a look-up need not read the segment's header. */
struct route {
    uint64_t depth : 8;
    uint64_t address : 56;
};

static inline struct segment *route_segment(struct route route) {
    return (struct segment *)(uintptr_t)route.address;
}

struct table {
    struct route *directory; /* 2^depth of them. */
    unsigned depth, expected_depth;
    uint64_t *earliest; /* See keyspace/expiry.h. */
    size_t count;
    uint32_t segments_at_depth[TABLE_DEPTH_MAX + 1];
    struct heap *heap;
    struct siphash_key secret;
};

/* Where an entry lies, until the next insertion or removal. */
struct place {
    struct segment *segment;
    struct bucket *bucket;
    unsigned slot;
};

typedef void table_visitor(void *context, struct entry *entry);

void table_init(struct table *table, struct heap *heap, struct siphash_key secret);
/* For a table that is still empty: splits it now, while that needs no hashing. */
void table_reserve(struct table *table, size_t count);

/* So many entries are on their way, or 0 once they have come. Meanwhile segments split early, when they have
 * few keys to move. A wrong count wastes room only in proportion to the entries that do come. */
void table_expect(struct table *table, uint64_t count);

/* Frees one segment and its entries, and returns the next cursor. Start at 0; once it returns 0 the table
 * is gone. Nothing else may use the table in between. */
uint64_t table_dismantle(struct table *table, uint64_t cursor);

/* Passes the segment that holds `cursor` through heap_relocate, and each of its entries through `relocate`,
 * which returns where the entry lies afterwards. Returns the next cursor, or 0 at the end. */
uint64_t table_compact(struct table *table, uint64_t cursor,
                       struct entry *(*relocate)(void *context, struct entry *entry), void *context);

NEVER_INLINE struct place table_insert(struct table *table, uint64_t hash,
                                       struct entry *entry); /* The key must be absent. */
void table_remove(struct table *table, uint64_t hash, const struct place *place);
/* Call it when an entry has moved, or its deadline has changed. */
void table_update(struct table *table, const struct place *place, struct entry *entry);

/* Visits every entry whose hash is at least `cursor` and below the cursor returned, where 0 stands for the
 * end. The step spans at most `buckets` buckets. The visitor must not change the table. */
uint64_t table_scan(const struct table *table, uint64_t cursor, size_t buckets, table_visitor *visit,
                    void *context);

/* Lists up to `wanted` neighbours from a random spot, and may find none. `entries` needs room for
 * `wanted + BUCKET_SLOTS`. */
size_t table_sample(const struct table *table, struct random *random, struct entry **entries, size_t wanted);

static inline size_t table_route_index(const struct table *table, uint64_t hash) {
    return hash >> 1 >> (63 - table->depth); /* Two shifts, since one by 64 is undefined. */
}

static inline size_t segment_home_index(unsigned depth, uint64_t hash) {
    return (hash << depth >> (64 - TABLE_POSITION_BITS)) * SEGMENT_BUCKETS >> TABLE_POSITION_BITS;
}

static inline struct bucket *segment_next(struct segment *segment, struct bucket *bucket) {
    return bucket == &segment->buckets[SEGMENT_BUCKETS - 1] ? segment->buckets : bucket + 1;
}

static inline struct place table_home(const struct table *table, uint64_t hash) {
    struct route route = table->directory[table_route_index(table, hash)];
    struct segment *segment = route_segment(route);
    return (struct place){segment, &segment->buckets[segment_home_index(route.depth, hash)], 0};
}

/* For fetching ahead: the entry that most likely has this hash, without a look at any. NULL if none can. */
static inline const struct entry *table_guess(struct place home, uint64_t hash) {
    struct bucket *bucket = home.bucket;
    unsigned slots = bucket_match(bucket, bucket_tag(hash));
    if (!slots && bucket->overflow) {
        bucket = segment_next(home.segment, bucket);
        slots = bucket_match(bucket, bucket_tag(hash));
    }
    return slots ? bucket_entry(bucket, slots_pop(&slots)) : NULL;
}

static ALWAYS_INLINE struct entry *table_find(const struct table *table, struct slice key, uint64_t hash,
                                              struct place *place) {
    *place = table_home(table, hash);
    for (size_t probes = 0; probes < SEGMENT_BUCKETS; probes++) {
        for (unsigned slots = bucket_match(place->bucket, bucket_tag(hash)); slots;) {
            place->slot = slots_pop(&slots);
            struct entry *entry = bucket_entry(place->bucket, place->slot);
            if (LIKELY(slice_equal(entry_key(entry), key))) return entry;
        }
        if (place->bucket->overflow == 0) break;
        place->bucket = segment_next(place->segment, place->bucket);
    }
    return NULL;
}
