#include "keyspace/expiry.h"

static size_t first_leaf(const struct table *table) {
    return (size_t)1 << table->depth;
}

static size_t leaf_of(const struct table *table, const struct segment *segment) {
    return first_leaf(table) + table_route_index(table, segment->prefix);
}

static void set_leaf(struct table *table, const struct segment *segment, uint64_t bound) {
    uint64_t *tree = table->earliest;
    for (size_t node = leaf_of(table, segment); tree[node] != bound; node /= 2) {
        tree[node] = bound;
        if (node == EXPIRY_ROOT) break;
        bound = MIN(bound, tree[node ^ 1]);
    }
}

void expiry_lower(struct table *table, const struct place *place, uint64_t bound) {
    struct segment *segment = place->segment;
    place->bucket->earliest = bound & BOUND_NEVER;
    uint64_t *group = &segment->earliest[(place->bucket - segment->buckets) / GROUP_BUCKETS];
    if (bound >= *group) return;
    *group = bound;
    if (bound < table->earliest[leaf_of(table, segment)]) set_leaf(table, segment, bound);
}

void expiry_forget(struct table *table, const struct segment *segment) {
    set_leaf(table, segment, BOUND_NEVER);
}

void expiry_rebuild(struct table *table, const struct table *old) {
    /* A deeper tree is the old one with a level of leaves added, and a shallower one is its top. */
    memcpy(table->earliest, old->earliest, 2 * MIN(first_leaf(table), first_leaf(old)) * sizeof(uint64_t));
    for (size_t leaf = 2 * first_leaf(old); leaf < 2 * first_leaf(table); leaf++)
        table->earliest[leaf] = leaf % 2 == 0 ? old->earliest[leaf / 2] : BOUND_NEVER;
}

static struct segment *earliest_segment(const struct table *table) {
    size_t node = EXPIRY_ROOT;
    while (node < first_leaf(table))
        node = 2 * node + (table->earliest[2 * node + 1] < table->earliest[2 * node]);
    return route_segment(table->directory[node - first_leaf(table)]);
}

static size_t earliest_group(const struct segment *segment) {
    size_t best = 0;
    for (size_t group = 1; group < SEGMENT_GROUPS; group++)
        if (segment->earliest[group] < segment->earliest[best]) best = group;
    return best;
}

size_t expiry_take_dead(struct table *table, struct shard_time now, struct entry *dead[GROUP_SLOTS],
                        size_t *effort) {
    struct segment *segment = earliest_segment(table);
    size_t group = earliest_group(segment);
    struct bucket *buckets = &segment->buckets[group * GROUP_BUCKETS];

    struct entry *entries[GROUP_BUCKETS][BUCKET_SLOTS];
    size_t counts[GROUP_BUCKETS] = {0};
    for (size_t i = 0; i < GROUP_BUCKETS; i++) {
        if ((int64_t)buckets[i].earliest >= now.ms) continue;
        counts[i] = bucket_gather(&buckets[i], entries[i]);
        buckets[i].earliest = BOUND_NEVER;
    }

    size_t dead_count = 0;
    segment->earliest[group] = BOUND_NEVER;
    for (size_t i = 0; i < GROUP_BUCKETS; i++) {
        uint64_t bound = buckets[i].earliest;
        for (size_t j = 0; j < counts[i]; j++) {
            uint64_t due = expiry_bound(entries[i][j]);
            if ((int64_t)due < now.ms) {
                dead[dead_count++] = entries[i][j];
            } else {
                bound = MIN(bound, due);
            }
        }
        buckets[i].earliest = bound & BOUND_NEVER;
        segment->earliest[group] = MIN(segment->earliest[group], bound);
        *effort += counts[i];
    }
    *effort += 1;
    set_leaf(table, segment, segment->earliest[earliest_group(segment)]);
    return dead_count;
}

static struct bucket *earliest_bucket(struct segment *segment, size_t group) {
    struct bucket *buckets = &segment->buckets[group * GROUP_BUCKETS], *best = buckets;
    for (size_t i = 1; i < GROUP_BUCKETS; i++)
        if (buckets[i].earliest < best->earliest) best = &buckets[i];
    return best;
}

static void raise_bound(struct table *table, struct segment *segment, struct bucket *bucket, uint64_t bound) {
    size_t group = (size_t)(bucket - segment->buckets) / GROUP_BUCKETS;
    bool was_first = bucket->earliest == segment->earliest[group];
    bucket->earliest = bound & BOUND_NEVER;
    if (!was_first) return;
    segment->earliest[group] = earliest_bucket(segment, group)->earliest;
    set_leaf(table, segment, segment->earliest[earliest_group(segment)]);
}

/* Moves those of a bucket's entries that have deadlines to `kept`, which may overlap them from below. */
static size_t review(struct table *table, struct place place, struct entry **entries, size_t count,
                     struct entry **kept) {
    uint64_t bound = BOUND_NEVER;
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t due = expiry_bound(entries[i]);
        bound = MIN(bound, due);
        if (entries[i]->has_deadline) kept[kept_count++] = entries[i];
    }
    if (bound > place.bucket->earliest) raise_bound(table, place.segment, place.bucket, bound);
    return kept_count;
}

size_t expiry_list_earliest(struct table *table, struct entry *entries[BUCKET_SLOTS], bool *was_exact,
                            size_t *effort) {
    struct segment *segment = earliest_segment(table);
    struct bucket *bucket = earliest_bucket(segment, earliest_group(segment));
    uint64_t bound = bucket->earliest;
    size_t count = bucket_gather(bucket, entries);
    *effort += count;
    count = review(table, (struct place){segment, bucket}, entries, count, entries);
    *was_exact = bucket->earliest == bound;
    return count;
}

static struct segment *random_bounded_segment(const struct table *table, uint64_t turns) {
    size_t node = EXPIRY_ROOT;
    for (; node < first_leaf(table); turns /= 2) {
        node = 2 * node + turns % 2;
        if (table->earliest[node] == BOUND_NEVER) node ^= 1;
    }
    return route_segment(table->directory[node - first_leaf(table)]);
}

size_t expiry_sample(struct table *table, struct random *random, struct entry **entries, size_t wanted,
                     size_t *effort) {
    struct segment *segment = random_bounded_segment(table, random_next(random));
    size_t first = random_below(random, SEGMENT_BUCKETS);
    /* All are gathered before any is read, so that their cache misses overlap. */
    struct bucket *buckets[SEGMENT_BUCKETS];
    size_t counts[SEGMENT_BUCKETS], bucket_count = 0, gathered = 0;
    for (size_t i = first; i < first + SEGMENT_BUCKETS && gathered < wanted; i++) {
        size_t index = i % SEGMENT_BUCKETS;
        if (segment->earliest[index / GROUP_BUCKETS] == BOUND_NEVER) {
            i += GROUP_BUCKETS - 1 - index % GROUP_BUCKETS;
        } else if (segment->buckets[index].earliest != BOUND_NEVER) {
            buckets[bucket_count] = &segment->buckets[index];
            gathered += counts[bucket_count++] = bucket_gather(&segment->buckets[index], entries + gathered);
        }
    }
    *effort += gathered;
    size_t kept = 0;
    for (size_t i = 0, at = 0; i < bucket_count; at += counts[i++])
        kept += review(table, (struct place){segment, buckets[i]}, entries + at, counts[i], entries + kept);
    return kept;
}
