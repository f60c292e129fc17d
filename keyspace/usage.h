/* keyspace/usage.h: when an entry was last used, in ticks of 16 ms that wrap after 24 days. */
#pragma once

#include "keyspace/entry.h"

enum {
    USAGE_TICK_BITS = 4,
    USAGE_MASK = (1 << ENTRY_USAGE_BITS) - 1
};

static inline uint32_t usage_tick(struct shard_time now) {
    return (uint32_t)(now.ms >> USAGE_TICK_BITS) & USAGE_MASK;
}

static inline uint32_t usage_idle_ticks(const struct entry *entry, struct shard_time now) {
    return (usage_tick(now) - entry->usage) & USAGE_MASK;
}

/* Returns whether the tick is new to this entry. */
static inline bool usage_touch(struct entry *entry, struct shard_time now) {
    bool is_new = entry->usage != usage_tick(now);
    entry->usage = usage_tick(now) & USAGE_MASK;
    return is_new;
}
