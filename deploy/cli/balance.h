/* deploy/cli/balance.h: which slots to move, so that each shard has an equal share. */
#pragma once

#include "cluster/topology.h"

struct transfer {
    struct slot_range slots;
    uint16_t source, target;
};

/* Finds the next transfer and makes it in `owners`, or returns false if there is none. The shards that are
 * not `sharing` end with no slots; some must be. No slot moves twice, and no more move than must. */
bool balance_next(uint8_t owners[SLOT_COUNT], const bool sharing[SHARDS_MAX], struct transfer *transfer);
