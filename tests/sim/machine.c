#include "tests/sim/machine.h"

#include "tests/sim/sim.h"

#include <stdio.h>

enum {
    CLIENT_PORT = 6379,
    DRIFT_PPM_MAX = 500
};

#define WALL_START_MS ((int64_t)1800000000000)

static void post(struct machine *machine, struct timer *due) {
    struct sim *sim = machine->sim;
    int64_t longest = sim_now(sim) < machine->mailbox_slow_until ? sim->failure_timeout : 100;
    if (!due->position) events_arm(&sim->events, due, sim_now(sim) + sim_between(sim, 0, longest));
}

static void on_mandate_due(struct timer *timer) {
    struct machine *machine = CONTAINER_OF(timer, struct machine, mailbox.mandate_due);
    machine->mailbox.has_mandate = true;
    loop_wake(&machine->keyspace);
}

static void on_report_due(struct timer *timer) {
    struct machine *machine = CONTAINER_OF(timer, struct machine, mailbox.report_due);
    machine->mailbox.has_report = true;
    loop_wake(&machine->control);
}

static struct mono_time step_control(struct machine *machine) {
    struct cluster *cluster = machine->cluster;
    struct mailbox *mailbox = &machine->mailbox;
    if (machine->drive.has_outcome) cluster_saved(cluster, machine->drive.succeeded);
    if (mailbox->has_report) cluster->report = mailbox->report;
    machine->drive.has_outcome = mailbox->has_report = false;

    struct mono_time wake_at = cluster_step(cluster);
    if (cluster->mandate.serial != mailbox->mandate.serial) {
        if (cluster->mandate.topology.version != mailbox->mandate.topology.version)
            invariants_see_topology(machine);
        mandate_copy(&mailbox->mandate, &cluster->mandate);
        post(machine, &mailbox->mandate_due);
    }
    return wake_at;
}

static void deliver_mandate(struct machine *machine) {
    struct mailbox *mailbox = &machine->mailbox;
    uint64_t reign = machine_reign(machine);
    role_obey(machine->node, &mailbox->mandate);
    if (machine_reign(machine) > reign) invariants_see_promotion(machine);
    for (size_t i = 0; i < mailbox->replica_count; i++) {
        network_hand_over(mailbox->replicas[i], &machine->keyspace);
        role_accept_replica(machine->node, &mailbox->replicas[i]->socket);
    }
    mailbox->replica_count = 0;
    mailbox->has_mandate = false;
}

static bool is_walking(const struct primary *primary) {
    LIST_EACH(sibling, &primary->feeds)
        if (feed_is_walking(CONTAINER_OF(sibling, struct feed, sibling))) return true;
    return false;
}

static struct mono_time step_keyspace(struct machine *machine) {
    struct node *node = machine->node;
    invariants_see_poll(machine);
    if (machine->mailbox.has_mandate) deliver_mandate(machine);
    struct mono_time wake_at = node_step(node);
    invariants_see_step(machine);
    if (node->migration.frozen_at.us == node->now.us)
        sim_spring_ambush(machine->sim, 8 * machine->sim->network.latency);
    if (machine->sim->meddler && node->role.primary && is_walking(node->role.primary))
        events_arm_by(&machine->sim->events, machine->sim->meddler,
                      sim_now(machine->sim) + machine->slice_us / 4);
    if (node->stopped) events_arm(&machine->sim->events, &machine->exit, 0);
    if (node->role.report_is_new) {
        node->role.report_is_new = false;
        machine->mailbox.report = node->role.report;
        post(machine, &machine->mailbox.report_due);
    }
    return wake_at;
}

static void on_channel(void *owner, struct slice byte) {
    struct end *end = owner;
    struct machine *machine = end->loop->machine;
    struct mailbox *mailbox = &machine->mailbox;
    end->read_limit = 0;
    if ((uint8_t)byte.data[0] == CHANNEL_CONTROL) {
        cluster_accept(machine->cluster, &end->socket);
    } else if (mailbox->replica_count < HANDED_OVER_MAX) {
        network_hand_over(end, NULL);
        mailbox->replicas[mailbox->replica_count++] = end;
        post(machine, &mailbox->mandate_due);
    } else {
        network_close(&end->socket);
    }
}

static void on_newcomer_ended(void *owner) {
    network_close(&((struct end *)owner)->socket);
}

static void accept_peer(struct machine *machine, struct end *end) {
    (void)machine;
    static const struct socket_events events = {.received = on_channel, .ended = on_newcomer_ended};
    end->socket.events = &events;
    end->socket.owner = end;
    end->read_limit = 1;
}

static void accept_client(struct machine *machine, struct end *end) {
    clients_accept(machine->node, &end->socket, "client:1");
}

static void describe_process(struct process_facts *facts) {
    *facts = (struct process_facts){.id = 1, .system = "simulated"};
}

/* Any other member, if there is one. */
static struct address contact_for(const struct machine *machine) {
    struct sim *sim = machine->sim;
    const struct machine *contact = &sim->machines[machine->index == 0];
    uint64_t candidates = 0;
    for (EACH_MEMBER(other, sim))
        if (other != machine && sim_lists(sim, other) && sim_one_in(sim, ++candidates)) contact = other;
    return contact->address;
}

static struct config config_for(const struct machine *machine) {
    const struct sim *sim = machine->sim;
    struct config config = sim->config;
    config.vote_only = machine->vote_only;
    bool is_newcomer =
        sim->is_reshaped && machine_state(machine)->topology.version == 0 && !machine->peer_count;
    if (machine->contact || is_newcomer || sim->size > FOUNDERS_MAX) {
        config.join = machine->contact ? machine->contact->address : contact_for(machine);
        config.port = machine->address.port;
        config.cluster_port = CLIENT_PORT + CLUSTER_PORT_OFFSET;
        snprintf(config.replica_announce_ip, sizeof config.replica_announce_ip, "%s", machine->address.host);
        return config;
    }
    for (size_t i = 0; i < (machine->peer_count ? machine->peer_count : sim->machine_count); i++)
        if ((i < sim->size) == (machine->index < sim->size))
            config.peers.addresses[config.peers.count++] = sim->machines[i].address;
    return config;
}

void machine_start(struct machine *machine) {
    struct sim *sim = machine->sim;
    if (machine->node || machine->is_held_down) return;
    sim_trace(sim, "m%zu starts at %s", machine->index, machine->address.host);
    events_cancel(&sim->events, &machine->restart);
    loop_start(&machine->keyspace, sim, machine,
               &(struct loop_duties){"keyspace", step_keyspace, accept_client});
    loop_start(&machine->control, sim, machine, &(struct loop_duties){"control", step_control, accept_peer});
    machine->mailbox = (struct mailbox){.mandate_due.fire = on_mandate_due, .report_due.fire = on_report_due};

    struct config config = config_for(machine);
    machine->node = node_create(
        &(struct node_options){&machine->keyspace.host, &heap_source_libc, describe_process}, &config);
    const struct provenance *inherited = stop_files_consume(machine);
    struct cluster_options options = node_cluster_options(machine->node);
    machine->cluster = cluster_create(&machine->control.host, &machine->drive.storage, &options,
                                      drive_read(&machine->drive));
    invariants_see_start(machine, inherited);
}

/* The node is freed in good order, but what it would say to its peers on the way out is not heard. */
static void stop(struct machine *machine, enum crash how, bool is_clean) {
    struct sim *sim = machine->sim;
    if (!machine->node) return;
    drive_interrupt(machine);
    network_abandon(sim, machine->index, how == CRASH_POWER);
    loop_stop(&machine->keyspace);
    loop_stop(&machine->control);
    events_cancel(&sim->events, &machine->exit);
    events_cancel(&sim->events, &machine->mailbox.mandate_due);
    events_cancel(&sim->events, &machine->mailbox.report_due);
    struct identity self = machine->cluster->endpoint.self;
    cluster_destroy(machine->cluster);
    if (is_clean) {
        node_close_connections(machine->node);
        stop_files_write(machine, self);
    }
    node_destroy(machine->node);
    machine->cluster = NULL;
    machine->node = NULL;
}

void machine_crash(struct machine *machine, enum crash how, int64_t downtime) {
    struct sim *sim = machine->sim;
    sim_trace(sim, "m%zu %s", machine->index, how == CRASH_POWER ? "loses power" : "is killed");
    stop(machine, how, false);
    if (how == CRASH_POWER) network_isolate(sim, machine->index, downtime);
    events_arm(&sim->events, &machine->restart, sim_now(sim) + downtime);
}

void machine_terminate(struct machine *machine, int64_t delay, int64_t downtime) {
    machine->downtime = downtime;
    events_arm(&machine->sim->events, &machine->signal, sim_now(machine->sim) + delay);
}

void machine_lose_directory(struct machine *machine) {
    assert(!machine->node);
    sim_trace(machine->sim, "m%zu loses its directory", machine->index);
    machine->drive.file.length = machine->stop_files.current.bytes.length = 0;
}

void machine_freeze(struct machine *machine, int64_t duration) {
    loop_freeze(&machine->keyspace, duration);
    loop_freeze(&machine->control, duration);
}

static void on_restart(struct timer *timer) {
    machine_start(CONTAINER_OF(timer, struct machine, restart));
}

static void on_signal(struct timer *timer) {
    struct machine *machine = CONTAINER_OF(timer, struct machine, signal);
    if (!machine->node) return;
    sim_trace(machine->sim, "m%zu is told to stop", machine->index);
    orders_stop(machine->node);
    loop_wake(&machine->keyspace);
}

static void on_exited(struct timer *timer) {
    struct machine *machine = CONTAINER_OF(timer, struct machine, exit);
    struct sim *sim = machine->sim;
    int64_t downtime = machine->downtime ? machine->downtime : sim_between(sim, 1, sim->failure_timeout);
    machine->downtime = 0;
    sim_trace(sim, "m%zu exits", machine->index);
    stop(machine, CRASH_PROCESS, true);
    events_arm(&sim->events, &machine->restart, sim_now(sim) + downtime);
}

void machine_init(struct machine *machine, struct sim *sim, size_t index) {
    *machine = (struct machine){sim,
                                index,
                                {"", CLIENT_PORT, CLIENT_PORT + CLUSTER_PORT_OFFSET},
                                .slice_us = 500,
                                .restart.fire = on_restart,
                                .signal.fire = on_signal,
                                .exit.fire = on_exited};
    snprintf(machine->address.host, sizeof machine->address.host, "m%zu", index);
    machine->steady_origin = sim_between(sim, 1, sim_one_in(sim, 4) ? SECOND : FOREVER);
    machine->drift_ppm = sim_between(sim, -DRIFT_PPM_MAX, DRIFT_PPM_MAX);
    machine->wall_origin_ms = WALL_START_MS - machine->steady_origin / MILLISECOND;
    drive_init(machine);
    stop_files_init(machine);
}

void machine_destroy(struct machine *machine) {
    stop(machine, CRASH_PROCESS, false);
    stop_files_destroy(&machine->stop_files);
    drive_destroy(&machine->drive);
}

const struct state *machine_state(const struct machine *machine) {
    static struct state blank; /* Not const, which would put all its zeros in the program's file. */
    if (machine->cluster) return &machine->cluster->consensus.state;
    return drive_read(&machine->drive) ? drive_read(&machine->drive) : &blank;
}

uint16_t machine_shard(const struct machine *machine) {
    return machine->node->role.mandate.shard_index;
}

struct mono_time machine_steady_clock(const struct machine *machine) {
    int64_t now = sim_now(machine->sim);
    return (struct mono_time){machine->steady_origin + now + now * machine->drift_ppm / 1000000};
}

struct loop *machine_listener(struct machine *machine, uint16_t port) {
    if (!machine->node) return NULL;
    return port == machine->address.port ? &machine->keyspace : &machine->control;
}

uint64_t machine_reign(const struct machine *machine) {
    return machine->node && machine->node->role.primary ? machine->node->copy.history : 0;
}

bool machine_would_serve(struct machine *machine) {
    struct node *node = machine->node;
    if (!node) return false;
    /* Put back afterwards, so that looking cannot hide a node's failure to read its clock. */
    struct mono_time now = node->now;
    struct gate gate = node->gate;
    node->now = machine_steady_clock(machine);
    gate_update(node);
    bool would_serve = node->gate.reads == VERDICT_RUN;
    node->now = now;
    node->gate = gate;
    return would_serve;
}

bool machine_holds_a_copy(const struct machine *machine) {
    return machine->node && !history_is_empty(machine->node->copy.history);
}
