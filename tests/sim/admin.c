#include "tests/sim/admin.h"

#include "tests/sim/sim.h"

static bool may_reshape(const struct admin *admin) {
    return !admin->survivor && admin->sim->invariants.has_served;
}

void admin_add(struct admin *admin) {
    struct sim *sim = admin->sim;
    if (!may_reshape(admin) || sim->size == sim->capacity) return;
    struct machine *machine = sim_add_machine(sim);
    machine->vote_only = sim_one_in(sim, 5);
    machine_start(machine);
}

static bool is_accepted(struct machine *machine, const char *order, const char *refusal) {
    sim_trace(machine->sim, "m%zu is told to %s: %s", machine->index, order, refusal ? refusal : "accepted");
    loop_wake(&machine->keyspace);
    return !refusal;
}

void admin_remove(struct admin *admin, struct machine *leaver) {
    struct machine *primary = sim_primary_of(admin->sim, sim_shard_of(admin->sim, leaver));
    if (!may_reshape(admin) || !primary) return;
    const struct member *member =
        topology_member_at(&primary->node->role.mandate.topology, leaver->address.host, leaver->address.port);
    if (!member) return;
    node_read_clocks(primary->node);
    if (!is_accepted(primary, "remove", orders_remove(primary->node, member->id))) return;
    admin->sim->is_reshaped = true;
    admin->leaver = leaver;
}

void admin_readmit(struct admin *admin, struct machine *machine) {
    if (!may_reshape(admin) || !sim_has_removed(admin->sim, machine)) return;
    machine_crash(machine, CRASH_PROCESS, MILLISECOND);
    machine_lose_directory(machine);
}

/* A primary with no replica needs the voters' promise, so it may be merely frozen or cut off. */
static bool copies_are_down(struct sim *sim, const struct shard *shard) {
    for (size_t i = 0; i < shard->replica_count; i++)
        if (sim_machine_of(sim, shard->primary) || sim_machine_of(sim, shard->replicas[i])) return false;
    return true;
}

static void stop_the_missing(struct machine *survivor) {
    for (EACH_MEMBER(machine, survivor->sim)) {
        if (machine->cluster &&
            mandate_reaches(&survivor->node->role.mandate, machine->cluster->endpoint.self))
            continue;
        machine_crash(machine, CRASH_PROCESS, FOREVER);
        machine->is_held_down = true;
    }
}

bool admin_recover(struct admin *admin, struct machine *chosen, enum order_kind remedy) {
    struct sim *sim = admin->sim;
    if (!may_reshape(admin) || !chosen->node) return false;
    const struct mandate *mandate = &chosen->node->role.mandate;
    if (mandate->topology.cluster != sim->invariants.latest.cluster ||
        !topology_member(&sim->invariants.latest, mandate->self.node) ||
        (remedy == ORDER_RECOVER_COPY && !copies_are_down(sim, mandate_shard(mandate))))
        return false;
    node_read_clocks(chosen->node);
    const char *order = remedy == ORDER_RECOVER_COPY ? "recover its copy" : "recover the majority";
    if (!is_accepted(chosen, order, orders_recover(chosen->node, remedy))) return false;
    if (remedy == ORDER_RECOVER_COPY) return true;
    sim->is_reshaped = true;
    admin->survivor = chosen;
    admin->lost_cluster = mandate->topology.cluster;
    stop_the_missing(chosen);
    admin_call(admin, remedy, 0);
    return true;
}

/* It has failed for good, or every node that runs has heard of it. */
static bool recovery_is_over(const struct admin *admin) {
    const struct machine *survivor = admin->survivor;
    if (!survivor->node) return false;
    if (survivor->cluster->endpoint.cluster == 0) return true; /* It crashed before its first save. */
    if (survivor->cluster->endpoint.cluster == admin->lost_cluster)
        return survivor->node->orders.standing.kind == ORDER_NONE &&
               survivor->mailbox.report.order.kind == ORDER_NONE &&
               survivor->cluster->report.order.kind == ORDER_NONE && !survivor->cluster->refound_at.us;
    for (EACH_MEMBER(machine, admin->sim))
        if (machine->cluster && machine->cluster->endpoint.cluster == admin->lost_cluster) return false;
    return admin->sim->invariants.latest.cluster != admin->lost_cluster;
}

static void release_the_missing(struct admin *admin) {
    struct sim *sim = admin->sim;
    /* As the manual asks. With either setting, they would resume the old cluster if no survivor answered.
     * Without, they keep their directories, since it must then do no harm. */
    bool must_forget = (sim->config.on_total_loss == ON_TOTAL_LOSS_EMPTY || sim->config.stop_file) &&
                       sim->invariants.latest.cluster != admin->lost_cluster;
    admin->survivor = NULL;
    for (EACH_MEMBER(machine, sim)) {
        if (!machine->is_held_down) continue;
        machine->is_held_down = false;
        if (must_forget) machine_lose_directory(machine);
        events_arm(&sim->events, &machine->restart, sim_now(sim) + sim_between(sim, 0, sim->failure_timeout));
    }
}

static void on_tick(struct timer *timer) {
    struct admin *admin = CONTAINER_OF(timer, struct admin, tick);
    struct sim *sim = admin->sim;
    if (admin->survivor && recovery_is_over(admin)) release_the_missing(admin);
    if (sim_now(sim) < admin->on_call_until) admin_recover(admin, sim_any_member(sim), admin->remedy);
    if (admin->survivor || sim_now(sim) < admin->on_call_until)
        events_arm(&sim->events, timer, sim_now(sim) + sim_between(sim, 1, sim->failure_timeout / 2));
}

void admin_call(struct admin *admin, enum order_kind remedy, int64_t duration) {
    admin->remedy = remedy;
    admin->on_call_until = sim_now(admin->sim) + duration;
    events_arm(&admin->sim->events, &admin->tick, sim_now(admin->sim));
}

void admin_init(struct admin *admin, struct sim *sim) {
    *admin = (struct admin){sim, {on_tick}};
}

static bool names_a_member(struct sim *sim, const struct address *address) {
    for (EACH_MEMBER(machine, sim))
        if (address_compare(&machine->address, address) == 0) return sim_lists(sim, machine);
    return false;
}

void admin_redirect_joiners(struct admin *admin) {
    struct sim *sim = admin->sim;
    for (EACH_MEMBER(machine, sim))
        if (sim->is_reshaped && machine->node && !sim_lists(sim, machine) && !sim_has_removed(sim, machine) &&
            !names_a_member(sim, &machine->node->config.join))
            machine_crash(machine, CRASH_PROCESS, MILLISECOND);
}
