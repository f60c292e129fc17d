#include "tests/sim/invariants.h"

#include "keyspace/digest.h"

#include "cluster/state.h"
#include "tests/sim/sim.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    SMALL_KEYSPACE = 64, /* A larger one is digested at only some offsets. */
    DIGEST_SAMPLING = 32,
    SWEPT_AT_ONCE = 20000, /* More dead keys than this may be left to later slices. */
};

struct census_walk {
    struct census census;
    struct shard_time now;
    uint16_t database;
};

static void count_entry(void *context, struct entry *entry) {
    struct census_walk *walk = context;
    struct slice key = entry_key(entry);
    uint64_t value = digest_of_value(entry);
    uint64_t seed = XXH3_64bits_withSeed(key.data, key.length, (uint64_t)entry_deadline(entry).ms);
    walk->census.digest += XXH3_64bits_withSeed(&value, sizeof value, seed + walk->database);
    walk->census.keys++;
    walk->census.dead += entry_is_dead(entry, walk->now);
}

struct census census_take(const struct machine *machine) {
    const struct keyspace *keyspace = &machine->node->copy.keyspace;
    struct census_walk walk = {.now = keyspace->now};
    for (; walk.database < keyspace->options.database_count; walk.database++) {
        uint64_t cursor = 0;
        do {
            cursor = table_scan(&keyspace->databases[walk.database].table, cursor, SEGMENT_BUCKETS,
                                count_entry, &walk);
        } while (cursor != 0);
    }
    return walk.census;
}

static bool is_watched(const struct machine *machine) {
    return machine->index < machine->sim->size;
}

static struct watch *watch_of(const struct machine *machine) {
    return &machine->sim->invariants.watches[machine->index];
}

static void see_change(void *context, const struct change *change) {
    struct machine *machine = context;
    const struct role *role = &machine->node->role;
    const struct end *source = machine->keyspace.polling;
    bool is_told = role->replica && source && source->peer->site != CLIENT_SITE;
    bool is_emptied =
        !role->replica && change->kind == CHANGE_FLUSHALL && mandate_shard(&role->mandate)->starts_empty;
    if (!role->primary && !is_told && !is_emptied)
        sim_violate(machine->sim, "only-primary", "m%zu changed '%.*s' on its own", machine->index,
                    (int)change->key.name.length, change->key.name.data);
    const struct invariants *invariants = &machine->sim->invariants;
    if (role->primary && change->cause == CAUSE_EVICTED && invariants->listener)
        invariants->evicted(invariants->listener, change->key.name);
    machine->keyspace.idle_turns = 0;
    watch_of(machine)->observe(watch_of(machine)->observer, change);
}

void invariants_see_start(struct machine *machine) {
    struct keyspace_options *options = &machine->node->copy.keyspace.options;
    struct watch *watch = watch_of(machine);
    *watch = (struct watch){options->observe, options->observer, .longest_lead = watch->longest_lead,
                            .removed_node = watch->removed_node};
    options->observe = see_change;
    options->observer = machine;
}

/* A removal is known by its node, and a recovery by its incarnation and the epoch that it is to end. */
static void note_order(struct machine *machine) {
    const struct order *order = &machine->node->orders.standing;
    struct memo *orders = &machine->sim->invariants.orders;
    if (order->kind == ORDER_REMOVE) memo_first(orders, order->node, true);
    if (order->kind == ORDER_RECOVER_COPY)
        memo_first(orders, machine->node->role.mandate.self.incarnation + 2 * order->epoch, true);
}

static void check_members(struct sim *sim, const struct topology *next) {
    const struct topology *last = &sim->invariants.latest;
    for (const struct member *member = last->members; member < last->members + last->member_count; member++)
        if (next->cluster == last->cluster && !topology_member(next, member->id) &&
            !topology_member_at(next, member->address.host, member->address.port) &&
            !memo_first(&sim->invariants.orders, member->id, false))
            sim_violate(sim, "membership", "%s was removed unasked", member->address.host);
    if (topology_voter_count(next) != MIN(next->member_count, VOTERS_MAX))
        sim_violate(sim, "membership", "%zu of %zu members vote", topology_voter_count(next),
                    next->member_count);

    for (EACH_MEMBER(machine, sim)) {
        struct watch *watch = watch_of(machine);
        struct state state;
        if (next->cluster != last->cluster) watch->removed_node = 0; /* The survivor may not have heard. */
        uint64_t running = machine->cluster ? machine->cluster->endpoint.self.node : 0;
        if (next->cluster != last->cluster && topology_member(last, running) &&
            !topology_member(next, running))
            sim_violate(sim, "membership", "a recovery dropped m%zu, which was not stopped", machine->index);
        if (topology_member(next, watch->removed_node))
            sim_violate(sim, "membership", "m%zu was removed, and is back", machine->index);
        if (drive_read(&machine->drive, &state) && state.was_member && !topology_member(next, state.node))
            watch->removed_node = state.node;
    }
}

static void check_empty_start(struct sim *sim) {
    for (EACH_MEMBER(machine, sim)) {
        bool is_protected = sim_counts_on(sim, machine) ||
                            (sim->config.on_total_loss == ON_TOTAL_LOSS_WAIT && sim_lists(sim, machine));
        if (is_protected && machine_holds_a_copy(machine))
            sim_violate(sim, "empty-start", "the shard starts empty, though m%zu holds a copy",
                        machine->index);
    }
}

static void check_epoch(struct sim *sim, const struct topology *next) {
    struct invariants *invariants = &sim->invariants;
    const struct shard *last = &invariants->latest.shards[0];
    struct identity primary = next->shards[0].primary;
    bool was_in_sync = identity_equal(primary, last->primary) || shard_has_replica(last, primary);
    bool was_ordered =
        last->epoch > 0 && (next->cluster != invariants->latest.cluster ||
                            memo_first(&invariants->orders, primary.incarnation + 2 * last->epoch, false));
    invariants->epochs++;
    if (was_ordered && !was_in_sync) {
        if (!invariants->lossy_epoch) invariants->lossy_epoch = next->shards[0].epoch;
    } else if (next->shards[0].starts_empty) {
        check_empty_start(sim);
    }
}

static void trace_topology(struct sim *sim, const struct topology *topology) {
    const struct shard *shard = &topology->shards[0];
    struct buffer names = {.memory = &sim->memory};
    buffer_printf(&names, "%s, in sync:", topology_name(topology, shard->primary.node).text);
    for (size_t i = 0; i < shard->replica_count; i++)
        buffer_printf(&names, " %s", topology_name(topology, shard->replicas[i].node).text);
    buffer_printf(&names, "; members:");
    for (size_t i = 0; i < topology->member_count; i++)
        buffer_printf(&names, " %s", topology->members[i].address.host);
    sim_trace(sim, "version %" PRIu64 " is chosen: epoch %" PRIu64 ", primary %.*s", topology->version,
              shard->epoch, (int)names.length, names.data);
    buffer_release(&names);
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
    trace_topology(sim, topology);
    check_members(sim, topology);
    if (topology->shards[0].epoch > invariants->latest.shards[0].epoch) check_epoch(sim, topology);
    topology_copy(&invariants->latest, topology);
    for (EACH_MEMBER(member, sim))
        if (member->vote_only && sim_counts_on(sim, member))
            sim_violate(sim, "membership", "m%zu only votes, and is counted on for data", member->index);
}

void invariants_see_poll(struct machine *machine) {
    const struct replica *replica = machine->node->role.replica;
    struct watch *watch = watch_of(machine);
    if (!replica || !replica->has_clock) return;
    int64_t now = sim_now(machine->sim);
    if (watch->clock_epoch != replica->epoch) {
        watch->clock_epoch = replica->epoch;
        watch->followed_at = machine->keyspace.dialled_at;
        watch->round_trip = now - watch->followed_at;
    }
    /* If every later exchange is slower, the first one's bound stands, and ages by its allowance for drift.
     */
    watch->lead = watch->round_trip + (now - watch->followed_at) * 2 / 1000;
    watch->longest_lead = MAX(watch->longest_lead, watch->lead);
}

void invariants_see_promotion(struct machine *machine) {
    struct invariants *invariants = &machine->sim->invariants;
    if (!is_watched(machine)) return;
    /* Judged by a reading of our own, which a node that skips the sweep may not have taken. */
    node_read_clocks(machine->node);
    struct census census = census_take(machine);
    if (census.dead > 0 && census.keys <= SWEPT_AT_ONCE)
        sim_violate(machine->sim, "sweep", "m%zu was promoted, and keeps %zu dead keys", machine->index,
                    census.dead);

    if (machine_reign(machine) < invariants->promoted_epoch) return;
    invariants->promoted_epoch = machine_reign(machine);
    invariants->clock_leaps += watch_of(machine)->lead;
    /* The primary that a recovery replaces may serve for a while yet, so that loss is told of later. */
    bool starts_empty = mandate_shard(&machine->node->role.mandate)->starts_empty && !invariants->lossy_epoch;
    if (invariants->listener) invariants->promoted(invariants->listener, starts_empty);
}

static void check_digest(struct machine *machine) {
    const struct copy *copy = &machine->node->copy;
    struct watch *watch = watch_of(machine);
    bool is_new_history = copy->history != watch->history;
    if (!is_new_history && copy->backlog.end == watch->offset) return;
    watch->history = copy->history;
    watch->offset = copy->backlog.end;
    uint64_t point = XXH3_64bits_withSeed(&watch->offset, sizeof watch->offset, watch->history);
    bool is_sampled = is_new_history || keyspace_count(&copy->keyspace) <= SMALL_KEYSPACE ||
                      (point >> 32) % DIGEST_SAMPLING == 0;
    if (copy->history == HISTORY_PARTIAL || !is_sampled) return;

    uint64_t digest = census_take(machine).digest;
    if (memo_first(&machine->sim->invariants.digests, point, digest) != digest)
        sim_violate(machine->sim, "digest", "m%zu has other data at offset %" PRIu64 " of epoch %" PRIu64,
                    machine->index, watch->offset, watch->history);
}

static void check_beside_primary(struct machine *primary, struct machine *other) {
    struct sim *sim = primary->sim;
    if (other == primary || !machine_would_serve(other)) return;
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

static void check_serving(struct machine *primary) {
    struct sim *sim = primary->sim;
    if (!machine_reign(primary) || !machine_would_serve(primary)) return;
    if (machine_reign(primary) < sim->invariants.served_epoch)
        sim_violate(sim, "one-primary", "m%zu serves after a later primary has", primary->index);
    sim->invariants.served_epoch = machine_reign(primary);
    for (EACH_MEMBER(other, sim)) check_beside_primary(primary, other);
}

static void note_rollback(struct machine *machine) {
    struct invariants *invariants = &machine->sim->invariants;
    if (!invariants->lossy_epoch || machine->node->copy.history < invariants->lossy_epoch ||
        !machine_would_serve(machine))
        return;
    sim_trace(machine->sim, "m%zu serves the copy that the operator chose", machine->index);
    invariants->lossy_epoch = 0;
    if (invariants->listener) invariants->rolled_back(invariants->listener);
}

void invariants_see_step(struct machine *machine) {
    if (!is_watched(machine)) return;
    note_order(machine);
    note_rollback(machine);
    check_digest(machine);
    for (EACH_MEMBER(member, machine->sim)) check_serving(member);
}
