/* keyspace/slot.h: Redis Cluster's slots, among which keys are divided by their names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SLOT_COUNT = 16384
};

struct slot_range {
    uint16_t first, last;
};

static inline bool slot_range_has(struct slot_range range, uint16_t slot) {
    return slot >= range.first && slot <= range.last;
}
