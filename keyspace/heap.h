/* keyspace/heap.h: the allocator for keys, values and table segments.
 *
 * Blocks carry no header, so the caller gives the size again when it frees one. By size, a block is:
 *
 *   up to 768 bytes  in steps of 8   in a page that serves one size, which is a run in a chunk
 *   up to 64 KB      in steps of 64  a run in a chunk
 *   up to 4 MB       in steps of 4K  a run in an expanse
 *   beyond           in steps of 4K  a mapping of its own
 *
 * A chunk is one huge page, so it goes back to the system only whole, and keyspace/compaction.h empties
 * chunks for that. An expanse has ordinary pages, which go back one by one, so its blocks never move. */
#pragma once

#include "keyspace/arena.h"

enum {
    HEAP_SLAB_STEP = 8,
    HEAP_SLAB_MAX = 768,
    HEAP_SIZE_CLASSES = HEAP_SLAB_MAX / HEAP_SLAB_STEP + 1,
    HEAP_RUN_STEP = 64,
    HEAP_RUN_MAX = ARENA_RUN_MAX * HEAP_RUN_STEP,
    HEAP_WIDE_STEP = 4096,
    HEAP_WIDE_MAX = ARENA_RUN_MAX * HEAP_WIDE_STEP,
    HEAP_CHUNK_SIZE = 2 * 1024 * 1024,
};

/* Where a heap gets its memory. No call returns failure. */
struct heap_source {
    /* What is `dense` will be used throughout, and so may have huge pages. */
    void *(*take)(size_t size, size_t alignment, bool dense);
    void (*give_back)(void *memory, size_t size); /* Now or on another thread. */
    void (*forget)(void *part, size_t size);      /* Its contents are not needed, but its addresses are. */
};

extern const struct heap_source heap_source_libc;

/* What heap_relocate may do, and has done. */
struct relocation {
    size_t allowance; /* Bytes that it may still move. */
    size_t ceiling;   /* It takes no chunk that would lift `reserved` above this. */
    size_t seen_blocks, seen_bytes, moved_blocks;
    bool has_hit_ceiling;
};

struct heap {
    const struct heap_source *source;
    size_t used;     /* In live blocks, at their rounded sizes. */
    size_t reserved; /* What may be resident. */
    struct garbage *garbage;
    struct list open_pages[HEAP_SIZE_CLASSES]; /* Those with room, unless they are draining. */
    struct list *next_chunk;                   /* Of a walk through `chunks.regions`; see keyspace/drain.h. */
    struct relocation relocation;
    struct list idle_expanses; /* Those with pages that are free and resident. */
    size_t idle_bytes;         /* In such pages. */
    struct arena chunks, expanses;
};

/* Something that owns too many blocks to free at once. */
struct garbage {
    /* Frees about a thousand. Returns true once all are gone, itself included. */
    bool (*free_some)(struct heap *heap, struct garbage *garbage);
    struct garbage *next;
};

void heap_init(struct heap *heap, const struct heap_source *source);
void heap_destroy(struct heap *heap); /* Every block must have been freed. */

/* Aligned to 8 bytes, and above HEAP_SLAB_MAX to a cache line. */
NEVER_INLINE __attribute__((returns_nonnull)) void *heap_allocate(struct heap *heap, size_t size);
NEVER_INLINE void heap_free(struct heap *heap, void *block, size_t size);

/* Takes the first step at once, so that small things never pile up, and leaves the rest to heap_collect. */
void heap_discard(struct heap *heap, struct garbage *garbage);
bool heap_collect(struct heap *heap); /* One step. Returns false if there is no garbage. */

/* Moves the block if it lies in a page or chunk that is draining, and `relocation` allows. */
MUST_USE __attribute__((returns_nonnull)) void *heap_relocate(struct heap *heap, void *block, size_t size);

/* What heap_trim could give back. */
static inline size_t heap_spare(const struct heap *heap) {
    return heap->chunks.empty_count * HEAP_CHUNK_SIZE + heap->idle_bytes;
}

/* Gives up to a chunk's worth back, or returns false if nothing is spare. Chunks tend to empty all at once,
 * at the end of a mass deletion, and to unmap them all there would stall the caller. */
bool heap_trim(struct heap *heap);

/* What a request for `size` bytes really takes. Requests that round alike may share a block. */
static inline size_t heap_round(size_t size) {
    size_t step = LIKELY(size <= HEAP_SLAB_MAX) ? HEAP_SLAB_STEP
                  : size <= HEAP_RUN_MAX        ? HEAP_RUN_STEP
                                                : HEAP_WIDE_STEP;
    return (size + step - 1) & ~(step - 1);
}
