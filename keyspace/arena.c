#include "keyspace/arena.h"

#include <assert.h>
#include <sanitizer/asan_interface.h>
#include <string.h>

/* Some granules of one region. */
struct stretch {
    struct region *region;
    size_t first, length;
};

static bool has_bit(const uint64_t *bits, size_t index) {
    return bits[index / 64] >> index % 64 & 1;
}

static void set_bit(uint64_t *bits, size_t index, bool value) {
    bits[index / 64] = (bits[index / 64] & ~((uint64_t)1 << index % 64)) | (uint64_t)value << index % 64;
}

/* The first set bit from `index` on, or `end`, which is a multiple of 64. */
static size_t next_bit(const uint64_t *bits, size_t index, size_t end) {
    for (; index < end; index = (index | 63) + 1) {
        uint64_t rest = bits[index / 64] >> index % 64;
        if (rest) return index + (size_t)__builtin_ctzll(rest);
    }
    return end;
}

static size_t end_granule(const struct arena *arena) {
    return arena->shape.region_bytes >> arena->shape.granule_bits;
}

static struct stretch whole(const struct arena *arena, struct region *region) {
    size_t first = ((arena->shape.header_bytes - 1) >> arena->shape.granule_bits) + 1;
    return (struct stretch){region, first, end_granule(arena) - first};
}

static struct run_note *note_at(const struct arena *arena, struct region *region, size_t granule) {
    return (void *)((char *)region + arena->shape.first_note + granule * arena->shape.note_stride);
}

static size_t bin_of(size_t length) {
    return MIN(length, ARENA_RUN_MAX) - 1;
}

static void offer(struct arena *arena, struct run_note *note) {
    size_t bin = bin_of(note->length);
    if (!has_bit(arena->filled, bin)) list_init(&arena->bins[bin]);
    set_bit(arena->filled, bin, true);
    list_append(arena->bins[bin].next, &note->link); /* In front, since it is the likeliest to be cached. */
    if (note->length >= ARENA_RUN_MAX) arena->roomy_granules += note->length;
}

static void withdraw(struct arena *arena, struct run_note *note) {
    size_t bin = bin_of(note->length);
    list_remove(&note->link);
    set_bit(arena->filled, bin, !list_is_empty(&arena->bins[bin]));
    if (note->length >= ARENA_RUN_MAX) arena->roomy_granules -= note->length;
}

static void mark_edge(const struct arena *arena, struct stretch run, size_t granule, bool is_free) {
    struct run_note *note = note_at(arena, run.region, granule);
    set_bit(run.region->edges, granule, is_free);
    if (is_free) {
        ASAN_UNPOISON_MEMORY_REGION(note, sizeof *note);
        note->length = run.length;
    } else {
        ASAN_POISON_MEMORY_REGION(note, sizeof *note);
    }
}

static void note_free(struct arena *arena, struct stretch run) {
    mark_edge(arena, run, run.first, true);
    mark_edge(arena, run, run.first + run.length - 1, true);
    if (!run.region->is_closed) offer(arena, note_at(arena, run.region, run.first));
}

/* Forgets the free run that starts at `first`, and returns it. */
static struct stretch claim(struct arena *arena, struct region *region, size_t first) {
    struct stretch run = {region, first, note_at(arena, region, first)->length};
    if (!region->is_closed) withdraw(arena, note_at(arena, region, first));
    mark_edge(arena, run, first, false);
    mark_edge(arena, run, first + run.length - 1, false);
    return run;
}

/* It stays out of the bins, so that it is used last. */
static void note_empty(struct arena *arena, struct region *region) {
    region->is_closed = false;
    list_append(&arena->empty_regions, &region->empty_link);
    arena->empty_count++;
}

static struct stretch claim_empty(struct arena *arena, struct region *region) {
    assert(region_is_empty(region));
    list_remove(&region->empty_link);
    arena->empty_count--;
    return whole(arena, region);
}

void arena_init(struct arena *arena, struct arena_shape shape) {
    memset(arena, 0, offsetof(struct arena, bins));
    arena->shape = shape;
    assert(end_granule(arena) <= ARENA_GRANULES_MAX);
    list_init(&arena->regions);
    list_init(&arena->empty_regions);
}

void arena_add(struct arena *arena, struct region *region) {
    *region = (struct region){.free_granules = whole(arena, region).length};
    list_append(&arena->regions, &region->sibling);
    note_empty(arena, region);
}

void arena_remove(struct arena *arena, struct region *region) {
    claim_empty(arena, region);
    list_remove(&region->sibling);
    ASAN_UNPOISON_MEMORY_REGION(region, arena->shape.region_bytes);
}

static struct stretch claim_from_bin(struct arena *arena, size_t bin) {
    struct list *link = arena->bins[bin].next;
    struct region *region = arena_region_of(arena, link);
    size_t offset = (size_t)((char *)link - (char *)note_at(arena, region, 0));
    return claim(arena, region, offset / arena->shape.note_stride);
}

void *arena_take(struct arena *arena, size_t size) {
    size_t length = size >> arena->shape.granule_bits;
    assert(length > 0 && length <= ARENA_RUN_MAX);
    size_t bin = next_bit(arena->filled, bin_of(length), ARENA_RUN_MAX);
    if (bin == ARENA_RUN_MAX && arena->empty_count == 0) return NULL;
    struct stretch run = bin < ARENA_RUN_MAX
                             ? claim_from_bin(arena, bin)
                             : claim_empty(arena, arena_region_of(arena, arena->empty_regions.next));
    if (run.length > length)
        note_free(arena, (struct stretch){run.region, run.first + length, run.length - length});
    run.region->free_granules -= length;
    char *taken = (char *)run.region + (run.first << arena->shape.granule_bits);
    ASAN_UNPOISON_MEMORY_REGION(taken, size);
    return taken;
}

void arena_put(struct arena *arena, void *run, size_t size) {
    ASAN_POISON_MEMORY_REGION(run, size);
    struct region *region = arena_region_of(arena, run);
    size_t first = (size_t)((char *)run - (char *)region) >> arena->shape.granule_bits;
    size_t end = first + (size >> arena->shape.granule_bits);
    region->free_granules += end - first;
    if (has_bit(region->edges, first - 1))
        first = claim(arena, region, first - note_at(arena, region, first - 1)->length).first;
    if (end < end_granule(arena) && has_bit(region->edges, end)) end += claim(arena, region, end).length;
    if (end - first == whole(arena, region).length) {
        note_empty(arena, region);
    } else {
        note_free(arena, (struct stretch){region, first, end - first});
    }
}

void arena_set_closed(struct arena *arena, struct region *region, bool is_closed) {
    if (region->is_closed == is_closed || region_is_empty(region)) return;
    region->is_closed = is_closed;
    for (size_t at = 0; (at = next_bit(region->edges, at, end_granule(arena))) < end_granule(arena);) {
        struct run_note *note = note_at(arena, region, at);
        (is_closed ? withdraw : offer)(arena, note);
        at += note->length;
    }
}
