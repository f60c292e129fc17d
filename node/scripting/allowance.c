#include "node/scripting/allowance.h"

#include "keyspace/base/macros.h"
#include "keyspace/base/memory.h"

#include <assert.h>
#include <stdlib.h>

enum {
    CLASS_STEP = 16,
    SMALLEST_BLOCK = 24, /* So that each class fills one of malloc's own. */
    SMALL_MAX = SMALLEST_BLOCK + CLASS_STEP * (ALLOWANCE_SIZE_CLASSES - 1),
    SPARE_BYTES_MAX = 512 * 1024,
};

struct spare_block {
    struct spare_block *next;
};

static size_t class_of(size_t size) {
    return size <= SMALLEST_BLOCK ? 0 : (size - SMALLEST_BLOCK + CLASS_STEP - 1) / CLASS_STEP;
}

static size_t rounded(size_t size) {
    return size > SMALL_MAX ? size : SMALLEST_BLOCK + CLASS_STEP * class_of(size);
}

static void give_back(struct allowance *allowance, struct spare_block *block, size_t size) {
    if (size > SMALL_MAX || allowance->spare_bytes > SPARE_BYTES_MAX) {
        free(block);
        return;
    }
    block->next = allowance->spares[class_of(size)];
    allowance->spares[class_of(size)] = block;
    allowance->spare_bytes += size;
}

static void *take(struct allowance *allowance, size_t size) {
    assert(size >= SMALLEST_BLOCK);
    struct spare_block *block = size <= SMALL_MAX ? allowance->spares[class_of(size)] : NULL;
    if (!block) return memory_or_abort(malloc(size));
    allowance->spares[class_of(size)] = block->next;
    allowance->spare_bytes -= size;
    return block;
}

void *allowance_resize(struct allowance *allowance, void *block, size_t old_size, size_t new_size) {
    size_t held = block ? rounded(old_size) : 0;
    if (new_size == 0) {
        allowance->used -= held;
        if (block) give_back(allowance, block, held);
        return NULL;
    }
    size_t wanted = rounded(new_size);
    if (UNLIKELY(wanted > held && wanted - held > allowance_room(allowance))) return NULL;
    allowance->used += wanted - held;
    return block ? memory_or_abort(realloc(block, wanted)) : take(allowance, wanted);
}

void allowance_release(struct allowance *allowance) {
    assert(allowance->used == 0);
    for (size_t i = 0; i < ALLOWANCE_SIZE_CLASSES; i++)
        while (allowance->spares[i]) free(take(allowance, SMALLEST_BLOCK + CLASS_STEP * i));
}
