/* tests/unit/keyspace/draining.h: makes heap_relocate move every block that it can. */
#pragma once

#include "keyspace/drain.h"

static inline void set_all_draining(struct heap *heap, bool is_draining) {
    LIST_EACH(link, &heap->chunks.regions)
        drain_set_chunk(heap, CONTAINER_OF(link, struct region, sibling), is_draining);
}
