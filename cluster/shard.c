#include "cluster/shard.h"

#include <assert.h>

bool shard_equal(const struct shard *a, const struct shard *b) {
    /* The rest follows from the epoch, or from the move's id. */
    return a->epoch == b->epoch && shard_is_live(a) == shard_is_live(b) && a->move.id == b->move.id &&
           a->replica_count == b->replica_count &&
           memcmp(a->replicas, b->replicas, a->replica_count * sizeof a->replicas[0]) == 0;
}

bool shard_has_replica(const struct shard *shard, struct identity replica) {
    for (size_t i = 0; i < shard->replica_count; i++)
        if (identity_equal(shard->replicas[i], replica)) return true;
    return false;
}

bool shard_counts_on(const struct shard *shard, struct identity copy) {
    return identity_equal(shard->primary, copy) || shard_has_replica(shard, copy);
}

void shard_add_replica(struct shard *shard, struct identity replica) {
    assert(shard->replica_count < REPLICAS_MAX && !shard_has_replica(shard, replica));
    shard->replicas[shard->replica_count++] = replica;
}

void shard_remove_replica(struct shard *shard, struct identity replica) {
    size_t kept = 0;
    for (size_t i = 0; i < shard->replica_count; i++)
        if (!identity_equal(shard->replicas[i], replica)) shard->replicas[kept++] = shard->replicas[i];
    shard->replica_count = kept;
}

void shard_remove_node(struct shard *shard, uint64_t node) {
    for (size_t i = shard->replica_count; i-- > 0;)
        if (shard->replicas[i].node == node) shard_remove_replica(shard, shard->replicas[i]);
}

void shard_promote(struct shard *shard, uint64_t epoch, struct identity replica) {
    assert(shard_has_replica(shard, replica));
    shard_resume(shard, epoch, replica);
}

void shard_resume(struct shard *shard, uint64_t epoch, struct identity heir) {
    shard_remove_node(shard, heir.node);
    shard->epoch = epoch;
    shard->starts_empty = false;
    shard->primary = heir;
}

void shard_restart(struct shard *shard, uint64_t epoch, struct identity primary, bool empty) {
    *shard = (struct shard){.epoch = epoch, .starts_empty = empty, .primary = primary};
}
