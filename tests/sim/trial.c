#include "tests/sim/trial.h"

#include "tests/sim/ballast.h"
#include "tests/sim/faults.h"
#include "tests/sim/workload.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    FAULTY_TIMEOUTS = 12, /* How long the faults go on. */
    PROBES_MAX = 4,
    REMEDIES_MAX = 4,
};

#define PICK(random, choices) ((choices)[random_below(random, COUNT_OF(choices))])

static struct sim *create_cluster(uint64_t seed, bool verbose) {
    static const size_t sizes[] = {2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4, 5, 6};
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
    size_t size = PICK(&random, sizes);
    int timeout = PICK(&random, timeouts);
    const char *backlog = PICK(&random, backlogs), *oddity = PICK(&random, oddities);
    char settings[128];
    snprintf(settings, sizeof settings, "failure-timeout %d\nrepl-backlog-size %s\n%s", timeout, backlog,
             oddity);
    struct sim *sim = sim_create(&(struct sim_options){seed, size, .settings = settings, .verbose = verbose});
    sim_trace(sim, "%zu members, failure-timeout %d, repl-backlog-size %s %s", size, timeout, backlog,
              oddity);

    sim->network.latency = sim_between(sim, 20, sim_one_in(sim, 4) ? sim->failure_timeout / 40 : 400);
    sim->network.window = (size_t)16 << sim_between(sim, 0, 14);
    for (EACH_MEMBER(machine, sim)) {
        machine->wall_origin_ms +=
            sim_one_in(sim, 4) ? sim_between(sim, -3600000, 3600000) : sim_between(sim, -50, 50);
        machine->slice_us = sim_between(sim, 100, 2 * MILLISECOND);
        machine->drive.latency = sim_between(sim, 100, sim->failure_timeout / 20);
        events_arm(&sim->events, &machine->restart, sim_between(sim, 0, sim->failure_timeout / 4));
    }
    /* At least two hold data. */
    for (size_t i = 2; i < size; i++) sim_any_member(sim)->vote_only |= sim_one_in(sim, 4);
    return sim;
}

/* To less than the ballast needs. */
static void limit_memory(struct sim *sim) {
    sim->config.maxmemory = sim_between(sim, 64 * KIB, 256 * KIB);
    sim->config.maxmemory_policy = EVICT_ALLKEYS_LRU;
    sim_trace(sim, "maxmemory %" PRId64, sim->config.maxmemory);
}

/* Every in-sync copy is gone and a stale one is left: the promises let the shard wait. */
static bool awaits_operator(struct sim *sim) {
    bool has_stale_copy = false;
    for (EACH_MEMBER(machine, sim)) {
        if (sim_counts_on(sim, machine)) return false;
        has_stale_copy |= machine_holds_a_copy(machine) && sim_lists(sim, machine);
    }
    return has_stale_copy && sim->config.on_total_loss == ON_TOTAL_LOSS_WAIT;
}

/* A removal or a new voter can leave too few with their directories, though each was lost while it could be
 * spared. */
static bool has_lost_majority(struct sim *sim) {
    const struct topology *latest = &sim->invariants.latest;
    size_t voters = 0;
    for (EACH_MEMBER(machine, sim)) {
        const struct member *member =
            machine->node ? topology_member(latest, machine->cluster->endpoint.self.node) : NULL;
        voters += !machine->node || (member && member->voter);
    }
    return sim->is_reshaped && voters <= topology_voter_count(latest) / 2;
}

static bool has_come_to_rest(struct sim *sim) {
    return sim_is_settled(sim) || awaits_operator(sim) || has_lost_majority(sim);
}

/* A stuck loop is given ten seconds, and a replica that kept falling behind is kept out for 30 timeouts. */
static int64_t patience_of(const struct sim *sim) {
    return 15 * SECOND + 40 * sim->failure_timeout;
}

static bool is_up(const struct machine *machine) {
    return machine->node && machine->keyspace.frozen_until <= sim_now(machine->sim);
}

static bool serves_if_it_can(struct sim *sim) {
    const struct topology *latest = &sim->invariants.latest;
    size_t voters = 0, copies = 0;
    bool is_founded = false; /* If only a node that died had heard of it, every founder is needed again. */
    for (EACH_MEMBER(machine, sim)) {
        if (!is_up(machine)) continue;
        if (machine_reign(machine) == latest->shards[0].epoch && machine_would_serve(machine)) return true;
        const struct member *member = topology_member(latest, machine->cluster->endpoint.self.node);
        voters += member && member->voter;
        is_founded |= machine->cluster->endpoint.cluster != 0;
        copies += sim_counts_on(sim, machine);
    }
    return voters <= topology_voter_count(latest) / 2 || copies == 0 || !is_founded;
}

static void check_availability(struct sim *sim) {
    struct machine *victim = sim_primary(sim) && sim_one_in(sim, 2) ? sim_primary(sim) : sim_any_member(sim);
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
        sim_run_for(sim, 3 * sim->failure_timeout); /* Time enough to start empty, which it must not. */
        enum order_kind remedy = has_lost_majority(sim) ? ORDER_RECOVER_MAJORITY : ORDER_RECOVER_COPY;
        if (remedy == ORDER_RECOVER_COPY && !awaits_operator(sim)) continue;
        if (remedy == ORDER_RECOVER_COPY && (sim->invariants.served_epoch == 0 || sim_one_in(sim, 4))) {
            sim_trace(sim, "The operator gives up the stale copies");
            for (EACH_MEMBER(machine, sim)) machine_crash(machine, CRASH_PROCESS, MILLISECOND);
        }
        for (EACH_MEMBER(machine, sim))
            if (admin_recover(admin, machine, remedy)) break;
        sim_run_for(sim, 3 * sim->failure_timeout);
    }
    return false;
}

static void check_progress(struct admin *admin, struct workload *workload) {
    struct sim *sim = admin->sim;
    /* What the faults left in flight may still unsettle it once or twice. */
    for (size_t probes = 0; probes < PROBES_MAX && settles(admin); probes++) {
        if (!workload_probe(workload) || !settles(admin)) {
            /* Too few may be left for min-replicas-to-write. */
            for (EACH_MEMBER(machine, sim)) admin_readmit(admin, machine);
            continue;
        }
        uint64_t digest = census_take(sim_primary(sim)).digest;
        for (EACH_MEMBER(machine, sim))
            if (sim_wants_copy_on(sim, machine) && census_take(machine).digest != digest)
                sim_violate(sim, "digest", "m%zu ends with other data", machine->index);
        /* The replicas are its equals, and its last step will have swept. */
        if (census_take(sim_primary(sim)).dead > 0) sim_violate(sim, "progress", "dead keys are left");
        return;
    }
    sim_violate(sim, "progress", "the cluster does not recover once the faults have healed");
}

struct trial trial_run(uint64_t seed, bool verbose) {
    struct sim *sim = create_cluster(seed, verbose);
    struct workload workload;
    struct ballast ballast;
    struct faults faults;
    workload_start(&workload, sim);
    int64_t ballast_keys = sim_one_in(sim, 8) ? sim_between(sim, 200, 1500) : 0;
    ballast_start(&ballast, sim, ballast_keys, sim_between(sim, 200, 3000));
    if (ballast_keys > 0 && sim_one_in(sim, 3)) limit_memory(sim);
    if (!sim_one_in(sim, 4))
        sim_run_for(sim, sim->failure_timeout); /* The rest have faults in their founding. */
    faults_start(&faults, sim);
    sim_run_for(sim, FAULTY_TIMEOUTS * sim->failure_timeout);

    heal(&faults);
    sim_run_for(sim, sim_between(sim, 0, sim->failure_timeout / 2));
    workload_stop(&workload);
    ballast_stop(&ballast);
    if (sim->size > 2 && sim_one_in(sim, 2)) {
        check_availability(sim);
        faults_heal(&faults);
    }
    check_progress(&faults.admin, &workload);
    if (!sim->violation.checker) workload_check(&workload);

    struct trial trial = {sim->violation, sim->trace_digest, sim->invariants.epochs, faults.injected,
                          workload.acknowledged_writes};
    ballast_destroy(&ballast);
    workload_destroy(&workload);
    sim_destroy(sim);
    return trial;
}
