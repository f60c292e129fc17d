#include "keyspace/table.h"

#include "keyspace/expiry.h"

enum {
    SPLIT_AT = SEGMENT_SLOTS * 4 / 5, /* Any fuller, and searches for absent keys run long. */
    MERGE_AT = SEGMENT_SLOTS * 3 / 10,
    EARLY_SPLIT_AT = SPLIT_AT / 16,
    CROWDED_AT = 32, /* Chance alone hardly ever makes so many keys overflow one bucket. */
};

static size_t route_count(const struct table *table) {
    return (size_t)1 << table->depth;
}

static uint64_t last_hash(const struct segment *segment) {
    return segment->prefix | UINT64_MAX >> segment->depth;
}

static struct segment *segment_for(const struct table *table, uint64_t hash) {
    return route_segment(table->directory[table_route_index(table, hash)]);
}

static uint64_t hash_of(const struct table *table, const struct entry *entry) {
    return siphash(table->secret, entry_key(entry));
}

/* The directory and the tree of deadlines above it are sized by the depth, and share a block. */
static size_t directory_size(const struct table *table) {
    return route_count(table) * (sizeof(struct route) + 2 * sizeof(uint64_t));
}

static void allocate_directory(struct table *table, unsigned depth) {
    table->depth = depth;
    table->directory = heap_allocate(table->heap, directory_size(table));
    table->earliest = (uint64_t *)(table->directory + route_count(table));
}

static void resize_directory(struct table *table, unsigned depth) {
    struct table old = *table;
    allocate_directory(table, depth);
    for (size_t i = 0; i < route_count(table); i++)
        table->directory[i] = old.directory[depth > old.depth ? i / 2 : i * 2];
    expiry_rebuild(table, &old);
    heap_free(table->heap, old.directory, directory_size(&old));
}

static void route_to(struct table *table, struct segment *segment) {
    size_t last = table_route_index(table, last_hash(segment));
    for (size_t i = table_route_index(table, segment->prefix); i <= last; i++)
        table->directory[i] = (struct route){(uint8_t)segment->depth, (uintptr_t)segment & UINT64_MAX >> 8};
}

static void add_segment(struct table *table, uint64_t prefix, unsigned depth) {
    struct segment *segment = heap_allocate(table->heap, sizeof *segment);
    segment->prefix = prefix;
    segment->depth = depth;
    segment->count = 0;
    for (size_t i = 0; i < SEGMENT_GROUPS; i++) segment->earliest[i] = BOUND_NEVER;
    for (size_t i = 0; i < SEGMENT_BUCKETS; i++)
        segment->buckets[i] = (struct bucket){.earliest = BOUND_NEVER};

    route_to(table, segment);
    table->segments_at_depth[depth]++;
}

static struct place place_entry(struct table *table, uint64_t hash, struct entry *entry) {
    struct place place = table_home(table, hash);
    unsigned vacant;
    while (!(vacant = bucket_match(place.bucket, 0))) {
        place.bucket->overflow++;
        place.bucket = segment_next(place.segment, place.bucket);
    }
    place.slot = slots_pop(&vacant);
    place.bucket->tags[place.slot] = bucket_tag(hash);
    place.segment->count++;
    table_update(table, &place, entry);
    return place;
}

static size_t gather_group(const struct segment *segment, size_t group, struct entry **entries) {
    size_t count = 0;
    for (size_t i = 0; i < GROUP_BUCKETS; i++)
        count += bucket_gather(&segment->buckets[group * GROUP_BUCKETS + i], entries + count);
    return count;
}

/* Moves the entries of a segment that the directory no longer names to those that it does, and frees it. */
static void dissolve(struct table *table, struct segment *segment) {
    for (size_t group = 0; group < SEGMENT_GROUPS; group++) {
        struct entry *entries[GROUP_SLOTS];
        uint64_t hashes[GROUP_SLOTS];
        size_t count = gather_group(segment, group, entries);
        for (size_t i = 0; i < count; i++) hashes[i] = hash_of(table, entries[i]);
        for (size_t i = 0; i < count; i++) place_entry(table, hashes[i], entries[i]);
    }
    table->segments_at_depth[segment->depth]--;
    heap_free(table->heap, segment, sizeof *segment);
}

static void split(struct table *table, struct segment *segment) {
    unsigned depth = segment->depth + 1;
    assert(depth <= TABLE_DEPTH_MAX);
    if (depth > table->depth) resize_directory(table, depth);
    expiry_forget(table, segment);
    add_segment(table, segment->prefix, depth);
    add_segment(table, segment->prefix | (uint64_t)1 << (64 - depth), depth);
    dissolve(table, segment);
}

static void merge_while_sparse(struct table *table, uint64_t hash) {
    for (struct segment *segment; (segment = segment_for(table, hash))->depth > table->expected_depth;) {
        struct segment *twin = segment_for(table, segment->prefix ^ (uint64_t)1 << (64 - segment->depth));
        if (twin->depth != segment->depth || segment->count + twin->count > MERGE_AT) return;
        expiry_forget(table, segment);
        expiry_forget(table, twin);
        add_segment(table, MIN(segment->prefix, twin->prefix), segment->depth - 1);
        dissolve(table, segment);
        dissolve(table, twin);
        if (table->segments_at_depth[table->depth] == 0) resize_directory(table, table->depth - 1);
    }
}

void table_init(struct table *table, struct heap *heap, struct siphash_key secret) {
    *table = (struct table){.heap = heap, .secret = secret};
    allocate_directory(table, 0);
    add_segment(table, 0, 0);
    table->earliest[EXPIRY_ROOT] = BOUND_NEVER;
}

void table_reserve(struct table *table, size_t count) {
    while (count >> table->depth >= SPLIT_AT) {
        uint64_t step = UINT64_MAX >> table->depth, first = 0;
        do split(table, segment_for(table, first));
        while ((first += step + 1) != 0);
    }
}

void table_expect(struct table *table, uint64_t count) {
    /* Only the splits that are all but certain. */
    for (table->expected_depth = 0; count > SPLIT_AT * 9 / 8; count /= 2) table->expected_depth++;
}

uint64_t table_dismantle(struct table *table, uint64_t cursor) {
    struct segment *segment = segment_for(table, cursor);
    for (size_t group = 0; group < SEGMENT_GROUPS; group++) {
        struct entry *entries[GROUP_SLOTS];
        size_t count = gather_group(segment, group, entries);
        for (size_t i = 0; i < count; i++) entry_free(table->heap, entries[i]);
    }
    cursor = last_hash(segment) + 1;
    heap_free(table->heap, segment, sizeof *segment);
    if (cursor == 0) heap_free(table->heap, table->directory, directory_size(table));
    return cursor;
}

uint64_t table_compact(struct table *table, uint64_t cursor,
                       struct entry *(*relocate)(void *context, struct entry *entry), void *context) {
    table->directory = heap_relocate(table->heap, table->directory, directory_size(table));
    table->earliest = (uint64_t *)(table->directory + route_count(table));
    struct segment *segment = heap_relocate(table->heap, segment_for(table, cursor), sizeof *segment);
    route_to(table, segment);
    for (struct bucket *bucket = segment->buckets; bucket < segment->buckets + SEGMENT_BUCKETS; bucket++) {
        size_t index = (size_t)(bucket - segment->buckets);
        struct entry *prefetched[GROUP_SLOTS];
        if (index % GROUP_BUCKETS == 0) gather_group(segment, index / GROUP_BUCKETS, prefetched);
        for (unsigned slots = bucket_occupied(bucket); slots;) {
            unsigned slot = slots_pop(&slots);
            bucket_point(bucket, slot, relocate(context, bucket_entry(bucket, slot)));
        }
    }
    return last_hash(segment) + 1;
}

/* Keys that come in hash order, as from another table, crowd into a few buckets of a segment that is too
 * wide. */
static inline bool needs_split(const struct table *table, struct place home) {
    return home.segment->count >= (home.segment->depth < table->expected_depth ? EARLY_SPLIT_AT : SPLIT_AT) ||
           (home.bucket->overflow >= CROWDED_AT && home.segment->depth < table->depth);
}

struct place table_insert(struct table *table, uint64_t hash, struct entry *entry) {
    while (UNLIKELY(needs_split(table, table_home(table, hash)))) split(table, segment_for(table, hash));
    table->count++;
    return place_entry(table, hash, entry);
}

void table_update(struct table *table, const struct place *place, struct entry *entry) {
    bucket_point(place->bucket, place->slot, entry);
    uint64_t bound = expiry_bound(entry);
    if (bound < place->bucket->earliest) expiry_lower(table, place, bound);
}

void table_remove(struct table *table, uint64_t hash, const struct place *place) {
    for (struct bucket *passed = table_home(table, hash).bucket; passed != place->bucket;
         passed = segment_next(place->segment, passed))
        passed->overflow--;
    place->bucket->tags[place->slot] = 0;
    table->count--;
    if (--place->segment->count <= MERGE_AT / 2) merge_while_sparse(table, hash);
}

/* The inverse of segment_home_index. */
static uint64_t first_hash_of_bucket(const struct segment *segment, size_t index) {
    uint64_t position = ((index << TABLE_POSITION_BITS) + SEGMENT_BUCKETS - 1) / SEGMENT_BUCKETS;
    return segment->prefix + (position << (64 - TABLE_POSITION_BITS - segment->depth));
}

uint64_t table_scan(const struct table *table, uint64_t cursor, size_t buckets, table_visitor *visit,
                    void *context) {
    assert(buckets > 0);
    const struct segment *segment = segment_for(table, cursor);
    size_t first = segment_home_index(segment->depth, cursor);
    size_t end = first + MIN(buckets, SEGMENT_BUCKETS - first);
    uint64_t next = first_hash_of_bucket(segment, end);

    struct entry *entries[SEGMENT_SLOTS];
    size_t count = 0;
    for (size_t i = first; i < first + SEGMENT_BUCKETS; i++) {
        const struct bucket *bucket = &segment->buckets[i % SEGMENT_BUCKETS];
        count += bucket_list(bucket, entries + count);
        if (i + 1 >= end && bucket->overflow == 0) break;
    }
    /* Then no key needs hashing. */
    bool is_whole_segment = cursor == segment->prefix && end == SEGMENT_BUCKETS;
    for (size_t i = 0, fetched = 0; i < count; i++) {
        for (; fetched < MIN(i + ENTRY_FETCH_AHEAD, count); fetched++) entry_prefetch(entries[fetched]);
        if (is_whole_segment || hash_of(table, entries[i]) - cursor <= next - 1 - cursor)
            visit(context, entries[i]);
    }
    return next;
}

size_t table_sample(const struct table *table, struct random *random, struct entry **entries, size_t wanted) {
    struct place place = table_home(table, random_next(random));
    size_t count = 0;
    for (size_t i = 0; i < SEGMENT_BUCKETS && count < wanted; i++) {
        count += bucket_gather(place.bucket, entries + count);
        place.bucket = segment_next(place.segment, place.bucket);
    }
    return count;
}
