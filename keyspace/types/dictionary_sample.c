/* Picking elements at random, each with the same odds. */
#include "keyspace/types/dictionary_layout.h"

enum {
    SEGMENT_SLOTS = SEGMENT_BUCKETS * BUCKET_SLOTS
};

struct draw {
    struct shard_time now;
    size_t count;
    bool is_distinct;
    struct random *random;
    struct memory *scratch;
    element_visitor *visit;
    void *context;
};

static void list_element(void *context, const struct element *element) {
    struct element **end = context;
    *(*end)++ = *element;
}

/* `all` has room for the living elements. */
static void draw_from_list(const struct entry *entry, const struct draw *draw, struct element *all) {
    struct element *end = all;
    dictionary_each(entry, draw->now, list_element, &end);
    for (size_t i = 0; i < draw->count && end > all; i++) {
        struct element *pick = &all[random_below(draw->random, (size_t)(end - all))];
        draw->visit(draw->context, pick);
        if (draw->is_distinct) *pick = *--end;
    }
}

/* Every slot of every segment has the same odds, since only a segment's first route counts. May miss. */
static const struct entry *probe(const struct table *table, struct random *random) {
    uint64_t bits = random_next(random);
    size_t index = table_route_index(table, bits), slot = (bits & UINT32_MAX) * SEGMENT_SLOTS >> 32;
    struct route route = table->directory[index];
    if (index & (((size_t)1 << (table->depth - route.depth)) - 1)) return NULL;
    const struct bucket *bucket = &route.segment->buckets[slot / BUCKET_SLOTS];
    return bucket->tags[slot % BUCKET_SLOTS] ? bucket_entry(bucket, slot % BUCKET_SLOTS) : NULL;
}

/* Adds to a set of addresses that is never full. Returns false if it was there. */
static bool remember(uintptr_t *seen, size_t room, uintptr_t address) {
    size_t at = random_below(&(struct random){address}, room);
    for (; seen[at]; at = (at + 1) % room)
        if (seen[at] == address) return false;
    seen[at] = address;
    return true;
}

static void draw_from_table(const struct table *table, const struct draw *draw) {
    size_t room = draw->is_distinct && draw->count > 1 ? 2 * draw->count : 0;
    uintptr_t *seen = room ? memory_allocate(draw->scratch, room * sizeof *seen) : NULL;
    for (size_t drawn = 0; drawn < draw->count;) {
        const struct entry *member = probe(table, draw->random);
        if (!member || entry_is_dead(member, draw->now) || (seen && !remember(seen, room, (uintptr_t)member)))
            continue;
        struct element element = element_of(member);
        draw->visit(draw->context, &element);
        drawn++;
    }
    if (seen) memory_free(draw->scratch, seen, room * sizeof *seen);
}

void dictionary_sample(const struct entry *entry, struct shard_time now, size_t count, bool distinct,
                       struct random *random, struct memory *scratch, element_visitor *visit, void *context) {
    if (!entry) return;
    struct draw draw = {now, count, distinct, random, scratch, visit, context};
    const struct dictionary *dictionary = dictionary_of(entry);
    size_t living = dictionary ? dictionary_count(entry, now) : 0;
    if (count < living / 4) { /* Beyond that, misses and repeats cost more than a list of them all. */
        draw_from_table(&dictionary->table, &draw);
    } else if (living <= DICTIONARY_PACK_ELEMENTS) {
        struct element all[DICTIONARY_PACK_ELEMENTS];
        draw_from_list(entry, &draw, all);
    } else {
        struct element *all = memory_allocate(scratch, living * sizeof *all);
        draw_from_list(entry, &draw, all);
        memory_free(scratch, all, living * sizeof *all);
    }
}
