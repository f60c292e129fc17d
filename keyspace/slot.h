/* keyspace/slot.h: Redis Cluster's slots, among which keys are divided by their names, and which of them a
 * node has.
 *
 * No key records its slot. It is worked out from the name whenever it is needed. */
#pragma once

#include "keyspace/base/slice.h"

#include <stdint.h>

enum {
    SLOT_COUNT = 16384,
    SLOT_LOCAL = SLOT_COUNT, /* Of the one key that each shard has for itself. */
    SLOT_LOCAL_NAME_MAX = 128,
    SLOT_CRC_STRIDE = 8,
};

struct slot_range {
    uint16_t first, last;
};

enum slot_state {
    SLOT_FOREIGN, /* Its keys are strays: hidden, and for a primary to delete. */
    SLOT_OWNED,
    SLOT_IN_TRANSIT, /* Its keys are hidden, and must neither expire nor be evicted here. */
};

struct slot_map {
    uint8_t states[SLOT_COUNT + 1];
    size_t owned_slots;
    size_t hidden_keys; /* Stored keys whose slots are not owned. */
    size_t stray_keys;  /* Those of them that are foreign. */
    bool has_overdue;   /* The sweep passed over keys in transit, and will not find them again by itself. */
    bool needs_review;  /* Their transit is over, so a walk must find them. */
    uint64_t review_cursor;
    size_t local_name_length; /* 0: there is no local key. */
    char local_name[SLOT_LOCAL_NAME_MAX];
    uint16_t crc[SLOT_CRC_STRIDE][256];
    uint32_t counts[SLOT_COUNT + 1]; /* Of stored keys. */
};

static inline bool slot_range_has(struct slot_range range, uint16_t slot) {
    return slot >= range.first && slot <= range.last;
}

void slot_map_init(struct slot_map *map); /* Every slot is foreign. */

uint16_t slot_of_name(const struct slot_map *map, struct slice name); /* As CLUSTER KEYSLOT has it. */

static inline uint16_t slot_of_key(const struct slot_map *map, struct slice name) {
    bool is_local = name.length == map->local_name_length && name.length > 0 &&
                    memcmp(name.data, map->local_name, name.length) == 0;
    return is_local ? SLOT_LOCAL : slot_of_name(map, name);
}

/* For a stored key. `map` may be NULL, and then owns everything. */
static inline enum slot_state slot_state_of_key(const struct slot_map *map, struct slice name) {
    return !map || map->hidden_keys == 0 ? SLOT_OWNED : map->states[slot_of_key(map, name)];
}

void slot_map_set_state(struct slot_map *map, uint16_t slot, enum slot_state state);
void slot_map_count(struct slot_map *map, uint16_t slot, int change);
void slot_map_empty(struct slot_map *map);
