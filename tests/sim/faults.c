#include "tests/sim/faults.h"

#include "tests/sim/sim.h"

#include <inttypes.h>
#include <stdio.h>

/* What a fault may use. It may also do nothing, if it does not apply. */
struct strike {
    struct faults *faults;
    struct sim *sim;
    struct machine *victim, *other; /* Two members. The victim is often the primary. */
    int64_t duration;
};

/* Losing the last copy excuses everything that went before, so it is rare. */
static bool may_stop(const struct strike *strike) {
    struct sim *sim = strike->sim;
    size_t other_copies = 0;
    for (EACH_MEMBER(machine, sim))
        other_copies += machine != strike->victim && sim_counts_on(sim, machine) &&
                        sim_shard_of(sim, machine) == sim_shard_of(sim, strike->victim);
    return other_copies > 0 || !sim_counts_on(sim, strike->victim) || sim_one_in(sim, 8);
}

static void crash(const struct strike *strike) {
    if (may_stop(strike))
        machine_crash(strike->victim, sim_one_in(strike->sim, 2) ? CRASH_POWER : CRASH_PROCESS,
                      strike->duration);
}

static void delay_mailbox(const struct strike *strike) {
    strike->victim->mailbox_slow_until = sim_now(strike->sim) + strike->duration;
}

static void choose_stop_fate(struct machine *machine) {
    struct sim *sim = machine->sim;
    if (sim->config.stop_file && sim_one_in(sim, 6))
        machine->stop_files.fate = sim_one_in(sim, 2) ? STOP_KILLED : STOP_DAMAGED;
}

static void terminate(const struct strike *strike) {
    if (!strike->victim->node || !may_stop(strike)) return;
    /* Nobody waits for a primary that leaves, so a successor may serve before its keyspace loop knows. */
    if (sim_one_in(strike->sim, 3)) delay_mailbox(strike);
    choose_stop_fate(strike->victim);
    orders_stop(strike->victim->node);
    loop_wake(&strike->victim->keyspace);
}

/* The victim's shard or the whole cluster, together or one by one. */
static void terminate_many(const struct strike *strike) {
    struct sim *sim = strike->sim;
    bool is_everyone = sim_one_in(sim, 2);
    int64_t spread =
        sim_one_in(sim, 2) ? sim->network.latency : sim->failure_timeout >> sim_between(sim, 0, 4);
    for (EACH_MEMBER(machine, sim)) {
        if (!is_everyone && sim_shard_of(sim, machine) != sim_shard_of(sim, strike->victim)) continue;
        choose_stop_fate(machine);
        machine_terminate(machine, sim_between(sim, 0, spread), sim_between(sim, 1, strike->duration));
    }
}

static void restore_stop_file(const struct strike *strike) {
    if (strike->victim->stop_files.backup.bytes.length == 0) return;
    crash(strike);
    if (!strike->victim->node) stop_files_restore(strike->victim);
}

static void switch_over(const struct strike *strike) {
    struct machine *asked = strike->victim;
    if (!asked->node) return;
    node_read_clocks(asked->node);
    const char *refusal =
        orders_switch_over(asked->node, machine_reign(asked) ? 0 : asked->node->role.mandate.self.node, 0);
    if (refusal) sim_trace(strike->sim, "m%zu refuses: %s", asked->index, refusal);
    loop_wake(&asked->keyspace);
}

/* The latest topology that would outlast the loss of the victim's directory and of everyone's memory. */
static const struct topology *durable_topology(const struct strike *strike) {
    const struct topology *latest = NULL;
    for (EACH_MEMBER(machine, strike->sim)) {
        const struct state *state = drive_read(&machine->drive);
        if (machine != strike->victim && state && state->topology.version > (latest ? latest->version : 0))
            latest = &state->topology;
    }
    return latest;
}

static const struct member *stored_member(const struct machine *machine, const struct topology *topology) {
    const struct state *state = drive_read(&machine->drive);
    const struct member *member = state ? topology_member(topology, state->node) : NULL;
    return member && address_compare(&member->address, &machine->address) == 0 ? member : NULL;
}

/* Without a member that may hold data, not even an operator could recover the cluster. */
static bool leaves_a_survivor(const struct strike *strike) {
    for (EACH_MEMBER(machine, strike->sim))
        if (machine != strike->victim && machine != strike->faults->admin.leaver && !machine->vote_only &&
            stored_member(machine, &strike->sim->invariants.latest))
            return true;
    return false;
}

static bool can_spare_directory(const struct strike *strike) {
    struct sim *sim = strike->sim;
    const struct topology *topology = durable_topology(strike);
    if (sim->is_reshaped && !leaves_a_survivor(strike)) return false;
    if (!topology) return sim->size > 2 && strike->faults->lost_directories == 0;
    if (topology->cluster != sim->invariants.latest.cluster)
        return false; /* The victim alone was recovered. */
    size_t others = 0;
    for (EACH_MEMBER(machine, sim)) {
        const struct member *member = stored_member(machine, topology);
        others += machine != strike->victim && member && member->voter;
    }
    return others > topology_voter_count(topology) / 2 && stored_member(strike->victim, topology);
}

static void lose_directory(const struct strike *strike) {
    crash(strike);
    if (strike->victim->node || strike->faults->admin.survivor || !can_spare_directory(strike)) return;
    machine_lose_directory(strike->victim);
    strike->faults->lost_directories++;
}

/* A node with both a new address and a new id would be a stranger, so only a known one moves. */
static void move(const struct strike *strike) {
    struct machine *victim = strike->victim;
    crash(strike);
    const struct topology *topology = durable_topology(strike);
    if (victim->node || strike->faults->admin.survivor || !topology || !stored_member(victim, topology))
        return;
    snprintf(victim->address.host, sizeof victim->address.host, "m%zu-%zu", victim->index,
             strike->faults->injected);
}

static void freeze(const struct strike *strike) {
    machine_freeze(strike->victim, strike->duration);
}

static void freeze_keyspace_loop(const struct strike *strike) {
    loop_freeze(&strike->victim->keyspace, strike->duration);
}

static void isolate(const struct strike *strike) {
    network_isolate(strike->sim, strike->victim->index, strike->duration);
}

static void cut_pair(const struct strike *strike) {
    network_separate(strike->sim, strike->victim->index, strike->other->index, strike->duration);
}

static void cut_one_way(const struct strike *strike) {
    size_t victim = strike->victim->index;
    bool outward = sim_one_in(strike->sim, 2);
    for (size_t i = 0; i < strike->sim->size; i++)
        if (i == strike->other->index || (i != victim && sim_one_in(strike->sim, 2)))
            network_cut(strike->sim, outward ? victim : i, outward ? i : victim, strike->duration);
}

static void split(const struct strike *strike) {
    uint64_t side = random_next(&strike->sim->random);
    for (size_t from = 0; from < strike->sim->size; from++)
        for (size_t to = 0; to < strike->sim->size; to++)
            if ((side >> from ^ side >> to) & 1) network_cut(strike->sim, from, to, strike->duration);
}

static void slow_path(const struct strike *strike) {
    struct sim *sim = strike->sim;
    size_t ends[] = {strike->victim->index, strike->other->index}, from = sim_one_in(sim, 2);
    int64_t delay = sim_between(sim, 0, sim->failure_timeout * 3 / 2 >> sim_between(sim, 0, 3));
    int64_t bytes_per_second = sim_one_in(sim, 2) ? sim_between(sim, 1 << 20, 1 << 24) : 0;
    network_slow(sim, ends[from], ends[1 - from], delay, bytes_per_second, 2 * strike->duration);
}

static bool picks(const struct strike *strike, const struct connection *connection) {
    size_t victim = strike->victim->index;
    return (connection->dialler.site == victim || connection->listener.site == victim) &&
           sim_one_in(strike->sim, 3);
}

static void sever_connections(const struct strike *strike) {
    LIST_EACH(sibling, &strike->sim->network.connections) {
        struct connection *connection = CONTAINER_OF(sibling, struct connection, sibling);
        if (picks(strike, connection)) network_sever(connection);
    }
}

static void stall_connections(const struct strike *strike) {
    LIST_EACH(sibling, &strike->sim->network.connections) {
        struct connection *connection = CONTAINER_OF(sibling, struct connection, sibling);
        struct end *end = sim_one_in(strike->sim, 2) ? &connection->dialler : &connection->listener;
        if (picks(strike, connection)) end->stalled_until = sim_now(strike->sim) + strike->duration;
    }
}

static void fail_saves(const struct strike *strike) {
    strike->victim->drive.failing_until = sim_now(strike->sim) + 2 * strike->duration;
}

static void slow_saves(const struct strike *strike) {
    strike->victim->drive.slow_until = sim_now(strike->sim) + 2 * strike->duration;
}

/* A step between the writing of a stop file and its reading would pass for downtime, and shift the TTLs. */
static void step_wall_clock(const struct strike *strike) {
    struct stop_files *files = &strike->victim->stop_files;
    if (files->current.bytes.length > 0) return;
    files->backup.bytes.length = 0;
    const int64_t year_ms = (int64_t)365 * 24 * 3600 * 1000;
    int64_t step = sim_between(strike->sim, -year_ms, year_ms);
    strike->victim->wall_origin_ms += step / ((int64_t)1 << sim_between(strike->sim, 0, 30));
}

static void add_member(const struct strike *strike) {
    admin_add(&strike->faults->admin);
}

static void remove_member(const struct strike *strike) {
    admin_remove(&strike->faults->admin, machine_reign(strike->victim) ? strike->other : strike->victim);
}

static void readmit(const struct strike *strike) {
    for (EACH_MEMBER(machine, strike->sim))
        if (sim_one_in(strike->sim, 2)) admin_readmit(&strike->faults->admin, machine);
}

static void lose_majority(const struct strike *strike) {
    struct sim *sim = strike->sim;
    if (!sim_one_in(sim, 3)) return; /* It leaves little of the cluster for other faults. */
    for (EACH_MEMBER(machine, sim))
        if (machine != strike->other && !sim_one_in(sim, 3))
            machine_crash(machine, CRASH_POWER, strike->duration);
    admin_call(&strike->faults->admin, ORDER_RECOVER_MAJORITY, strike->duration);
}

static void lose_copies(const struct strike *strike) {
    struct sim *sim = strike->sim;
    uint16_t shard = sim_any_shard(sim);
    struct machine *primary = sim_primary_of(sim, shard);
    bool has_stale_copy = false;
    for (EACH_MEMBER(machine, sim))
        has_stale_copy |= machine_holds_a_copy(machine) && !sim_counts_on(sim, machine) &&
                          sim_shard_of(sim, machine) == shard;
    if (primary && sim->invariants.latest.shards[shard].replica_count == 0) {
        struct strike at_primary = *strike;
        at_primary.victim = primary;
        (sim_one_in(sim, 2) ? freeze : isolate)(&at_primary);
    } else if (has_stale_copy) {
        for (EACH_MEMBER(machine, sim))
            if (sim_counts_on(sim, machine) && sim_shard_of(sim, machine) == shard)
                machine_crash(machine, CRASH_PROCESS, strike->duration / 4);
    }
    admin_call(&strike->faults->admin, ORDER_RECOVER_COPY, 4 * sim->failure_timeout);
}

static const struct fault {
    const char *name;
    void (*inject)(const struct strike *strike);
    unsigned weight;
    bool needs_stop_files;
} kinds[] = {
    {"crash", crash, 4},
    {"terminate", terminate, 2},
    {"switch over", switch_over, 3},
    {"lose the directory", lose_directory, 2},
    {"move to a new address", move, 1},
    {"freeze", freeze, 2},
    {"freeze the keyspace loop", freeze_keyspace_loop, 2},
    {"delay the mailbox", delay_mailbox, 1},
    {"isolate", isolate, 2},
    {"cut a pair", cut_pair, 2},
    {"cut one way", cut_one_way, 2},
    {"split", split, 1},
    {"slow a path", slow_path, 3},
    {"sever connections", sever_connections, 2},
    {"stall connections", stall_connections, 3},
    {"fail saves", fail_saves, 1},
    {"slow saves", slow_saves, 1},
    {"step the wall clock", step_wall_clock, 1},
    {"add a member", add_member, 2},
    {"remove a member", remove_member, 2},
    {"readmit removed members", readmit, 2},
    {"lose the majority, and recover", lose_majority, 2},
    {"lose the in-sync copies, and recover", lose_copies, 2},
    {"terminate a shard or the cluster", terminate_many, 4, true},
    {"restore an earlier stop file", restore_stop_file, 3, true},
};

static const struct fault *choose_kind(const struct faults *faults) {
    const struct fault *chosen = kinds;
    int64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].needs_stop_files ? !faults->sim->config.stop_file : !(faults->enabled >> i & 1))
            continue;
        total += kinds[i].weight;
        if (sim_between(faults->sim, 1, total) <= kinds[i].weight) chosen = &kinds[i];
    }
    return chosen;
}

static void plan_next(struct faults *faults) {
    struct sim *sim = faults->sim;
    int64_t longest = sim_one_in(sim, 4) ? faults->mean_pause / 8 : 2 * faults->mean_pause;
    events_arm(&sim->events, &faults->next, sim_now(sim) + sim_between(sim, 0, longest));
    sim->ambush = sim_one_in(sim, 3) ? &faults->next : NULL;
}

static void on_next(struct timer *timer) {
    struct faults *faults = CONTAINER_OF(timer, struct faults, next);
    struct sim *sim = faults->sim;
    struct strike strike = {faults, sim, sim_primary_of(sim, sim_any_shard(sim))};
    if (!strike.victim || !sim_one_in(sim, 3)) strike.victim = sim_any_member(sim);
    do strike.other = sim_any_member(sim);
    while (strike.other == strike.victim);
    strike.duration =
        sim_between(sim, 1, sim_one_in(sim, 4) ? sim->failure_timeout / 4 : 4 * sim->failure_timeout);

    const struct fault *kind = choose_kind(faults);
    sim_trace(sim, "FAULT %s: m%zu (and m%zu), %" PRId64 " ms", kind->name, strike.victim->index,
              strike.other->index, strike.duration / MILLISECOND);
    faults->injected++;
    kind->inject(&strike);
    plan_next(faults);
}

void faults_start(struct faults *faults, struct sim *sim) {
    *faults = (struct faults){sim, {on_next}, .enabled = random_next(&sim->random)};
    admin_init(&faults->admin, sim);
    faults->mean_pause = sim_between(sim, sim->failure_timeout / 2, 2 * sim->failure_timeout);
    plan_next(faults);
}

void faults_heal(struct faults *faults) {
    struct sim *sim = faults->sim;
    sim_trace(sim, "HEAL");
    events_cancel(&sim->events, &faults->next);
    sim->ambush = NULL;
    faults->admin.on_call_until = 0;
    network_heal(sim);
    for (EACH_MEMBER(machine, sim)) {
        machine->mailbox_slow_until = machine->drive.slow_until = machine->drive.failing_until = 0;
        machine->downtime = 0;
        events_cancel(&sim->events, &machine->signal);
        machine_freeze(machine, 0);
        machine_start(machine);
    }
}
