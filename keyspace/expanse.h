/* keyspace/expanse.h: the part of the heap for blocks above HEAP_RUN_MAX and up to HEAP_WIDE_MAX. Freed pages
 * stay resident for the next block, until expanses_trim. These calls keep `reserved`, but not `used`. */
#pragma once

#include "keyspace/heap.h"

void expanses_init(struct heap *heap);
void *expanses_allocate(struct heap *heap, size_t rounded);
void expanses_free(struct heap *heap, void *block, size_t rounded);
bool expanses_trim(struct heap *heap); /* As heap_trim. */
