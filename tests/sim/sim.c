#include "tests/sim/sim.h"

#include "node/config/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

static void load_settings(struct sim *sim, const char *text) {
    struct buffer problem = {.memory = &sim->memory};
    config_set_defaults(&sim->config);
    sim->config.databases = 2;
    if (!config_load_text(&sim->config, slice_of(text), "the settings", &problem) ||
        !config_finish(&sim->config, &problem))
        sim_violate(sim, "settings", "%.*s", (int)problem.length, problem.data);
    buffer_release(&problem);
    sim->failure_timeout = sim->config.failure_timeout * MILLISECOND;
}

struct sim *sim_create(const struct sim_options *options) {
    assert(options->size + options->strangers <= MACHINES_MAX);
    struct sim *sim = memory_or_abort(calloc(1, sizeof *sim));
    sim->events.heap.memory = sim->invariants.digests.memory = sim->invariants.topologies.memory =
        sim->invariants.orders.memory = &sim->memory;
    sim->random.state = XXH3_64bits(&options->seed, sizeof options->seed);
    sim->verbose = options->verbose;
    sim->size = options->size;
    sim->machine_count = options->size + options->strangers;
    load_settings(sim, options->settings);
    network_init(sim);
    loop_start(&sim->clients, sim, NULL, &(struct loop_duties){"clients"});
    for (size_t i = 0; i < MACHINES_MAX; i++) machine_init(&sim->machines[i], sim, i);
    return sim;
}

void sim_destroy(struct sim *sim) {
    sim->verbose = false;
    for (size_t i = 0; i < sim->machine_count; i++) machine_destroy(&sim->machines[i]);
    network_destroy(sim);
    memo_release(&sim->invariants.digests);
    memo_release(&sim->invariants.topologies);
    memo_release(&sim->invariants.orders);
    buffer_release(&sim->events.heap);
    free(sim);
}

struct machine *sim_add_machine(struct sim *sim) {
    assert(sim->size == sim->machine_count && sim->size < MACHINES_MAX);
    sim->is_reshaped = true;
    sim->machine_count++;
    return &sim->machines[sim->size++];
}

void sim_run_for(struct sim *sim, int64_t duration) {
    int64_t limit = sim_now(sim) + duration;
    while (!sim->violation.checker && events_fire_next(&sim->events, limit)) continue;
}

bool sim_run_until(struct sim *sim, sim_condition *condition, int64_t patience) {
    int64_t limit = sim_now(sim) + patience;
    while (!sim->violation.checker) {
        if (condition(sim)) return true;
        if (!events_fire_next(&sim->events, limit)) break;
    }
    return false;
}

void sim_trace(struct sim *sim, const char *format, ...) {
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    sim->trace_digest = XXH3_64bits_withSeed(line, strlen(line), sim->trace_digest + (uint64_t)sim_now(sim));
    if (sim->verbose)
        printf("%3" PRId64 ".%06" PRId64 " %s\n", sim_now(sim) / SECOND, sim_now(sim) % SECOND, line);
}

void sim_violate(struct sim *sim, const char *checker, const char *format, ...) {
    struct violation *violation = &sim->violation;
    if (violation->checker) return;
    violation->checker = checker;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(violation->detail, sizeof violation->detail, format, arguments);
    va_end(arguments);
    sim_trace(sim, "VIOLATION of %s: %s", checker, violation->detail);
}

struct machine *sim_primary(struct sim *sim) {
    struct machine *latest = NULL;
    for (EACH_MEMBER(machine, sim))
        if (machine_reign(machine) > (latest ? machine_reign(latest) : 0)) latest = machine;
    return latest;
}

bool sim_counts_on(const struct sim *sim, const struct machine *machine) {
    const struct shard *shard = &sim->invariants.latest.shards[0];
    return machine->cluster && (identity_equal(shard->primary, machine->cluster->endpoint.self) ||
                                shard_has_replica(shard, machine->cluster->endpoint.self));
}

bool sim_lists(const struct sim *sim, const struct machine *machine) {
    uint64_t id = machine->cluster ? machine->cluster->endpoint.self.node : machine_state(machine).node;
    const struct member *member = topology_member(&sim->invariants.latest, id);
    return member && address_compare(&member->address, &machine->address) == 0;
}

bool sim_has_removed(const struct sim *sim, const struct machine *machine) {
    if (sim_lists(sim, machine)) return false;
    struct state state = machine_state(machine);
    return state.was_member && !topology_member(&sim->invariants.latest, state.node);
}

bool sim_wants_copy_on(const struct sim *sim, const struct machine *machine) {
    return !machine->vote_only && !sim_has_removed(sim, machine);
}

static bool is_settled_under(struct machine *primary, struct machine *machine) {
    const struct sim *sim = machine->sim;
    const struct node *node = machine->node;
    if (!sim_lists(sim, machine)) return sim_has_removed(sim, machine);
    if (!node || node->role.mandate.topology.version != sim->invariants.latest.version) return false;
    return machine->vote_only ||
           (sim_counts_on(sim, machine) && node->copy.history == machine_reign(primary) &&
            node->copy.backlog.end == primary->node->role.primary->ledger.confirmed &&
            machine_would_serve(machine));
}

bool sim_is_settled(struct sim *sim) {
    struct machine *primary = sim_primary(sim);
    if (!primary || machine_reign(primary) != sim->invariants.latest.shards[0].epoch) return false;
    for (EACH_MEMBER(machine, sim))
        if (!is_settled_under(primary, machine)) return false;
    return true;
}
