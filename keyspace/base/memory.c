#include "keyspace/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

void *memory_or_abort(void *block) {
    if (block) return block;
    fputs("mayfly: the system is out of memory\n", stderr);
    abort();
}

void *memory_allocate(struct memory *memory, size_t size) {
    memory->used += size;
    return memory_or_abort(calloc(1, size));
}

void *memory_resize(struct memory *memory, void *block, size_t old_size, size_t new_size) {
    memory->used += new_size - old_size;
    return memory_or_abort(realloc(block, new_size));
}

void memory_free(struct memory *memory, void *block, size_t size) {
    memory->used -= size;
    if (size >= MEMORY_LARGE && memory->free_large) {
        memory->free_large(block, size);
    } else {
        free(block);
    }
}
