/* keyspace/base/memory.h: counted memory for everything but keys and values (see keyspace/heap.h).
 *
 * Allocation never returns failure. Limits are enforced before memory is asked for; if the system still
 * has none, the process aborts and a replica takes over. */
#pragma once

#include <stddef.h>

enum {
    MEMORY_LARGE = 4 * 1024 * 1024 /* To free this much takes about as long as a slice of other work. */
};

/* One budget's running total. Not shared between threads. */
struct memory {
    size_t used;
    void (*free_large)(void *block, size_t size); /* If set, it sees to free() for large blocks. */
};

void *memory_allocate(struct memory *memory, size_t size); /* Zeroed. */
void *memory_resize(struct memory *memory, void *block, size_t old_size, size_t new_size);
void memory_free(struct memory *memory, void *block, size_t size);

/* Returns `block`, or aborts if it is NULL. */
__attribute__((returns_nonnull)) void *memory_or_abort(void *block);
