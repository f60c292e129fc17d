#include "tests/sim/trial.h"

#include "tests/sim/ballast.h"
#include "tests/sim/faults.h"
#include "tests/sim/lapses.h"
#include "tests/sim/resharder.h"
#include "tests/sim/workload.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    FAULTY_TIMEOUTS = 12, /* How long the faults go on. */
    PROBES_MAX = 4,
    REMEDIES_MAX = 6,
    MOVE_TRIES_MAX = 3,
    STOP_FILE_SEEDS = 4, /* One in so many. Stopping whole shards leaves little time for other faults. */
};

#define PICK(random, choices) ((choices)[random_below(random, COUNT_OF(choices))])

/* Those who take part in a trial. */
struct cast {
    struct workload workload;
    struct ballast ballast;
    struct lapses lapses;
    struct resharder resharder;
    struct faults faults;
};

struct layout {
    size_t size, shards; /* With no shards, it is without `cluster-enabled`. */
};

static struct layout pick_layout(struct random *random) {
    static const size_t sizes[] = {2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4, 5, 6};
    static const struct layout sharded[] = {{4, 1}, {5, 1}, {4, 2}, {4, 2}, {5, 2}, {6, 2}, {6, 2}, {6, 3}};
    /* Past SHARD_MEMBERS_MAX, not every node talks to every other. */
    if (random_below(random, 150) == 0)
        return (struct layout){17 + random_below(random, 3), 3 + random_below(random, 4)};
    return random_below(random, 3) == 0 ? PICK(random, sharded) : (struct layout){PICK(random, sizes)};
}

static struct sim *create_cluster(uint64_t seed, bool verbose) {
    static const int timeouts[] = {50, 100, 300, 300, 1000, 4000};
    static const char *const backlogs[] = {"64kb", "256kb", "32mb"};
    static const char *const oddities[] = {"",
                                           "",
                                           "",
                                           "",
                                           "write-ack async",
                                           "on-total-loss empty",
                                           "min-replicas-to-write 1",
                                           "cluster-secret sesame"};
    struct random random = {seed};
    struct layout layout = pick_layout(&random);
    int timeout = PICK(&random, timeouts);
    const char *backlog = PICK(&random, backlogs), *oddity = PICK(&random, oddities);
    if (layout.shards > 0 && strstr(oddity, "min-replicas")) oddity = ""; /* A shard may be a single node. */
    bool has_stop_files = seed % STOP_FILE_SEEDS == 0;
    char settings[256];
    snprintf(settings, sizeof settings,
             "failure-timeout %d\nrepl-backlog-size %s\ncluster-enabled %s\nshards %zu\nstop-file %s\n%s\n%s",
             timeout, backlog, layout.shards > 0 ? "yes" : "no", MAX(layout.shards, 1),
             has_stop_files ? "yes" : "no", oddity, random_below(&random, 3) == 0 ? LAPSES_SETTING : "");
    struct sim *sim =
        sim_create(&(struct sim_options){seed, layout.size, .settings = settings, .verbose = verbose});
    sim_trace(sim, "%zu members, with\n%s", layout.size, settings);

    sim->network.latency = sim_between(sim, 20, sim_one_in(sim, 4) ? sim->failure_timeout / 40 : 400);
    sim->network.window = (size_t)16 << sim_between(sim, 0, 14);
    for (EACH_MEMBER(machine, sim)) {
        machine->wall_origin_ms +=
            sim_one_in(sim, 4) ? sim_between(sim, -3600000, 3600000) : sim_between(sim, -50, 50);
        machine->slice_us = sim_between(sim, 100, 2 * MILLISECOND);
        machine->drive.latency = sim_between(sim, 100, sim->failure_timeout / 20);
        events_arm(&sim->events, &machine->restart, sim_between(sim, 0, sim->failure_timeout / 4));
    }
    /* At least two for each shard hold data. */
    for (size_t i = 2 * MAX(layout.shards, 1); i < layout.size; i++)
        sim_any_member(sim)->vote_only |= sim_one_in(sim, 4);
    return sim;
}

static struct ballast_shape pick_ballast(struct sim *sim) {
    struct ballast_shape shape = {.is_busy = sim_one_in(sim, 2), .string_bytes = 20};
    if (!shape.is_busy || !sim_one_in(sim, 3)) return shape;
    if (sim_one_in(sim, 3)) {
        shape.large_elements = sim_between(sim, 300, 1500);
        return shape;
    }
    shape.strings = sim_between(sim, 200, 1500);
    shape.string_bytes = sim_between(sim, 200, 3000);
    if (sim_one_in(sim, 3)) { /* Less than the ballast needs, and more than the expiry stream does. */
        sim->config.maxmemory = sim_between(sim, 192 * KIB, 320 * KIB);
        sim->config.maxmemory_policy = EVICT_ALLKEYS_LRU;
        sim_trace(sim, "maxmemory %" PRId64, sim->config.maxmemory);
    }
    return shape;
}

/* Every in-sync copy is gone and a stale one is left: the promises let the shard wait. */
static bool shard_awaits_operator(struct sim *sim, size_t shard) {
    bool has_stale_copy = false;
    for (EACH_MEMBER(machine, sim)) {
        if (sim_shard_of(sim, machine) != shard) continue;
        if (sim_counts_on(sim, machine)) return false;
        has_stale_copy |= machine_holds_a_copy(machine) && sim_lists(sim, machine);
    }
    return has_stale_copy && sim->config.on_total_loss == ON_TOTAL_LOSS_WAIT;
}

static bool awaits_operator(struct sim *sim) {
    for (size_t i = 0; i < sim->invariants.latest.shard_count; i++)
        if (shard_awaits_operator(sim, i)) return true;
    return false;
}

/* A recovery has dropped all its members. */
static bool has_deserted_shard(struct sim *sim) {
    const struct topology *latest = &sim->invariants.latest;
    for (size_t i = 0; i < latest->shard_count; i++)
        if (topology_has_shard(latest, i) && topology_shard_size(latest, (uint16_t)i) == 0) return true;
    return false;
}

/* A removal or a new voter can leave too few with their directories, though each was lost while it could be
 * spared. */
static bool has_lost_majority(struct sim *sim) {
    const struct topology *latest = &sim->invariants.latest;
    size_t voters = 0;
    for (EACH_MEMBER(machine, sim))
        voters += !machine->node || topology_has_voter(latest, machine->cluster->endpoint.self.node);
    return sim->is_reshaped && voters <= topology_voter_count(latest) / 2;
}

/* Likewise, it can leave none. Then there is nothing to recover, and the operator founds another cluster. */
static void demand_progress(struct sim *sim, const char *failure) {
    if (!sim->is_reshaped || sim_has_member_left(sim)) sim_violate(sim, "progress", "%s", failure);
}

static bool has_come_to_rest(struct sim *sim) {
    return sim_is_settled(sim) || awaits_operator(sim) || has_lost_majority(sim) || has_deserted_shard(sim);
}

/* A stuck loop is given ten seconds, and a replica that kept falling behind is kept out for 30 timeouts. */
static int64_t patience_of(const struct sim *sim) {
    return 15 * SECOND + 40 * sim->failure_timeout;
}

static bool is_up(const struct machine *machine) {
    return machine->node && machine->keyspace.frozen_until <= sim_now(machine->sim);
}

static bool shard_serves_if_it_can(struct sim *sim, size_t shard) {
    const struct topology *latest = &sim->invariants.latest;
    size_t voters = 0, copies = 0;
    bool is_founded = false; /* If only a node that died had heard of it, every founder is needed again. */
    for (EACH_MEMBER(machine, sim)) {
        if (!is_up(machine)) continue;
        if (machine_reign(machine) == latest->shards[shard].epoch && machine_would_serve(machine))
            return true;
        voters += topology_has_voter(latest, machine->cluster->endpoint.self.node);
        is_founded |= machine->cluster->endpoint.cluster != 0;
        copies += sim_counts_on(sim, machine) && sim_shard_of(sim, machine) == shard;
    }
    return voters <= topology_voter_count(latest) / 2 || copies == 0 || !is_founded;
}

static bool serves_if_it_can(struct sim *sim) {
    for (size_t i = 0; i < sim->invariants.latest.shard_count; i++)
        if (topology_has_shard(&sim->invariants.latest, i) && !shard_serves_if_it_can(sim, i)) return false;
    return true;
}

static void check_availability(struct sim *sim) {
    struct machine *victim = sim_primary_of(sim, sim_any_shard(sim));
    if (!victim || sim_one_in(sim, 2)) victim = sim_any_member(sim);
    /* With a short timeout, the ten seconds would be too many heartbeats to simulate. */
    if (sim->failure_timeout >= SECOND && sim_one_in(sim, 4)) {
        sim_trace(sim, "m%zu's keyspace loop is stuck", victim->index);
        loop_freeze(&victim->keyspace, FOREVER);
    } else {
        machine_crash(victim, sim_one_in(sim, 2) ? CRASH_POWER : CRASH_PROCESS, FOREVER);
    }
    sim_run_for(sim, sim->failure_timeout); /* The leases that are left prove nothing. */
    if (!sim_run_until(sim, serves_if_it_can, patience_of(sim)))
        sim_violate(sim, "availability", "no primary serves without m%zu", victim->index);
}

static bool nobody_is_held_down(struct sim *sim) {
    for (EACH_MEMBER(machine, sim))
        if (machine->is_held_down) return false;
    return true;
}

static void heal(struct faults *faults) {
    struct sim *sim = faults->sim;
    faults_heal(faults);
    if (!sim_run_until(sim, nobody_is_held_down, patience_of(sim)))
        sim_violate(sim, "progress", "the recovery of a lost majority never ends");
    faults_heal(faults);
    admin_redirect_joiners(&faults->admin);
}

static bool settles(struct admin *admin) {
    struct sim *sim = admin->sim;
    for (size_t remedies = 0; remedies < REMEDIES_MAX; remedies++) {
        admin_redirect_joiners(admin);
        if (!sim_run_until(sim, has_come_to_rest, patience_of(sim))) return false;
        if (sim_is_settled(sim)) return true;
        if (has_deserted_shard(sim))
            for (EACH_MEMBER(machine, sim)) admin_readmit(admin, machine);
        sim_run_for(sim, 3 * sim->failure_timeout); /* Time enough to start empty, which it must not. */
        enum order_kind remedy = has_lost_majority(sim) ? ORDER_RECOVER_MAJORITY : ORDER_RECOVER_COPY;
        if (remedy == ORDER_RECOVER_COPY && !awaits_operator(sim)) continue;
        if (remedy == ORDER_RECOVER_COPY && (!sim->invariants.has_served || sim_one_in(sim, 4))) {
            sim_trace(sim, "The operator gives up the stale copies");
            for (EACH_MEMBER(machine, sim)) machine_crash(machine, CRASH_PROCESS, MILLISECOND);
        }
        for (EACH_MEMBER(machine, sim))
            if ((remedy != ORDER_RECOVER_COPY || shard_awaits_operator(sim, sim_shard_of(sim, machine))) &&
                admin_recover(admin, machine, remedy))
                break;
        sim_run_for(sim, 3 * sim->failure_timeout);
    }
    return false;
}

static void check_remains(struct sim *sim) {
    for (EACH_MEMBER(machine, sim)) {
        if (!sim_wants_copy_on(sim, machine)) continue;
        struct census census = census_take(machine);
        struct machine *primary = sim_primary_of(sim, machine_shard(machine));
        if (machine != primary && census.digest != census_take(primary).digest)
            sim_violate(sim, "digest", "m%zu ends with other data", machine->index);
        if (census.strays > 0) sim_violate(sim, "strays", "m%zu keeps %zu", machine->index, census.strays);
        /* The replicas are its equals, and its last step will have swept. */
        if (machine == primary && census.dead > 0) sim_violate(sim, "progress", "dead keys are left");
    }
}

static void check_moving(struct cast *cast) {
    struct sim *sim = cast->faults.sim;
    /* Under a limit, the slots may not fit. */
    if (sim->config.maxmemory) return;
    for (size_t tries = 0; tries < MOVE_TRIES_MAX; tries++) {
        if (!settles(&cast->faults.admin) || topology_live_shards(&sim->invariants.latest) < 2 ||
            resharder_complete_move(&cast->resharder, patience_of(sim)))
            return;
        sim_run_for(sim, SECOND + 5 * sim->failure_timeout); /* For an earlier order to lapse. */
    }
    demand_progress(sim, "no move is completed once the faults have healed");
}

static void check_progress(struct cast *cast) {
    struct admin *admin = &cast->faults.admin;
    struct sim *sim = admin->sim;
    /* What the faults left in flight may still unsettle it once or twice. */
    for (size_t probes = 0; probes < PROBES_MAX && settles(admin); probes++) {
        lapses_await_deaths(&cast->lapses);
        if (workload_probe(&cast->workload) && settles(admin)) {
            check_remains(sim);
            lapses_check(&cast->lapses);
            return;
        }
        /* Too few may be left for min-replicas-to-write. */
        for (EACH_MEMBER(machine, sim)) admin_readmit(admin, machine);
    }
    demand_progress(sim, "the cluster does not recover once the faults have healed");
}

struct trial trial_run(uint64_t seed, bool verbose) {
    struct sim *sim = create_cluster(seed, verbose);
    struct cast cast;
    workload_start(&cast.workload, sim);
    ballast_start(&cast.ballast, sim, pick_ballast(sim));
    lapses_start(&cast.lapses, sim);
    resharder_start(&cast.resharder, sim, &cast.workload.first_pair);
    if (!sim_one_in(sim, 4))
        sim_run_for(sim, sim->failure_timeout); /* The rest have faults in their founding. */
    faults_start(&cast.faults, sim);
    sim_run_for(sim, FAULTY_TIMEOUTS * sim->failure_timeout);

    resharder_stop(&cast.resharder);
    heal(&cast.faults);
    sim_run_for(sim, sim_between(sim, 0, sim->failure_timeout / 2));
    workload_stop(&cast.workload);
    ballast_stop(&cast.ballast);
    lapses_stop(&cast.lapses);
    if (sim->size > 2 && sim_one_in(sim, 2)) {
        check_availability(sim);
        faults_heal(&cast.faults);
    }
    if (sim->config.cluster_enabled) check_moving(&cast);
    check_progress(&cast);
    if (!sim->violation.checker) workload_check(&cast.workload);

    struct trial trial = {sim->violation,        sim->trace_digest,    sim->invariants.failovers,
                          sim->invariants.moves, cast.faults.injected, cast.workload.acknowledged_writes};
    resharder_destroy(&cast.resharder);
    lapses_destroy(&cast.lapses);
    ballast_destroy(&cast.ballast);
    workload_destroy(&cast.workload);
    sim_destroy(sim);
    return trial;
}
