#include "tests/sim/resharder.h"

#include "cluster/sharding.h"
#include "tests/sim/sim.h"

#include <stdio.h>

static void on_reply(struct session *session, const char *reply) {
    sim_trace(session->machine->sim, "m%zu answers the operator: %s", session->machine->index,
              reply ? reply : "(closed)");
}

static PRINTF_LIKE(3) void order(struct resharder *resharder, const struct machine *machine,
                                 const char *format, ...) {
    if (!machine || resharder->sessions[machine->index].awaited > 0) return;
    char command[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    sim_trace(resharder->sim, "m%zu is told: %s", machine->index, command);
    session_send(&resharder->sessions[machine->index], command);
}

/* There must be another. */
static uint16_t shard_other_than(struct sim *sim, size_t shard) {
    uint16_t other;
    do other = sim_any_shard(sim);
    while (other == shard);
    return other;
}

static void move(struct resharder *resharder, struct slot_range slots) {
    struct sim *sim = resharder->sim;
    uint16_t source = sharding_owner(&sim->invariants.latest, slots.first);
    order(resharder, sim_primary_of(sim, source), "MAYFLY MOVE-SLOTS %u %u %u", slots.first, slots.last,
          shard_other_than(sim, source));
}

static uint16_t busy_slot(const struct resharder *resharder) {
    struct sim *sim = resharder->sim;
    unsigned first = sim_one_in(sim, 2) ? *resharder->first_tag : 0;
    return sim_slot_of_tag(sim, first + (unsigned)sim_between(sim, 0, TAGS - 1));
}

/* Any part of its run that has it, most often with an end at the slot itself or at the run's. */
static struct slot_range range_around(struct sim *sim, uint16_t slot) {
    size_t index = 0;
    while (sharding_run(&sim->invariants.latest, index).last < slot) index++;
    struct slot_range range = sharding_run(&sim->invariants.latest, index);
    if (sim_one_in(sim, 2))
        range.first = (uint16_t)sim_between(sim, sim_one_in(sim, 2) ? slot : range.first, slot);
    if (sim_one_in(sim, 2))
        range.last = (uint16_t)sim_between(sim, slot, sim_one_in(sim, 2) ? slot : range.last);
    return range;
}

static void add_shard(struct resharder *resharder) {
    struct sim *sim = resharder->sim;
    const struct machine *first = sim_any_member(sim), *second = sim_any_member(sim);
    if (first == second || machine_reign(second) || sim_one_in(sim, 4)) {
        order(resharder, first, "MAYFLY ADD-SHARD %s %u", first->address.host, first->address.port);
    } else {
        order(resharder, sim_one_in(sim, 2) ? first : sim_any_member(sim), "MAYFLY ADD-SHARD %s %u %s %u",
              first->address.host, first->address.port, second->address.host, second->address.port);
    }
}

static void drain(struct resharder *resharder) {
    struct sim *sim = resharder->sim;
    const struct topology *latest = &sim->invariants.latest;
    for (size_t i = 0; i < latest->run_count; i++) {
        if (latest->runs[i].shard != resharder->doomed) continue;
        move(resharder, sharding_run(latest, i));
        return;
    }
    order(resharder, sim_primary_of(sim, shard_other_than(sim, resharder->doomed)), "MAYFLY REMOVE-SHARD %zu",
          resharder->doomed);
}

static void act(struct resharder *resharder) {
    struct sim *sim = resharder->sim;
    const struct topology *latest = &sim->invariants.latest;
    size_t shards = topology_live_shards(latest);
    if (!topology_has_shard(latest, resharder->doomed) || shards == 1)
        resharder->doomed = shards > 1 && sim_one_in(sim, 24) ? sim_any_shard(sim) : SHARDS_MAX;
    if (shards == 1 || sim_one_in(sim, 16)) {
        add_shard(resharder);
    } else if (resharder->doomed < SHARDS_MAX) {
        drain(resharder);
    } else {
        move(resharder, range_around(sim, busy_slot(resharder)));
    }
}

static void on_tick(struct timer *timer) {
    struct resharder *resharder = CONTAINER_OF(timer, struct resharder, tick);
    struct sim *sim = resharder->sim;
    if (sim->invariants.has_served) act(resharder);
    events_arm(&sim->events, timer, sim_now(sim) + sim_between(sim, 1, sim->failure_timeout));
}

void resharder_start(struct resharder *resharder, struct sim *sim, const unsigned *first_tag) {
    *resharder = (struct resharder){sim, {on_tick}, sessions_create(sim, on_reply), first_tag, SHARDS_MAX};
    if (sim->config.cluster_enabled) events_arm(&sim->events, &resharder->tick, 0);
}

void resharder_stop(struct resharder *resharder) {
    events_cancel(&resharder->sim->events, &resharder->tick);
}

void resharder_destroy(struct resharder *resharder) {
    resharder_stop(resharder);
    sessions_destroy(resharder->sessions);
}

bool resharder_complete_move(struct resharder *resharder, int64_t patience) {
    struct sim *sim = resharder->sim;
    uint64_t moves = sim->invariants.moves;
    if (!sessions_await(resharder->sessions, patience)) return false;
    if (topology_live_shards(&sim->invariants.latest) < 2) return true; /* A removal was still under way. */
    move(resharder, range_around(sim, busy_slot(resharder)));
    return sessions_await(resharder->sessions, patience) && sim_run_until(sim, sim_is_settled, patience) &&
           sim->invariants.moves > moves;
}
