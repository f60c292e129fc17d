#include "tests/sim/invariants.h"

#include "cluster/state.h"
#include "tests/sim/ownership.h"
#include "tests/sim/sim.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    SMALL_KEYSPACE = 64 * 1024, /* A larger one is digested at only some offsets. */
    DIGEST_SAMPLING = 64,
    SWEPT_AT_ONCE = 20000, /* More dead keys than this may be left to later slices. */
};

static bool is_watched(const struct machine *machine) {
    return machine->index < machine->sim->size;
}

static struct shard_watch *shard_watch_of(const struct machine *machine) {
    return &machine->sim->invariants.shards[machine_shard(machine)];
}

static void note_loss(const struct machine *primary, const struct change *change) {
    struct invariants *invariants = &primary->sim->invariants;
    if (change->kind == CHANGE_FLUSHALL) invariants->last_loss_at = sim_now(primary->sim);
    if (!invariants->listener) return;
    if (change->kind == CHANGE_FLUSHALL) invariants->listener->flushed(invariants->context, primary);
    if (change->cause == CAUSE_EVICTED) invariants->listener->evicted(invariants->context, change->key.name);
}

static void note_rollback(struct sim *sim) {
    sim->invariants.last_loss_at = sim_now(sim);
    if (sim->invariants.listener) sim->invariants.listener->rolled_back(sim->invariants.context);
}

static void see_change(void *context, const struct change *change) {
    struct machine *machine = context;
    const struct role *role = &machine->node->role;
    const struct end *source = machine->keyspace.polling;
    bool is_told = role->replica && source && source->peer->site != CLIENT_SITE;
    bool is_emptied =
        !role->replica && change->kind == CHANGE_FLUSHALL &&
        (mandate_shard(&role->mandate)->starts_empty || machine_shard(machine) != machine->watch.shard);
    if (!role->primary && !is_told && !is_emptied)
        sim_violate(machine->sim, "only-primary", "m%zu changed '%.*s' on its own", machine->index,
                    (int)change->key.name.length, change->key.name.data);
    if (role->primary) note_loss(machine, change);
    machine->keyspace.idle_turns = 0;
    machine->watch.observe(machine->watch.observer, change);
}

void invariants_see_start(struct machine *machine, const struct provenance *inherited) {
    struct keyspace_options *options = &machine->node->copy.keyspace.options;
    struct watch *watch = &machine->watch;
    *watch = (struct watch){options->observe, options->observer, machine_shard(machine),
                            .longest_lead = watch->longest_lead, .removed_node = watch->removed_node};
    options->observe = see_change;
    options->observer = machine;
    if (!inherited) return;
    memo_first(&machine->sim->invariants.forebears, machine->cluster->endpoint.self.incarnation,
               inherited->writer.incarnation);
    /* The wall clock, which measures the downtime, counts whole milliseconds. */
    watch->lead.most = inherited->clock_lead + MILLISECOND;
    watch->lag = inherited->clock_lag + MILLISECOND;
}

/* A removal is known by its node, and a recovery by its incarnation and the epoch that it is to end. */
static void note_order(struct machine *machine) {
    const struct order *order = &machine->node->orders.standing;
    struct memo *orders = &machine->sim->invariants.orders;
    if (order->kind == ORDER_REMOVE) memo_first(orders, order->node, true);
    const struct topology *topology = &machine->node->role.mandate.topology;
    for (size_t i = 0; order->kind == ORDER_REMOVE_SHARD && i < topology->member_count; i++)
        if (topology->members[i].shard == order->shard) memo_first(orders, topology->members[i].id, true);
    if (order->kind == ORDER_RECOVER_COPY)
        memo_first(orders, machine->node->role.mandate.self.incarnation + 2 * order->epoch, true);
}

static void check_members(struct sim *sim, const struct topology *next) {
    const struct topology *last = &sim->invariants.latest;
    for (const struct member *member = last->members; member < last->members + last->member_count; member++)
        if (next->cluster == last->cluster && !topology_member(next, member->id) &&
            !topology_member_at(next, member->address.host, member->address.port) &&
            !memo_has(&sim->invariants.orders, member->id))
            sim_violate(sim, "membership", "%s was removed unasked", member->address.host);
    if (topology_voter_count(next) != MIN(next->member_count, VOTERS_MAX))
        sim_violate(sim, "membership", "%zu of %zu members vote", topology_voter_count(next),
                    next->member_count);

    for (EACH_MEMBER(machine, sim)) {
        struct watch *watch = &machine->watch;
        const struct state *stored = drive_read(&machine->drive);
        if (next->cluster != last->cluster) watch->removed_node = 0; /* The survivor may not have heard. */
        uint64_t running = machine->cluster ? machine->cluster->endpoint.self.node : 0;
        if (next->cluster != last->cluster && topology_member(last, running) &&
            !topology_member(next, running))
            sim_violate(sim, "membership", "a recovery dropped m%zu, which was not stopped", machine->index);
        if (topology_member(next, watch->removed_node))
            sim_violate(sim, "membership", "m%zu was removed, and is back", machine->index);
        if (stored && stored->was_member && !topology_member(next, stored->node))
            watch->removed_node = stored->node;
    }
}

static void check_empty_start(struct sim *sim, uint16_t shard) {
    for (EACH_MEMBER(machine, sim)) {
        /* The empty start may have been offered while there was no copy, and an offer cannot be withdrawn. */
        if (machine->stop_files.revived_in == sim->invariants.latest.version) continue;
        bool is_protected = sim_counts_on(sim, machine) ||
                            (sim->config.on_total_loss == ON_TOTAL_LOSS_WAIT && sim_lists(sim, machine));
        if (is_protected && machine_holds_a_copy(machine) && sim_shard_of(sim, machine) == shard &&
            machine_shard(machine) == shard)
            sim_violate(sim, "empty-start", "shard %u starts empty, though m%zu holds a copy", shard,
                        machine->index);
    }
}

static void check_epoch(struct sim *sim, const struct topology *next, uint16_t shard) {
    struct invariants *invariants = &sim->invariants;
    const struct shard *last = &invariants->latest.shards[shard];
    struct identity primary = next->shards[shard].primary;
    const struct machine *successor = sim_machine_of(sim, primary);
    bool was_in_sync = successor ? sim_counts_on(sim, successor) : sim_is_in_sync(sim, last, primary);
    bool was_ordered = next->cluster != invariants->latest.cluster ||
                       memo_has(&invariants->orders, primary.incarnation + 2 * last->epoch);
    invariants->failovers++;
    if (next->shards[shard].starts_empty) invariants->shards[shard].empty_epoch = next->shards[shard].epoch;
    if (was_ordered && !was_in_sync) {
        struct shard_watch *watch = &invariants->shards[shard];
        if (!watch->lossy_epoch) watch->lossy_epoch = next->shards[shard].epoch;
    } else if (next->shards[shard].starts_empty) {
        check_empty_start(sim, shard);
    }
}

static void trace_shard(struct sim *sim, const struct topology *topology, uint16_t index) {
    const struct shard *shard = &topology->shards[index];
    struct buffer text = {.memory = &sim->memory};
    buffer_printf(&text, "epoch %" PRIu64 ", primary %s, in sync:", shard->epoch,
                  topology_name(topology, shard->primary.node).text);
    for (size_t i = 0; i < shard->replica_count; i++)
        buffer_printf(&text, " %s", topology_name(topology, shard->replicas[i].node).text);
    buffer_printf(&text, "; members:");
    for (const struct member *member = topology->members; member < topology->members + topology->member_count;
         member++)
        if (member->shard == index)
            buffer_printf(&text, " %s%s", member->address.host, member->voter ? "*" : "");
    if (shard->move.id)
        buffer_printf(&text, "; moving %u-%u to %u", shard->move.slots.first, shard->move.slots.last,
                      shard->move.target);
    sim_trace(sim, "    shard %u: %.*s", index, (int)text.length, text.data);
    buffer_release(&text);
}

static void check_shards(struct sim *sim, const struct topology *next) {
    const struct topology *last = &sim->invariants.latest;
    for (uint16_t i = 0; i < (uint16_t)next->shard_count; i++) {
        bool was_live = topology_has_shard(last, i), is_live = topology_has_shard(next, i);
        if (is_live) trace_shard(sim, next, i);
        if (was_live && is_live && next->shards[i].epoch > last->shards[i].epoch) check_epoch(sim, next, i);
        /* A recovery knows the other shards only as the survivors last heard of them, which may be stale. */
        bool is_recovered = last->cluster && next->cluster != last->cluster;
        if (is_recovered && is_live && next->shards[i].epoch < topology_next_epoch(last))
            sim->invariants.shards[i] = (struct shard_watch){.lossy_epoch = next->shards[i].epoch};
        if (was_live && !is_live) {
            sim->invariants.last_loss_at = sim_now(sim);
            sim->invariants.shards[i].removed_epoch = last->shards[i].epoch;
            sim->is_reshaped = true;
        }
    }
}

void invariants_see_topology(struct machine *machine) {
    struct sim *sim = machine->sim;
    struct invariants *invariants = &sim->invariants;
    const struct topology *topology = &machine->cluster->mandate.topology;
    if (!is_watched(machine)) return;

    struct buffer bytes = {.memory = &sim->memory};
    struct state state;
    state_clear(&state, 0);
    topology_copy(&state.topology, topology);
    state_encode(&state, &bytes);
    uint64_t value = XXH3_64bits(bytes.data, bytes.length);
    buffer_release(&bytes);
    if (memo_first(&invariants->topologies, 2 * topology->version, value) != value)
        sim_violate(sim, "topology", "m%zu has another version %" PRIu64, machine->index, topology->version);

    if (topology->version <= invariants->latest.version) return;
    sim_trace(sim, "version %" PRIu64 " is chosen", topology->version);
    check_members(sim, topology);
    check_shards(sim, topology);
    ownership_see_choice(sim, topology);
    topology_copy(&invariants->latest, topology);
    for (EACH_MEMBER(member, sim)) ownership_check(member);
    for (EACH_MEMBER(member, sim))
        if (member->vote_only && sim_counts_on(sim, member))
            sim_violate(sim, "membership", "m%zu only votes, and is counted on for data", member->index);
}

void lead_update(struct lead *lead, const struct machine *machine, uint64_t subject) {
    int64_t now = sim_now(machine->sim), dialled_at = machine->keyspace.dialled_at;
    if (lead->subject != subject) *lead = (struct lead){subject, dialled_at, now - dialled_at};
    /* If every later exchange is slower, the first one's bound stands, and ages by the drift allowed. */
    lead->most = lead->round_trip + (now - lead->began_at) * 2 / 1000;
}

void invariants_see_poll(struct machine *machine) {
    const struct replica *replica = machine->node->role.replica;
    struct watch *watch = &machine->watch;
    ownership_see_poll(machine);
    if (!replica || !replica->has_clock) return;
    lead_update(&watch->lead, machine, replica->epoch);
    watch->lag = 0;
    watch->longest_lead = MAX(watch->longest_lead, watch->lead.most);
}

void invariants_see_promotion(struct machine *machine) {
    struct sim *sim = machine->sim;
    struct invariants *invariants = &sim->invariants;
    if (!is_watched(machine)) return;
    /* Judged by a reading of our own, which a node that skips the sweep may not have taken. */
    node_read_clocks(machine->node);
    struct census census = census_take(machine);
    /* A recovery may promote a primary again in the midst of a move. What died in transit goes next. */
    const struct slot_map *map = machine->node->copy.keyspace.slots;
    if (census.dead > 0 && census.keys <= SWEPT_AT_ONCE && !(map && map->needs_review))
        sim_violate(sim, "sweep", "m%zu was promoted, and keeps %zu dead keys", machine->index, census.dead);

    struct shard_watch *shard = shard_watch_of(machine);
    if (machine_reign(machine) < shard->promoted_epoch) return;
    /* A node that was stopped before it could start empty leaves that to its heir. */
    bool starts_empty =
        mandate_shard(&machine->node->role.mandate)->starts_empty ||
        (shard->promoted_epoch < shard->empty_epoch && shard->empty_epoch < machine_reign(machine));
    shard->promoted_epoch = machine_reign(machine);
    invariants->clock_lags += machine->watch.lag;
    invariants->clock_leaps += machine->watch.lead.most;
    if (sim->config.write_ack == WRITE_ACK_ASYNC) note_rollback(sim);
    /* The primary that a recovery replaces may serve for a while yet, so that loss is told of later. */
    if (!starts_empty || shard->lossy_epoch) return;
    invariants->last_loss_at = sim_now(sim);
    if (invariants->listener) invariants->listener->started_empty(invariants->context, machine);
}

/* The primary chooses the offsets, since it comes to each first. */
static bool is_sampled(const struct machine *machine, uint64_t point) {
    struct shard_watch *shard = shard_watch_of(machine);
    if (!machine_reign(machine)) return memo_has(&machine->sim->invariants.digests, point);
    bool is_wanted = shard->wants_digest;
    shard->wants_digest = false;
    return is_wanted || machine->node->copy.keyspace.heap.used <= SMALL_KEYSPACE ||
           (point >> 32) % DIGEST_SAMPLING == 0;
}

static void check_digest(struct machine *machine) {
    const struct copy *copy = &machine->node->copy;
    struct watch *watch = &machine->watch;
    if (copy->history == watch->history && copy->backlog.end == watch->offset) return;
    shard_watch_of(machine)->wants_digest |= copy->history != watch->history;
    watch->history = copy->history;
    watch->offset = copy->backlog.end;
    uint64_t point = XXH3_64bits_withSeed(&watch->offset, sizeof watch->offset, watch->history);
    if (copy->history == HISTORY_PARTIAL || !is_sampled(machine, point)) return;

    uint64_t digest = census_take(machine).digest;
    if (memo_first(&machine->sim->invariants.digests, point, digest) != digest)
        sim_violate(machine->sim, "digest", "m%zu has other data at offset %" PRIu64 " of epoch %" PRIu64,
                    machine->index, watch->offset, watch->history);
}

/* Both would serve. */
static void check_beside_primary(struct machine *primary, struct machine *other) {
    struct sim *sim = primary->sim;
    if (machine_reign(other))
        sim_violate(sim, "one-primary", "m%zu and m%zu both serve as primary", primary->index, other->index);
    if (sim->config.replica_serve_stale_data) return;
    const struct copy *copy = &other->node->copy;
    const struct primary *state = primary->node->role.primary;
    if (copy->history != machine_reign(primary) ||
        (!state->async && copy->backlog.end < state->ledger.confirmed))
        sim_violate(sim, "replica-lease", "m%zu serves reads without all that m%zu has confirmed",
                    other->index, primary->index);
}

/* It has no slots, so it does no harm by going on until it hears. */
static bool is_of_removed_shard(const struct machine *machine) {
    return mandate_shard(&machine->node->role.mandate)->epoch <= shard_watch_of(machine)->removed_epoch;
}

/* A machine begins to serve only in a turn of its own, so the other pairs are as they were. */
static void check_serving(struct machine *machine) {
    struct sim *sim = machine->sim;
    struct shard_watch *shard = shard_watch_of(machine);
    if (machine_reign(machine)) {
        if (machine_reign(machine) < shard->served_epoch)
            sim_violate(sim, "one-primary", "m%zu serves after a later primary has", machine->index);
        shard->served_epoch = machine_reign(machine);
        sim->invariants.has_served = true;
    }
    for (EACH_MEMBER(other, sim)) {
        if (other == machine || !other->node || other->watch.shard != machine->watch.shard ||
            is_of_removed_shard(other))
            continue;
        struct machine *primary = machine_reign(machine) ? machine : other;
        if (machine_reign(primary) && machine_would_serve(other))
            check_beside_primary(primary, primary == machine ? other : machine);
    }
}

void invariants_see_step(struct machine *machine) {
    if (!is_watched(machine)) return;
    machine->watch.shard = machine_shard(machine);
    note_order(machine);
    check_digest(machine);
    if (!machine_would_serve(machine)) return;
    struct shard_watch *shard = shard_watch_of(machine);
    if (shard->lossy_epoch && machine->node->copy.history >= shard->lossy_epoch) {
        sim_trace(machine->sim, "m%zu serves the copy that the operator chose", machine->index);
        shard->lossy_epoch = 0;
        note_rollback(machine->sim);
    }
    if (!is_of_removed_shard(machine)) check_serving(machine);
    ownership_check(machine);
}
