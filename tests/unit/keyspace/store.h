/* tests/unit/keyspace/store.h: a keyspace that keeps the records it emits, with keys named by number. */
#pragma once

#include "keyspace/digest.h"
#include "keyspace/replay.h"
#include "tests/unit/support.h"

#define STORE_DATABASES ((uint16_t)3)

enum {
    STORE_START_MS = 1000000
};

struct store {
    struct keyspace keyspace;
    struct memory memory;
    struct buffer records;
    char name[16]; /* Of the latest key that was named by number. */
};

static inline void store_observe(void *store, const struct change *change) {
    change_encode(&((struct store *)store)->records, change);
}

static inline struct keyspace *store_open(struct store *store, struct random *random, bool is_primary) {
    *store = (struct store){.records.memory = &store->memory};
    struct keyspace_options options = {&heap_source_libc, STORE_DATABASES, .observe = store_observe,
                                       .observer = store};
    options.secret.low = random_next(random);
    options.seed = random_next(random);
    keyspace_init(&store->keyspace, &options);
    store->keyspace.may_delete = is_primary;
    store->keyspace.now.ms = STORE_START_MS;
    return &store->keyspace;
}

/* The heap asserts that nothing leaked. */
static inline void store_close(struct store *store) {
    keyspace_destroy(&store->keyspace);
    buffer_release(&store->records);
}

static inline struct key store_key(struct store *store, uint16_t database, size_t number) {
    snprintf(store->name, sizeof store->name, "%zu", number);
    return keyspace_key(&store->keyspace, database, slice_of(store->name));
}

static inline size_t key_number(struct slice name) {
    size_t number = 0;
    for (size_t i = 0; i < name.length; i++) number = 10 * number + (size_t)(name.data[i] - '0');
    return number;
}

static inline void store_set(struct store *store, uint16_t database, size_t number, int64_t deadline) {
    struct item item;
    keyspace_find(&store->keyspace, store_key(store, database, number), ACCESS_WRITE, &item);
    keyspace_set(&store->keyspace, &item, SLICE("a value of just thirty-two bytes"),
                 (struct shard_time){deadline}, CAUSE_COMMAND);
}

/* What a client would see. */
static inline const struct entry *store_get(struct store *store, uint16_t database, size_t number) {
    return keyspace_find(&store->keyspace, store_key(store, database, number), ACCESS_READ,
                         &(struct item){0});
}

/* What is in memory, dead or alive. */
static inline const struct entry *store_stored(struct store *store, uint16_t database, size_t number) {
    return keyspace_find_stored(&store->keyspace, store_key(store, database, number), &(struct item){0});
}

/* Moves the records across. Applying them must emit the very same ones, for the replica's own observers. */
static inline void store_replicate(struct store *primary, struct store *replica) {
    assert_true(replay_apply(&replica->keyspace, buffer_slice(&primary->records)));
    assert_slice_equal(buffer_slice(&replica->records), buffer_slice(&primary->records));
    primary->records.length = replica->records.length = 0;
}
