/* keyspace/eviction.h: the policies that choose which living keys go when memory is short. */
#pragma once

#include "keyspace/keyspace.h"

enum eviction_policy {
    EVICT_NOTHING,
    EVICT_ALLKEYS_ADAPTIVE,
    EVICT_ALLKEYS_LRU,
    EVICT_ALLKEYS_LFU,
    EVICT_ALLKEYS_RANDOM,
    EVICT_VOLATILE_ADAPTIVE, /* From here on, only keys with a deadline. */
    EVICT_VOLATILE_LRU,
    EVICT_VOLATILE_LFU,
    EVICT_VOLATILE_RANDOM,
    EVICT_VOLATILE_TTL,
};

enum {
    EVICTION_SAMPLES_MAX = 64,
    EVICTION_BATCH_MAX = 8,
};

struct memory_limit {
    size_t bytes; /* 0 for none. */
    enum eviction_policy policy;
    const char *spared; /* If set, a key of database 0 that is never evicted. */
    size_t samples;     /* Keys to compare for each victim. An adaptive policy takes twice as many. */
};

static inline bool eviction_is_volatile(enum eviction_policy policy) {
    return policy >= EVICT_VOLATILE_ADAPTIVE;
}

static inline bool eviction_is_adaptive(enum eviction_policy policy) {
    return policy == EVICT_ALLKEYS_ADAPTIVE || policy == EVICT_VOLATILE_ADAPTIVE;
}

static inline bool eviction_is_lfu(enum eviction_policy policy) {
    return policy == EVICT_ALLKEYS_LFU || policy == EVICT_VOLATILE_LFU;
}

/* One bounded search, which evicts a few keys or finds none yet. It may go a 512th under the limit, since one
 * large sample chooses better and faster than many small ones. Adds the entries looked at to `*effort`.
 * Returns false if the policy has no key to give. */
bool eviction_step(struct keyspace *keyspace, struct memory_limit limit, size_t *effort);
