/* tests/fuzz/spare_chunks.h: a heap source that keeps a few chunks, since mapping them afresh for each input
 * would take most of the time. */
#pragma once

#include "keyspace/heap.h"

#include <stdlib.h>

static void *spare_chunks[2];
static size_t spare_count;

static inline void *take_spare_chunk(void) {
    return spare_count > 0 ? spare_chunks[--spare_count] : heap_source_libc.take_chunk();
}

static inline void keep_spare_chunk(void *chunk) {
    if (spare_count == COUNT_OF(spare_chunks)) {
        free(chunk);
    } else {
        spare_chunks[spare_count++] = chunk;
    }
}

static inline const struct heap_source *spare_chunk_source(void) {
    static struct heap_source source = {take_spare_chunk, keep_spare_chunk};
    source.free_large = heap_source_libc.free_large;
    return &source;
}
