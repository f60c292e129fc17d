/* Picking elements at random, each with the same odds. */
#include "keyspace/types/dictionary_layout.h"

struct draw {
    struct shard_time now;
    size_t count;
    bool is_distinct;
    struct random *random;
    struct memory *scratch;
    element_visitor *visit;
    void *context;
};

/* The addresses of the living elements: in a pack, or else of their entries. */
struct roll {
    struct shard_time now;
    const void **addresses;
    size_t count;
};

static struct element element_at(const struct entry *entry, const void *address) {
    if (dictionary_of(entry)) return element_of(address);
    struct element_reader reader = element_reader_of(entry);
    reader.rest = slice_skip(reader.rest, (size_t)((const char *)address - reader.rest.data));
    struct element element = {0};
    element_read(&reader, &element);
    return element;
}

static void draw_from_roll(const struct entry *entry, const struct draw *draw, struct roll roll) {
    for (size_t i = 0; i < draw->count && roll.count > 0; i++) {
        const void **pick = &roll.addresses[random_below(draw->random, roll.count)];
        struct element element = element_at(entry, *pick);
        draw->visit(draw->context, &element);
        if (draw->is_distinct) *pick = roll.addresses[--roll.count];
    }
}

static void draw_one_from_pack(const struct entry *entry, const struct draw *draw, size_t living) {
    struct element_reader reader = element_reader_of(entry);
    struct element element = {0};
    for (size_t left = 1 + random_below(draw->random, living); left > 0 && element_read(&reader, &element);)
        left -= !element_is_dead(&element, draw->now);
    draw->visit(draw->context, &element);
}

static void draw_from_pack(const struct entry *entry, const struct draw *draw) {
    const void *addresses[DICTIONARY_PACK_INTEGERS];
    size_t count = 0;
    struct element_reader reader = element_reader_of(entry);
    struct element element;
    for (const char *start = reader.rest.data; element_read(&reader, &element); start = reader.rest.data)
        if (!element_is_dead(&element, draw->now)) addresses[count++] = start;
    draw_from_roll(entry, draw, (struct roll){draw->now, addresses, count});
}

static void enroll(void *context, struct entry *member) {
    struct roll *roll = context;
    if (!entry_is_dead(member, roll->now)) roll->addresses[roll->count++] = member;
}

static void draw_from_table(const struct entry *entry, const struct draw *draw, size_t living) {
    struct roll roll = {draw->now, memory_allocate(draw->scratch, living * sizeof(void *))};
    const struct table *table = &dictionary_of(entry)->table;
    for (uint64_t cursor = 0; (cursor = table_scan(table, cursor, SEGMENT_BUCKETS, enroll, &roll));) continue;
    draw_from_roll(entry, draw, roll);
    memory_free(draw->scratch, (void *)roll.addresses, living * sizeof(void *));
}

/* Every slot of every segment has the same odds, since only a segment's first route counts. May miss. */
static const void *probe_table(const struct table *table, struct random *random) {
    uint64_t bits = random_next(random);
    size_t index = table_route_index(table, bits), slot = (bits & UINT32_MAX) * SEGMENT_SLOTS >> 32;
    struct route route = table->directory[index];
    if (index & (((size_t)1 << (table->depth - route.depth)) - 1)) return NULL;
    const struct bucket *bucket = &route_segment(route)->buckets[slot / BUCKET_SLOTS];
    return bucket->tags[slot % BUCKET_SLOTS] ? bucket_entry(bucket, slot % BUCKET_SLOTS) : NULL;
}

/* Every byte has the same odds, and one starts each integer. May miss. */
static const void *probe_integers(struct slice integers, struct random *random) {
    const char *byte = integers.data + random_below(random, integers.length);
    return integers_is_word_start(*byte) ? byte : NULL;
}

/* Adds to a set of addresses that is never full. Returns false if it was there. */
static bool remember(uintptr_t *seen, size_t room, uintptr_t address) {
    size_t at = random_below(&(struct random){address}, room);
    for (; seen[at]; at = (at + 1) % room)
        if (seen[at] == address) return false;
    seen[at] = address;
    return true;
}

static void draw_by_probing(const struct entry *entry, const struct draw *draw) {
    size_t room = draw->is_distinct && draw->count > 1 ? 2 * draw->count : 0;
    uintptr_t *seen = room ? memory_allocate(draw->scratch, room * sizeof *seen) : NULL;
    for (size_t drawn = 0; drawn < draw->count;) {
        const void *address = dictionary_of(entry) ? probe_table(&dictionary_of(entry)->table, draw->random)
                                                   : probe_integers(pack_elements_of(entry), draw->random);
        if (!address) continue;
        struct element element = element_at(entry, address);
        if (element_is_dead(&element, draw->now) || (seen && !remember(seen, room, (uintptr_t)address)))
            continue;
        draw->visit(draw->context, &element);
        drawn++;
    }
    if (seen) memory_free(draw->scratch, seen, room * sizeof *seen);
}

void dictionary_sample(const struct entry *entry, struct shard_time now, size_t count, bool distinct,
                       struct random *random, struct memory *scratch, element_visitor *visit, void *context) {
    size_t living = dictionary_count(entry, now);
    if (living == 0) return;
    struct draw draw = {now, count, distinct, random, scratch, visit, context};
    /* Beyond these shares, misses and repeats cost more than a roll of them all. */
    if (dictionary_of(entry) ? count < living / 4 : dictionary_is_integers(entry) && count < living / 16) {
        draw_by_probing(entry, &draw);
    } else if (dictionary_of(entry)) {
        draw_from_table(entry, &draw, living);
    } else if (count == 1) {
        draw_one_from_pack(entry, &draw, living);
    } else {
        draw_from_pack(entry, &draw);
    }
}
