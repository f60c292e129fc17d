/* keyspace/heap.h: the allocator for keys, values and table segments.
 *
 * Blocks of up to HEAP_SLAB_MAX bytes are cut from pages that each serve one size, in steps of 8 bytes
 * where most entries lie. They carry no header, so the caller gives the size again when it frees one.
 * Pages come from chunks the size of a huge page, and heap_trim gives empty chunks back to the system. */
#pragma once

#include "keyspace/base/list.h"

enum {
    HEAP_SLAB_MAX = 8192,
    HEAP_CHUNK_SIZE = 2 * 1024 * 1024,
    HEAP_SIZE_CLASSES = 97,
};

/* Where a heap gets its memory. Neither call returns failure. */
struct heap_source {
    void *(*take_chunk)(void); /* HEAP_CHUNK_SIZE bytes, aligned to that size. */
    void (*return_chunk)(void *chunk);
    void (*free_large)(void *block, size_t size); /* Must free() it, now or on another thread. */
};

extern const struct heap_source heap_source_libc;

struct heap {
    const struct heap_source *source;
    struct list open_pages[HEAP_SIZE_CLASSES]; /* Those with room. */
    struct list free_pages;
    size_t free_page_count;
    struct list empty_chunks;
    struct list draining_pages; /* See heap_drain. */
    struct garbage *garbage;
    size_t used;     /* In live blocks, at their rounded sizes. */
    size_t reserved; /* Taken from the system. */
};

/* Something that owns too many blocks to free at once. */
struct garbage {
    /* Frees about a thousand. Returns true once all are gone, itself included. */
    bool (*free_some)(struct heap *heap, struct garbage *garbage);
    struct garbage *next;
};

void heap_init(struct heap *heap, const struct heap_source *source);
void heap_destroy(struct heap *heap); /* Every block must have been freed. */

/* Aligned to 8 bytes. A block of HEAP_SLAB_MAX bytes is aligned to a cache line. */
__attribute__((returns_nonnull)) void *heap_allocate(struct heap *heap, size_t size);
void heap_free(struct heap *heap, void *block, size_t size);

/* Takes the first step at once, so that small things never pile up, and leaves the rest to heap_collect. */
void heap_discard(struct heap *heap, struct garbage *garbage);
bool heap_collect(struct heap *heap); /* One step. Returns false if there is no garbage. */

/* Compaction: pages that are at most `percent` full take no new blocks until heap_stop_draining. Meanwhile
 * the owners pass each block through heap_relocate, which moves it if it lies in such a page. */
void heap_drain(struct heap *heap, unsigned percent);
void heap_stop_draining(struct heap *heap);
MUST_USE __attribute__((returns_nonnull)) void *heap_relocate(struct heap *heap, void *block, size_t size);

/* Gives one spare chunk back, or returns false. Chunks tend to empty all at once, at the end of a mass
 * deletion, and to unmap them all there would stall the caller. */
bool heap_trim(struct heap *heap);

/* What a request for `size` bytes really takes. Requests that round alike may share a block. */
size_t heap_round(size_t size);
