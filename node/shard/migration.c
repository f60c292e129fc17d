#include "node/shard/migration.h"

#include "cluster/sharding.h"
#include "node/node.h"

/* For the target to delete its strays, and to call. */
#define START_PATIENCE (60 * SECOND)

static void set_states(struct node *node, struct slot_range slots, enum slot_state state) {
    for (unsigned slot = slots.first; slot <= slots.last; slot++)
        slot_map_set_state(node->copy.keyspace.slots, (uint16_t)slot, state);
}

static const struct shard *source_of(const struct node *node) {
    return sharding_source_of(&node->role.mandate.topology, node->role.mandate.shard_index);
}

static void drop_intake(struct migration *migration) {
    if (migration->intake) intake_destroy(migration->intake);
    migration->intake = NULL;
}

void migration_stop(struct node *node) {
    drop_intake(&node->migration);
    node->migration = (struct migration){0};
}

/* Of a move that this primary had ready. */
static void log_outcome(struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    struct slot_range slots = node->role.primary->export.slots;
    uint16_t owner = sharding_owner(&mandate->topology, slots.first);
    host_log(node->host, LOG_NOTICE, "Slots %u-%u %s shard %u", slots.first, slots.last,
             owner == mandate->shard_index ? "stay with" : "have moved to", owner);
}

static void follow_outgoing(struct node *node, const struct move *move) {
    struct migration *migration = &node->migration;
    if (move->id == migration->outgoing) return;
    if (migration->ready) log_outcome(node);
    *migration = (struct migration){move->id, node->host->now(node->host), .intake = migration->intake};
    if (node->role.primary) node->role.primary->export = (struct export){move->id, move->slots};
    if (node->role.primary && move->id)
        host_log(node->host, LOG_NOTICE, "Moving slots %u-%u to shard %u", move->slots.first,
                 move->slots.last, move->target);
}

void migration_obey(struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    const struct move *move = &mandate_shard(mandate)->move;
    struct migration *migration = &node->migration;
    if (!node->copy.keyspace.slots) return;
    follow_outgoing(node, move);
    if (migration->intake && (!source_of(node) || source_of(node)->move.id != migration->intake->move))
        drop_intake(migration);

    for (size_t i = 0; i < mandate->topology.run_count; i++) {
        bool is_ours = mandate->topology.runs[i].shard == mandate->shard_index && !mandate->removed;
        set_states(node, sharding_run(&mandate->topology, i), is_ours ? SLOT_OWNED : SLOT_FOREIGN);
    }
    if (move->id && !node->role.primary) set_states(node, move->slots, SLOT_FOREIGN);
    if (migration->frozen_at.us) set_states(node, move->slots, SLOT_IN_TRANSIT);
    if (migration->intake) set_states(node, migration->intake->slots, SLOT_IN_TRANSIT);
    blocking_redirect(node);
}

bool migration_is_switching(const struct node *node) {
    const struct migration *migration = &node->migration;
    return migration->frozen_at.us || (migration->intake && migration->intake->state == INTAKE_SEALED);
}

static void fail(struct node *node, const char *problem) {
    struct export *export = &node->role.primary->export;
    host_log(node->host, LOG_WARNING, "Gave up moving slots %u-%u: %s", export->slots.first,
             export->slots.last, problem);
    export->state = EXPORT_FAILED;
    node->migration.failed = export->move;
}

static struct mono_time step_source(struct node *node) {
    struct migration *migration = &node->migration;
    struct export *export = &node->role.primary->export;
    int64_t timeout = node->role.endpoint.failure_timeout;
    if (!migration->outgoing || migration->ready || migration->failed == migration->outgoing)
        return MONO_NEVER;
    /* A read lease lent since we saw the move came with a topology that has it. Earlier ones end by then. */
    struct mono_time replicas_know_at = mono_add(migration->seen_at, timeout);
    /* A key's DEL has moved with the slots, but its event in our expiry stream has not. */
    if (export->state == EXPORT_DELIVERED &&
        ledger_held(&node->role.primary->ledger, migration->frozen_offset) == migration->frozen_offset) {
        migration->ready = export->move;
    } else if (export->state == EXPORT_FAILED) {
        fail(node, "the link to the target ended, or a flush came in between");
    } else if (export->state == EXPORT_AWAITED &&
               mono_since(node->now, migration->seen_at) > START_PATIENCE) {
        fail(node, "the target did not call");
    } else if (migration->frozen_at.us && mono_since(node->now, migration->frozen_at) > timeout / 2) {
        fail(node, "the last changes took too long to reach every copy");
    } else if (!migration->frozen_at.us && export->state == EXPORT_CAUGHT_UP &&
               !mono_before(node->now, replicas_know_at) && node->blocking.changed_keys.length == 0) {
        migration->frozen_at = node->now;
        migration->frozen_offset = node->copy.backlog.end;
        export->is_frozen = true;
        set_states(node, export->slots, SLOT_IN_TRANSIT);
        return node->now;
    }
    return MONO_NEVER; /* The primary steps at each heartbeat. */
}

static bool has_strays(const struct node *node, struct slot_range slots) {
    for (unsigned slot = slots.first; slot <= slots.last; slot++)
        if (node->copy.keyspace.slots->counts[slot] > 0) return true;
    return false;
}

static struct mono_time step_target(struct node *node) {
    struct migration *migration = &node->migration;
    const struct shard *source = source_of(node);
    if (!source || (!migration->intake && has_strays(node, source->move.slots))) return MONO_NEVER;
    if (!migration->intake) {
        migration->intake = intake_create((struct intake){node->role.primary, source->move.id, source->epoch,
                                                          source->primary, source->move.slots});
        set_states(node, source->move.slots, SLOT_IN_TRANSIT);
    }
    const struct member *member = topology_member(&node->role.mandate.topology, source->primary.node);
    if (member) migration->intake->address = member->address;
    migration->intake->may_write = node->gate.reads == VERDICT_RUN;
    if (reclaim_is_needed(&node->copy.keyspace, node_memory_limit(node)) && !node->is_making_room)
        intake_abandon(migration->intake, "they do not fit in maxmemory");
    struct mono_time wake_at = intake_step(migration->intake, node->now);
    if (migration->intake->state == INTAKE_FAILED) migration->failed = migration->intake->move;
    return wake_at;
}

struct mono_time migration_step(struct node *node) {
    if (!node->copy.keyspace.slots || !node->role.primary) return MONO_NEVER;
    return mono_earlier(step_source(node), step_target(node));
}
