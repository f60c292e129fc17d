/* tests/fuzz/spare_chunks.h: a heap source that keeps a few chunks, since mapping them afresh for each input
 * would take most of the time. */
#pragma once

#include "keyspace/heap.h"

#include <stdlib.h>

static void *spare_chunks[2];
static size_t spare_count;

static inline void *take_spare_chunk(size_t size, size_t alignment, bool dense) {
    bool has_spare = size == HEAP_CHUNK_SIZE && spare_count > 0;
    return has_spare ? spare_chunks[--spare_count] : heap_source_libc.take(size, alignment, dense);
}

static inline void keep_spare_chunk(void *memory, size_t size) {
    if (size != HEAP_CHUNK_SIZE || spare_count == COUNT_OF(spare_chunks)) {
        free(memory);
    } else {
        spare_chunks[spare_count++] = memory;
    }
}

static inline const struct heap_source *spare_chunk_source(void) {
    static struct heap_source source = {take_spare_chunk, keep_spare_chunk};
    source.forget = heap_source_libc.forget;
    return &source;
}
