/* replication/ledger.h: which of a primary's writes are safe to speak of.
 *
 * An offset is confirmed once every awaited replica has applied the stream up to it. A reply is held until
 * the offset that it depends on is confirmed. */
#pragma once

#include "keyspace/change.h"
#include "replication/link.h"

enum {
    REPLICAS_MAX = 15,
    LEDGER_KEY_SLOTS = 8192
};

struct awaited {
    struct identity replica;
    bool has_acked; /* In this epoch. */
    bool stranded;  /* It needs a full sync, and cannot have one while it counts as a copy. */
    uint64_t acked;
    uint64_t must_reach; /* What was confirmed without it ends here. */
};

struct ledger {
    uint64_t confirmed;
    size_t awaited_count;
    struct awaited awaited[REPLICAS_MAX];
    uint64_t all_keys_changed_at;
    uint64_t key_changed_at[LEDGER_KEY_SLOTS]; /* By hash. Keys that share a slot merely wait longer. */
};

/* Replaces the awaited set. Those that stay keep their progress. `end` is the end of the stream. */
void ledger_await(struct ledger *ledger, const struct identity *replicas, size_t count, uint64_t end);
struct awaited *ledger_find(struct ledger *ledger, struct identity replica); /* NULL unless it is awaited. */

/* How far, up to `end`, every awaited replica holds the stream. Under write-ack async, `confirmed` runs
 * ahead. */
uint64_t ledger_held(const struct ledger *ledger, uint64_t end);

/* Advances `confirmed` as far as the acknowledgements allow. */
void ledger_confirm(struct ledger *ledger, uint64_t end);

/* Whether the replica is known to hold every confirmed write. */
static inline bool awaited_is_complete(const struct awaited *awaited) {
    return awaited->has_acked && awaited->acked >= awaited->must_reach;
}

static inline void ledger_mark_key(struct ledger *ledger, uint64_t hash, uint64_t offset) {
    ledger->key_changed_at[hash % LEDGER_KEY_SLOTS] = offset;
}

/* The offset that a read of this key depends on. */
static inline uint64_t ledger_key_offset(const struct ledger *ledger, uint64_t hash) {
    return MAX(ledger->key_changed_at[hash % LEDGER_KEY_SLOTS], ledger->all_keys_changed_at);
}
