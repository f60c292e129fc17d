#include "node/shard/gate.h"

#include "node/node.h"

static struct gate replica_gate(const struct node *node, bool has_lease) {
    const struct replica *replica = node->role.replica;
    const struct endpoint *endpoint = &node->role.endpoint;
    if (node->config.vote_only || node->role.mandate.removed)
        return (struct gate){VERDICT_NO_DATA, VERDICT_READ_ONLY};
    if (node->copy.history == HISTORY_PARTIAL) return (struct gate){VERDICT_LOADING, VERDICT_READ_ONLY};
    bool is_current = has_lease && !orders_are_stopping(&node->orders) && replica && replica->has_clock &&
                      node->copy.history == replica->epoch;
    bool hears_primary = replica && replica->state == REPLICA_STREAMING &&
                         mono_since(node->now, replica->link.heard_at) < endpoint->failure_timeout / 2;
    /* With no primary in sight a write waits, since this node may be about to take over. */
    return (struct gate){is_current || node->config.replica_serve_stale_data ? VERDICT_RUN
                                                                             : VERDICT_AWAIT_LEASE,
                         is_current || hears_primary ? VERDICT_READ_ONLY : VERDICT_AWAIT_LEASE};
}

/* It would take every key for its own, though other shards have some. */
static bool lacks_slots(const struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    return mandate->topology.shard_count > 1 && !node->config.cluster_enabled &&
           (mandate->topology.run_count > 1 || mandate->topology.runs[0].shard != mandate->shard_index);
}

void gate_update(struct node *node) {
    const struct role *role = &node->role;
    bool has_lease = !role->clustered || mono_before(node->now, role->mandate.lease_until);
    if (UNLIKELY(lacks_slots(node))) {
        node->gate = (struct gate){VERDICT_NO_DATA, VERDICT_NO_DATA};
    } else if (!role_is_primary(role)) {
        node->gate = replica_gate(node, has_lease);
    } else if (!has_lease || (role->primary && !role->primary->is_ready)) {
        node->gate = (struct gate){VERDICT_AWAIT_LEASE, VERDICT_AWAIT_LEASE};
    } else {
        node->gate = (struct gate){VERDICT_RUN,
                                   role_has_enough_replicas(node) ? VERDICT_RUN : VERDICT_TOO_FEW_REPLICAS};
    }
    node->gate.paused = mono_before(node->now, node->pause.all_until)      ? PAUSED_ALL
                        : mono_before(node->now, node->pause.writes_until) ? PAUSED_WRITES
                                                                           : PAUSED_NOTHING;
    node->gate.is_switching = migration_is_switching(node);
    node->copy.keyspace.may_delete = role_is_primary(role) && !node->gate.paused;
}

static enum verdict check_write(const struct node *node, bool grows) {
    if (node->gate.writes != VERDICT_RUN) return node->gate.writes;
    if (grows &&
        (node->is_making_room || compaction_is_behind(&node->headroom.compaction, &node->copy.keyspace.heap)))
        return VERDICT_AWAIT_ROOM;
    return node->role.primary && primary_is_throttled(node->role.primary) ? VERDICT_AWAIT_REPLICAS
                                                                          : VERDICT_RUN;
}

enum verdict gate_check(const struct node *node, unsigned flags) {
    if (UNLIKELY(node->gate.paused) && (node->gate.paused == PAUSED_ALL || flags & (WRITES | MAY_WRITE)))
        return VERDICT_AWAIT_UNPAUSE;
    if (UNLIKELY(node->gate.is_switching) && flags & ALL_KEYS) return VERDICT_AWAIT_MOVE;
    if (flags & (WRITES | MAY_WRITE)) {
        enum verdict verdict = check_write(node, flags & (GROWS | MAY_WRITE));
        if (flags & WRITES || verdict_is_wait(verdict)) return verdict;
        if (node->role.replica && replica_is_backed_up(node->role.replica)) return VERDICT_AWAIT_REPLICAS;
    }
    return flags & READS ? node->gate.reads : VERDICT_RUN;
}

enum verdict gate_admit(struct node *node, unsigned flags) {
    struct keyspace *keyspace = &node->copy.keyspace;
    enum verdict verdict = gate_check(node, flags);
    if (LIKELY(verdict != VERDICT_RUN || !(flags & (GROWS | MAY_WRITE)) ||
               !reclaim_is_needed(keyspace, node_memory_limit(node)) || !keyspace->may_delete))
        return verdict;
    enum room room = reclaim_room(keyspace, node_memory_limit(node), SLICE_EFFORT / 8);
    /* No write is refused for a clone's sake. Its COPY starts again, and asks for room afresh. */
    if (room == ROOM_NONE && clones_latest(&keyspace->clones)) {
        reclaim_clone(keyspace, *clones_latest(&keyspace->clones));
        room = ROOM_SOON;
    }
    node_end_unit(node);
    node->is_making_room = room == ROOM_SOON;
    if (room == ROOM_SOON) return VERDICT_AWAIT_ROOM;
    return room == ROOM_NONE && flags & GROWS ? VERDICT_OUT_OF_MEMORY : VERDICT_RUN;
}

const char *verdict_error(enum verdict verdict) {
    static const char *const errors[] = {
        [VERDICT_READ_ONLY] = "READONLY You can't write against a read only replica.",
        [VERDICT_LOADING] = "LOADING Redis is loading the dataset in memory",
        [VERDICT_NO_DATA] =
            "MASTERDOWN This node holds no data: it only votes, was removed, or lacks cluster-enabled.",
        [VERDICT_TOO_FEW_REPLICAS] = "NOREPLICAS Not enough good replicas to write.",
        [VERDICT_OUT_OF_MEMORY] = "OOM command not allowed when used memory > 'maxmemory'.",
    };
    assert(errors[verdict]);
    return errors[verdict];
}
