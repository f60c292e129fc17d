/* keyspace/ghosts.h: a lossy memory of evicted keys, in two bytes for each that could be evicted.
 *
 * A slot is one byte: five bits of a hash, and a small number. A newcomer overwrites what it finds, and one
 * stranger in 31 is mistaken for it. The slots come from the heap, a page at a time (linear hashing), so that
 * growing causes neither a stall nor a wave of evictions. */
#pragma once

#include "keyspace/entry.h"

#include <assert.h>

enum {
    GHOSTS_NUMBER_BITS = 3,
    GHOSTS_PAGE_BYTES = 1024,
};

/* Starts as zeros, but for the heap. */
struct ghosts {
    struct heap *heap;
    uint8_t **pages;
    size_t page_count, page_capacity, wanted_pages;
    size_t added_since_growth;
};

/* Sets the size to grow to as ghosts are added, or shrinks towards it. */
void ghosts_fit(struct ghosts *ghosts, size_t keys);
void ghosts_release(struct ghosts *ghosts); /* Forgets them all. It may be used again. */

/* Passes some pages from `first` on through heap_relocate. Returns where to go on, or 0 at the end. */
size_t ghosts_compact(struct ghosts *ghosts, size_t first);

void ghosts_add(struct ghosts *ghosts, uint64_t hash, unsigned number);
bool ghosts_take(struct ghosts *ghosts, uint64_t hash, unsigned *number); /* There must be a page. */
