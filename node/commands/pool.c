#include "node/commands/pool.h"

#include "keyspace/base/weak_hash.h"

enum {
    LEAST_CAPACITY = 16,
    WEAK_CAPACITY_MAX = 512,
    PREFETCH_BATCH = 16,
};

/* With the hash here, growing reads no names, and a search reads only the one that it finds. */
struct pool_slot {
    uint32_t hash;
    uint32_t member; /* Counted from 1. */
};

static size_t slot_bytes(size_t capacity) {
    return 2 * capacity * sizeof(struct pool_slot);
}

static void drop_slots(struct pool *pool) {
    if (pool->slots) memory_free(pool->memory, pool->slots, slot_bytes(pool->capacity));
    pool->slots = NULL;
    pool->indexed = 0;
}

void pool_release(struct pool *pool) {
    if (pool->members) memory_free(pool->memory, pool->members, pool->capacity * sizeof *pool->members);
    drop_slots(pool);
    *pool = (struct pool){.memory = pool->memory, .secret = pool->secret};
}

/* The slot that holds this name, or else the empty one where it belongs. NULL matches no name. */
static inline struct pool_slot *probe(const struct pool *pool, uint32_t hash, const struct slice *name) {
    for (size_t at = hash;; at++) {
        struct pool_slot *slot = &pool->slots[at & (2 * pool->capacity - 1)];
        if (!slot->member) return slot;
        if (name && slot->hash == hash && slice_equal(pool->members[slot->member - 1].name, *name))
            return slot;
    }
}

void pool_reserve(struct pool *pool, size_t count) {
    if (LIKELY(count <= pool->capacity)) return;
    if (pool->capacity <= WEAK_CAPACITY_MAX) drop_slots(pool); /* The hash may change. */
    struct pool old = *pool;
    for (pool->capacity = LEAST_CAPACITY; pool->capacity < count;) pool->capacity *= 2;
    pool->members = memory_resize(pool->memory, old.members, old.capacity * sizeof *old.members,
                                  pool->capacity * sizeof *old.members);
    if (!old.slots) return;
    pool->slots = memory_allocate(pool->memory, slot_bytes(pool->capacity));
    for (size_t i = 0; i < 2 * old.capacity; i++)
        if (old.slots[i].member) *probe(pool, old.slots[i].hash, NULL) = old.slots[i];
    memory_free(pool->memory, old.slots, slot_bytes(old.capacity));
}

void pool_append(struct pool *pool, struct slice name, double score) {
    pool_reserve(pool, pool->count + 1);
    pool->members[pool->count++] = (struct pooled){name, score};
}

static inline uint32_t hash_of(const struct pool *pool, struct slice name) {
    return pool->capacity <= WEAK_CAPACITY_MAX ? weak_hash(name) : (uint32_t)siphash(pool->secret, name);
}

static void index_appended(struct pool *pool) {
    if (!pool->slots) pool->slots = memory_allocate(pool->memory, slot_bytes(pool->capacity));
    while (pool->indexed < pool->count) {
        uint32_t hashes[PREFETCH_BATCH];
        size_t size = MIN(pool->count - pool->indexed, (size_t)PREFETCH_BATCH);
        for (size_t i = 0; i < size; i++) {
            hashes[i] = hash_of(pool, pool->members[pool->indexed + i].name);
            prefetch(&pool->slots[hashes[i] & (2 * pool->capacity - 1)]);
        }
        for (size_t i = 0; i < size; i++)
            *probe(pool, hashes[i], NULL) = (struct pool_slot){hashes[i], (uint32_t)++pool->indexed};
    }
}

/* An empty slot is given the name's hash. */
static inline struct pool_slot *look_up(struct pool *pool, struct slice name) {
    if (!pool->slots || pool->indexed < pool->count) index_appended(pool);
    uint32_t hash = hash_of(pool, name);
    struct pool_slot *slot = probe(pool, hash, &name);
    slot->hash = hash;
    return slot;
}

struct pooled *pool_find(struct pool *pool, struct slice name) {
    uint32_t member = pool->count > 0 ? look_up(pool, name)->member : 0;
    return member ? &pool->members[member - 1] : NULL;
}

struct pooled *pool_find_or_append(struct pool *pool, struct slice name) {
    pool_reserve(pool, pool->count + 1);
    struct pool_slot *slot = look_up(pool, name);
    if (!slot->member) {
        pool_append(pool, name, 0);
        slot->member = (uint32_t)++pool->indexed;
    }
    return &pool->members[slot->member - 1];
}

void pool_keep(struct pool *pool, bool marked) {
    size_t kept = 0;
    for (size_t i = 0; i < pool->count; i++) {
        struct pooled member = pool->members[i];
        pool->members[kept] = (struct pooled){member.name, member.score};
        kept += member.is_marked == marked;
    }
    pool->count = kept;
    drop_slots(pool);
}

void pool_clear(struct pool *pool) {
    pool->count = 0;
    drop_slots(pool);
}
