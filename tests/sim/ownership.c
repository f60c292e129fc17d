#include "tests/sim/ownership.h"

#include "cluster/sharding.h"
#include "tests/sim/sim.h"

/* Clocks this close are taken to agree, and a deadline is a whole millisecond. */
#define CONVERSION_SLACK (3 * MILLISECOND)

void ownership_see_poll(struct machine *machine) {
    const struct intake *intake = machine->node->migration.intake;
    if (intake && intake->state != INTAKE_CONNECTING)
        lead_update(&machine->sim->invariants.shards[machine_shard(machine)].intake_lead, machine,
                    intake->move);
}

static void check_delivery(struct sim *sim, const struct shard *source) {
    const struct machine *sender = sim_machine_of(sim, source->primary);
    if (!sender) return;
    struct census sent = census_of_slots(sender, source->move.slots);
    for (EACH_MEMBER(machine, sim)) {
        if (!sim_counts_on(sim, machine) || sim_shard_of(sim, machine) != source->move.target) continue;
        struct census held = census_of_slots(machine, source->move.slots);
        if (held.digest != sent.digest)
            sim_violate(sim, "move", "m%zu's %zu keys are not the %zu that m%zu moved", machine->index,
                        held.keys, sent.keys, sender->index);
    }
}

void ownership_see_choice(struct sim *sim, const struct topology *next) {
    struct invariants *invariants = &sim->invariants;
    const struct topology *last = &invariants->latest;
    for (size_t i = 0; i < last->shard_count; i++) {
        const struct move *move = &last->shards[i].move;
        if (!move->id || sharding_owner(next, move->slots.first) != move->target) continue;
        sim_trace(sim, "slots %u-%u now belong to shard %u", move->slots.first, move->slots.last,
                  move->target);
        check_delivery(sim, &last->shards[i]);
        invariants->moves++;
        invariants->clock_leaps += invariants->shards[move->target].intake_lead.most + CONVERSION_SLACK;
        invariants->clock_lags += CONVERSION_SLACK;
    }
}

void ownership_check(struct machine *machine) {
    const struct topology *latest = &machine->sim->invariants.latest;
    const struct slot_map *map = machine->node ? machine->node->copy.keyspace.slots : NULL;
    if (!map || !machine_would_serve(machine)) return;
    for (size_t i = 0; i < latest->run_count; i++) {
        struct slot_range run = sharding_run(latest, i);
        if (latest->runs[i].shard == machine_shard(machine)) continue;
        const uint8_t *served = memchr(map->states + run.first, SLOT_OWNED, run.last + 1U - run.first);
        if (served)
            sim_violate(machine->sim, "one-owner", "m%zu serves slot %td, which is shard %u's",
                        machine->index, served - map->states, latest->runs[i].shard);
    }
}
