/* keyspace/chunk.h: the layout of the heap's chunks and pages, for heap.c and drain.c. */
#pragma once

#include "keyspace/heap.h"

enum {
    PAGE_BYTES = 16 * 1024,
    PAGES_PER_CHUNK = HEAP_CHUNK_SIZE / PAGE_BYTES,
    NO_PAGE = HEAP_CHUNK_SIZE,
};

struct page {
    struct list link;
    struct free_block *freed;
    uint32_t start;     /* In its chunk, or NO_PAGE. */
    uint32_t untouched; /* Blocks are cut on demand, so a new page costs nothing to set up. */
    uint16_t live, capacity, block_size;
    bool is_draining;
};

/* A page starts wherever there was room, but no two in the same PAGE_BYTES of their chunk. So a block's
 * address leads to its page, or to the one after. */
struct chunk {
    struct region region;
    struct page pages[PAGES_PER_CHUNK];
};

static inline struct chunk *chunk_of(const void *address) {
    return (struct chunk *)((uintptr_t)address & ~(uintptr_t)(HEAP_CHUNK_SIZE - 1));
}

static inline struct page *page_of(const void *block) {
    size_t offset = (uintptr_t)block % HEAP_CHUNK_SIZE;
    struct page *page = &chunk_of(block)->pages[offset / PAGE_BYTES];
    return page - (page->start > offset);
}

static inline size_t size_class(size_t rounded) {
    return rounded / HEAP_SLAB_STEP;
}
