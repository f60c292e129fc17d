/* cluster/shard.h: what the cluster agrees about one shard. */
#pragma once

#include "keyspace/slot.h"
#include "replication/ledger.h"

enum {
    SHARD_MEMBERS_MAX = REPLICAS_MAX + 1
};

/* Slots on their way from the shard that has this, and still owns them, to another. A shard takes part in one
 * move at a time. It is void as soon as either shard has another epoch. */
struct move {
    uint64_t id; /* The version that began it. 0: there is none. */
    struct slot_range slots;
    uint16_t target;
    uint64_t source_epoch, target_epoch;
};

struct shard {
    uint64_t epoch;    /* Rises with each new primary. No two shards ever have the same. */
    bool starts_empty; /* This epoch inherits no data. */
    struct identity primary;
    size_t replica_count; /* The in-sync set: each holds every acknowledged write, and may take over. */
    struct identity replicas[REPLICAS_MAX];
    struct move move;
};

/* Otherwise it has been removed, or not yet founded, and only keeps its place and its last epoch. */
static inline bool shard_is_live(const struct shard *shard) {
    return shard->primary.node != 0;
}

bool shard_equal(const struct shard *a, const struct shard *b);
bool shard_has_replica(const struct shard *shard, struct identity replica);
bool shard_counts_on(const struct shard *shard, struct identity copy); /* As its primary, or in sync. */
void shard_add_replica(struct shard *shard, struct identity replica);
void shard_remove_replica(struct shard *shard, struct identity replica);
void shard_remove_node(struct shard *shard, uint64_t node); /* From the in-sync set, in any incarnation. */

/* Begins an epoch under an in-sync replica. The old primary leaves the set. */
void shard_promote(struct shard *shard, uint64_t epoch, struct identity replica);
/* The same for the heir of the primary or of a replica (cluster/legacy.h). */
void shard_resume(struct shard *shard, uint64_t epoch, struct identity heir);
/* Begins an epoch whose only copy is that of `primary`, however stale, or with `empty` none. */
void shard_restart(struct shard *shard, uint64_t epoch, struct identity primary, bool empty);
