#include "tests/sim/scale.h"

#include "cluster/encoding.h"
#include "cluster/sharding.h"

#include <stdlib.h>

enum {
    HOSTS = 3,
    PATIENCE_TIMEOUTS = 60,
};

static size_t shard_count(const struct sim *sim) {
    return sim->size / HOSTS;
}

/* Members are dealt to the shards in turn, and the first of each is its primary. */
static size_t host_of(const struct machine *machine) {
    size_t shards = shard_count(machine->sim);
    return (machine->index / shards + machine->index % shards) % HOSTS;
}

static bool can_confirm_writes(struct machine *machine) {
    if (!machine_reign(machine) || !machine_would_serve(machine)) return false;
    const struct ledger *ledger = &machine->node->role.primary->ledger;
    for (size_t i = 0; i < ledger->awaited_count; i++)
        if (!sim_machine_of(machine->sim, ledger->awaited[i].replica)) return false;
    return true;
}

static bool all_shards_serve(struct sim *sim) {
    size_t serving = 0;
    for (EACH_MEMBER(machine, sim)) serving += can_confirm_writes(machine);
    return serving == shard_count(sim);
}

/* As sim_run_until, but looks only once a millisecond. Returns how long it took. */
static int64_t time_until(struct sim *sim, sim_condition *condition) {
    int64_t began_at = sim_now(sim);
    for (; !sim->violation.checker && !condition(sim); sim_run_for(sim, MILLISECOND))
        if (sim_now(sim) - began_at > PATIENCE_TIMEOUTS * sim->failure_timeout)
            sim_violate(sim, "progress", "%zu shards do not recover", shard_count(sim));
    return sim_now(sim) - began_at;
}

/* So many could not found a cluster together, so each is told the outcome. */
void scale_found(struct sim *sim) {
    struct topology *topology = memory_or_abort(malloc(sizeof *topology));
    uint64_t incarnations[MEMBERS_MAX];
    topology_clear(topology);
    topology->cluster = topology->version = 1;
    sim->is_reshaped = true;
    for (EACH_MEMBER(machine, sim)) {
        machine->drive.latency = 5 * MILLISECOND;
        machine_start(machine);
        struct identity self = machine->cluster->endpoint.self;
        incarnations[topology->member_count] = self.incarnation;
        topology->members[topology->member_count++] =
            (struct member){self.node, machine->address, .traits = machine->cluster->options.traits};
    }
    topology_appoint_voters(topology);
    sharding_found(topology, shard_count(sim), incarnations);
    for (EACH_MEMBER(machine, sim)) cluster_learn(machine->cluster, topology, false);
    free(topology);
    time_until(sim, sim_is_settled);
    /* Or their heartbeats would keep in step. */
    for (EACH_MEMBER(machine, sim))
        machine_freeze(machine, sim_between(sim, 0, sim->failure_timeout / 10) + sim->failure_timeout / 10);
    sim_run_for(sim, sim->failure_timeout / 5);
}

static size_t encoded_size(const struct topology *topology) {
    struct encoded_topology encoded;
    return control__topology__get_packed_size(topology_encode(topology, &encoded));
}

static void measure_traffic(struct sim *sim, struct scale_figures *figures) {
    struct loop *voter = &sim->machines[0].control, *other = &sim->machines[sim->size - 1].control;
    sim_run_for(sim, sim->failure_timeout / 2);
    voter->traffic = other->traffic = (struct traffic){0};
    sim_run_for(sim, SECOND);
    figures->voter = voter->traffic;
    figures->other = other->traffic;
}

struct scale_figures scale_measure(struct sim *sim) {
    struct scale_figures figures = {encoded_size(&sim->invariants.latest)};
    measure_traffic(sim, &figures);
    if (sim->violation.checker) return figures;

    struct machine *primary = sim_primary_of(sim, (uint16_t)(shard_count(sim) - 1));
    machine_crash(primary, CRASH_POWER, FOREVER);
    figures.failover = time_until(sim, all_shards_serve);
    network_heal(sim);
    machine_start(primary);
    time_until(sim, sim_is_settled);
    if (sim->violation.checker) return figures;

    uint64_t version = sim->invariants.latest.version;
    size_t lost_host = host_of(sim_primary_of(sim, 0));
    for (EACH_MEMBER(machine, sim)) {
        if (host_of(machine) == lost_host) machine_crash(machine, CRASH_POWER, FOREVER);
        machine->control.traffic = (struct traffic){0};
    }
    figures.host_loss = time_until(sim, all_shards_serve);
    figures.host_loss_versions = sim->invariants.latest.version - version;
    for (EACH_MEMBER(machine, sim))
        figures.host_loss_bytes = MAX(figures.host_loss_bytes, machine->control.traffic.bytes);
    return figures;
}
