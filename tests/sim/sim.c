#include "tests/sim/sim.h"

#include "cluster/sharding.h"
#include "keyspace/base/number.h"
#include "node/config/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

static void load_settings(struct sim *sim, const char *text) {
    struct buffer problem = {.memory = &sim->memory};
    config_set_defaults(&sim->config);
    sim->config.databases = 2;
    /* The peers come later, from each machine, so the settings cannot yet be checked as a whole. */
    if (!config_load_text(&sim->config, slice_of(text), "the settings", &problem))
        sim_violate(sim, "settings", "%.*s", (int)problem.length, problem.data);
    buffer_release(&problem);
    sim->failure_timeout = sim->config.failure_timeout * MILLISECOND;
}

struct sim *sim_create(const struct sim_options *options) {
    struct sim *sim = memory_or_abort(calloc(1, sizeof *sim));
    sim->events.heap.memory = sim->invariants.digests.memory = sim->invariants.topologies.memory =
        sim->invariants.orders.memory = sim->invariants.forebears.memory = &sim->memory;
    sim->random.state = XXH3_64bits(&options->seed, sizeof options->seed);
    sim->verbose = options->verbose;
    sim->size = options->size;
    sim->machine_count = options->size + options->strangers;
    sim->capacity = sim->machine_count + SPARE_MACHINES;
    topology_clear(&sim->invariants.latest);
    load_settings(sim, options->settings);
    if (sim->config.cluster_enabled) slot_map_init(sim->slots = memory_or_abort(malloc(sizeof *sim->slots)));
    sim->machines = memory_or_abort(malloc(sim->capacity * sizeof *sim->machines));
    network_init(sim);
    loop_start(&sim->clients, sim, NULL, &(struct loop_duties){"clients"});
    for (size_t i = 0; i < sim->capacity; i++) machine_init(&sim->machines[i], sim, i);
    return sim;
}

void sim_destroy(struct sim *sim) {
    sim->verbose = false;
    for (size_t i = 0; i < sim->machine_count; i++) machine_destroy(&sim->machines[i]);
    network_destroy(sim);
    memo_release(&sim->invariants.digests);
    memo_release(&sim->invariants.topologies);
    memo_release(&sim->invariants.orders);
    memo_release(&sim->invariants.forebears);
    buffer_release(&sim->events.heap);
    free(sim->machines);
    free(sim->slots);
    free(sim);
}

struct machine *sim_add_machine(struct sim *sim) {
    assert(sim->size == sim->machine_count && sim->size < sim->capacity);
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

void sim_spring_ambush(struct sim *sim, int64_t within) {
    if (sim->ambush) events_arm_by(&sim->events, sim->ambush, sim_now(sim) + sim_between(sim, 0, within));
    sim->ambush = NULL;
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

struct machine *sim_primary_of(struct sim *sim, uint16_t shard) {
    struct machine *latest = NULL;
    for (EACH_MEMBER(machine, sim))
        if (machine_reign(machine) > (latest ? machine_reign(latest) : 0) && machine_shard(machine) == shard)
            latest = machine;
    return latest;
}

struct machine *sim_primary_for_tag(struct sim *sim, unsigned tag) {
    return sim_primary_of(sim, sharding_owner(&sim->invariants.latest, sim_slot_of_tag(sim, tag)));
}

uint16_t sim_any_shard(struct sim *sim) {
    const struct topology *latest = &sim->invariants.latest;
    uint16_t shard;
    do shard = (uint16_t)random_below(&sim->random, latest->shard_count);
    while (latest->version > 0 && !topology_has_shard(latest, shard));
    return shard;
}

uint16_t sim_slot_of_tag(const struct sim *sim, unsigned tag) {
    char digits[NUMBER_TEXT_MAX];
    return sim->slots ? slot_of_name(sim->slots, (struct slice){digits, number_format(digits, tag)}) : 0;
}

struct machine *sim_machine_of(struct sim *sim, struct identity identity) {
    for (EACH_MEMBER(machine, sim))
        if (machine->cluster && identity_equal(machine->cluster->endpoint.self, identity)) return machine;
    return NULL;
}

static const struct member *member_of(const struct sim *sim, const struct machine *machine) {
    return topology_member(&sim->invariants.latest, machine_state(machine)->node);
}

uint16_t sim_shard_of(const struct sim *sim, const struct machine *machine) {
    return member_of(sim, machine) ? member_of(sim, machine)->shard : SHARDS_MAX;
}

bool sim_is_in_sync(const struct sim *sim, const struct shard *shard, struct identity identity) {
    while (identity.incarnation && !shard_counts_on(shard, identity))
        identity.incarnation = memo_get(&sim->invariants.forebears, identity.incarnation);
    return identity.incarnation != 0;
}

/* An heir may have begun a full sync, or hold what an empty start has disowned. */
static bool has_kept_copy(const struct machine *heir, const struct shard *shard) {
    uint64_t history = heir->node->copy.history;
    return history != HISTORY_PARTIAL &&
           (!shard->starts_empty || history == shard->epoch || history == HISTORY_BLANK);
}

bool sim_counts_on(const struct sim *sim, const struct machine *machine) {
    const struct topology *latest = &sim->invariants.latest;
    for (size_t i = 0; machine->cluster && i < latest->shard_count; i++) {
        const struct shard *shard = &latest->shards[i];
        struct identity self = machine->cluster->endpoint.self;
        if (sim_is_in_sync(sim, shard, self))
            return shard_counts_on(shard, self) || has_kept_copy(machine, shard);
    }
    return false;
}

bool sim_lists(const struct sim *sim, const struct machine *machine) {
    const struct member *member = member_of(sim, machine);
    return member && address_compare(&member->address, &machine->address) == 0;
}

bool sim_has_removed(const struct sim *sim, const struct machine *machine) {
    return machine_state(machine)->was_member && !member_of(sim, machine);
}

bool sim_has_member_left(struct sim *sim) {
    for (EACH_MEMBER(machine, sim))
        if (member_of(sim, machine)) return true;
    return false;
}

bool sim_wants_copy_on(const struct sim *sim, const struct machine *machine) {
    return !machine->vote_only && member_of(sim, machine);
}

static bool has_full_shard(const struct topology *topology) {
    size_t sizes[SHARDS_MAX] = {0};
    for (size_t i = 0; i < topology->member_count; i++)
        if (++sizes[topology->members[i].shard] == SHARD_MEMBERS_MAX) return true;
    return false;
}

static bool is_settled(struct machine *machine) {
    struct sim *sim = machine->sim;
    const struct node *node = machine->node;
    if (!member_of(sim, machine))
        return sim_has_removed(sim, machine) || has_full_shard(&sim->invariants.latest);
    if (!sim_lists(sim, machine)) return false;
    if (!node || node->role.mandate.topology.version != sim->invariants.latest.version) return false;
    if (machine->vote_only) return true;
    const struct machine *primary = sim_primary_of(sim, machine_shard(machine));
    return shard_counts_on(&sim->invariants.latest.shards[machine_shard(machine)],
                           machine->cluster->endpoint.self) &&
           primary && node->copy.history == machine_reign(primary) &&
           node->copy.backlog.end == primary->node->role.primary->ledger.confirmed &&
           machine_would_serve(machine);
}

bool sim_is_settled(struct sim *sim) {
    const struct topology *latest = &sim->invariants.latest;
    for (size_t i = 0; i < latest->shard_count; i++) {
        if (!topology_has_shard(latest, i)) continue;
        const struct machine *primary = sim_machine_of(sim, latest->shards[i].primary);
        if (!primary || machine_reign(primary) != latest->shards[i].epoch || latest->shards[i].move.id)
            return false;
    }
    for (EACH_MEMBER(machine, sim))
        if (!is_settled(machine)) return false;
    return latest->version > 0;
}
