/* keyspace/arena.h: cuts runs of whole granules out of aligned regions, by best fit. A freed run merges with
 * its free neighbours. Runs in use carry no header.
 *
 *   | struct region | the rest of the owner's header | runs ... | */
#pragma once

#include "keyspace/base/list.h"

#include <stdint.h>

enum {
    ARENA_RUN_MAX = 1024, /* In granules. */
    ARENA_GRANULES_MAX = 32 * 1024,
};

/* Describes a free run, at its first granule and at its last. */
struct run_note {
    struct list link;
    size_t length;
};

struct arena_shape {
    size_t region_bytes, header_bytes;
    unsigned granule_bits;
    /* Where in a region the notes lie: in the granules themselves, or in an array in the header. */
    size_t first_note, note_stride;
};

struct region {
    struct list sibling, empty_link;
    size_t free_granules;
    bool is_closed;
    uint64_t edges[ARENA_GRANULES_MAX / 64]; /* Set for the first and the last granule of each free run. */
};

struct arena {
    struct arena_shape shape;
    struct list regions, empty_regions;
    size_t empty_count;
    size_t roomy_granules; /* In free runs that could serve any request. */
    /* Free runs by length. The last bin has all the roomy ones. A bin is valid only while its bit is set. */
    uint64_t filled[ARENA_RUN_MAX / 64];
    struct list bins[ARENA_RUN_MAX];
};

void arena_init(struct arena *arena, struct arena_shape shape);

void arena_add(struct arena *arena, struct region *region); /* Uninitialised memory, aligned to its size. */
void arena_remove(struct arena *arena, struct region *region); /* It must be empty. */

/* Sizes are in bytes, and whole granules. Returns NULL if it needs another region. */
void *arena_take(struct arena *arena, size_t size);
void arena_put(struct arena *arena, void *run, size_t size);

/* Nothing is taken from a closed region. It opens by itself once it is empty. */
void arena_set_closed(struct arena *arena, struct region *region, bool is_closed);

static inline struct region *arena_region_of(const struct arena *arena, const void *address) {
    return (struct region *)((uintptr_t)address & ~(uintptr_t)(arena->shape.region_bytes - 1));
}

static inline bool region_is_empty(const struct region *region) {
    return !list_is_empty(&region->empty_link);
}
