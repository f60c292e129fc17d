/* node/scripting/allowance.h: the Lua interpreter's memory: counted, capped, and quick for small blocks. */
#pragma once

#include <stddef.h>

enum {
    ALLOWANCE_SIZE_CLASSES = 16
};

struct allowance {
    size_t used;
    size_t limit; /* Growth past it fails. */
    /* Freed blocks that wait to be used again. The collector frees more at once than malloc keeps at hand. */
    struct spare_block *spares[ALLOWANCE_SIZE_CLASSES];
    size_t spare_bytes;
};

/* As a lua_Alloc: a new size of 0 frees. Returns NULL, and leaves the block, if it may not grow. */
void *allowance_resize(struct allowance *allowance, void *block, size_t old_size, size_t new_size);
void allowance_release(struct allowance *allowance); /* Once every block is freed. */

static inline size_t allowance_room(const struct allowance *allowance) {
    return allowance->used < allowance->limit ? allowance->limit - allowance->used : 0;
}
