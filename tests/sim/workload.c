#include "tests/sim/workload.h"

#include "keyspace/base/number.h"
#include "tests/sim/array.h"
#include "tests/sim/sim.h"

enum {
    DOUBTS_MAX = 4, /* The search for an order is exponential in them. */
    OPERATIONS_MAX = HISTORY_MAX * 3 / 2,
    SENDS_PER_TIMEOUT = 12,
};

static struct operation *operation_at(const struct workload *workload, size_t index) {
    return ARRAY_ITEMS(&workload->operations, struct operation) + index;
}

static size_t operation_count(const struct workload *workload) {
    return ARRAY_COUNT(&workload->operations, struct operation);
}

static bool is_async(const struct sim *sim) {
    return sim->config.write_ack == WRITE_ACK_ASYNC;
}

/* A machine's clock drifts by up to 500 in a million, and a replica's bound gains a further thousandth. */
static struct moment moment_now(struct workload *workload) {
    int64_t now = sim_now(workload->sim);
    return (struct moment){++workload->order, now - now / 2000,
                           now + now * 3 / 2000 + workload->sim->invariants.clock_leaps};
}

static struct workload_client *client_with_room(struct workload *workload, const struct machine *machine) {
    struct workload_client *client =
        &workload->clients[machine->index][sim_between(workload->sim, 0, CLIENTS_PER_MACHINE - 1)];
    bool has_room = client->session.awaited < PIPELINE_MAX && operation_count(workload) < OPERATIONS_MAX;
    return machine->node && has_room ? client : NULL;
}

static void send(struct workload_client *client, struct operation operation) {
    struct workload *workload = client->workload;
    struct machine *machine = client->session.machine;
    size_t index = operation_count(workload);
    if (!client->session.socket) client->connection = ++workload->connections;
    operation.value = 1000 * (int64_t)(index + 1);
    operation.machine = machine->index;
    operation.connection = client->connection;
    operation.reign = machine_reign(machine);
    operation.sent = moment_now(workload);
    array_push(&workload->operations, &operation, sizeof operation);
    workload->doubts[operation.pair % WORKLOAD_PAIRS] += operation_writes(&operation);

    char command[MODEL_TEXT_MAX];
    operation_format(&operation, command);
    sim_trace(workload->sim, "  #%zu to m%zu: %s", index, machine->index, command);
    client->pipeline[client->session.awaited] = index;
    session_send(&client->session, command);
}

static bool is_refusal(const char *reply) {
    return reply[0] == '-' && strncmp(reply, "-ERR", 4) != 0;
}

static enum outcome outcome_of(const struct workload *workload, const struct operation *operation,
                               const char *reply) {
    const struct sim *sim = workload->sim;
    if (reply && is_refusal(reply)) return OUTCOME_IRRELEVANT;
    if (operation->pair < workload->first_pair) reply = NULL;
    if (operation_writes(operation)) return reply ? OUTCOME_ANSWERED : OUTCOME_UNKNOWN;
    if (!reply) return OUTCOME_IRRELEVANT;
    if (operation->reign && operation->reign == machine_reign(&sim->machines[operation->machine]))
        return OUTCOME_ANSWERED;
    return is_async(sim) ? OUTCOME_IRRELEVANT : OUTCOME_REPLICA;
}

static void on_reply(struct session *session, const char *reply) {
    struct workload_client *client = CONTAINER_OF(session, struct workload_client, session);
    struct workload *workload = client->workload;
    struct sim *sim = workload->sim;
    size_t index = client->pipeline[0];
    memmove(client->pipeline, client->pipeline + 1, session->awaited * sizeof index);
    sim_trace(sim, "  #%zu -> %s", index, reply ? reply : "(closed)");
    workload->failures += !reply || is_refusal(reply);

    struct operation *operation = operation_at(workload, index);
    operation->outcome = outcome_of(workload, operation, reply);
    operation->returned = moment_now(workload);
    if (reply) strncpy(operation->reply, reply, sizeof operation->reply - 1);
    if (operation->outcome == OUTCOME_REPLICA)
        operation->returned.fastest += sim->invariants.watches[operation->machine].longest_lead;
    if (!operation_writes(operation)) return;

    unsigned *doubts = &workload->doubts[operation->pair % WORKLOAD_PAIRS];
    if (operation->outcome == OUTCOME_IRRELEVANT && *doubts > 0) --*doubts;
    if (operation->outcome != OUTCOME_ANSWERED) return;
    *doubts = 0;
    workload->acknowledged_writes++;
    /* A stale read is likeliest right after the acknowledgement. */
    struct workload_client *reader = client_with_room(workload, sim_any_member(sim));
    if (reader && workload->tick.position && sim_one_in(sim, 2))
        send(reader, (struct operation){VERB_MGET, operation->pair});
}

static struct operation random_operation(struct workload *workload, struct machine *machine) {
    static const enum verb writes[] = {VERB_SET,    VERB_SET,     VERB_SET,     VERB_SET_NX, VERB_SET_KEEPTTL,
                                       VERB_MSET,   VERB_DEL,     VERB_INCR,    VERB_INCR,   VERB_APPEND,
                                       VERB_RENAME, VERB_PEXPIRE, VERB_PEXPIRE, VERB_PERSIST};
    struct sim *sim = workload->sim;
    struct operation operation = {sim_one_in(sim, 2) ? VERB_GET : VERB_MGET};
    operation.pair = workload->first_pair + (unsigned)sim_between(sim, 0, WORKLOAD_PAIRS - 1);
    operation.key = sim_one_in(sim, 2);
    bool is_primary = machine_reign(machine);
    unsigned doubts_max = is_primary && machine_would_serve(machine) ? DOUBTS_MAX + 2 : DOUBTS_MAX;
    bool is_overdue = workload->doubts[operation.pair % WORKLOAD_PAIRS] >= doubts_max;
    if ((is_overdue && !sim_is_settled(sim)) || sim_one_in(sim, 3) || (!is_primary && !sim_one_in(sim, 4)))
        return operation;

    operation.verb =
        sim_one_in(sim, 150) ? VERB_FLUSHALL : writes[random_below(&sim->random, COUNT_OF(writes))];
    int64_t longest_ttl = sim->config.failure_timeout * (sim_one_in(sim, 3) ? 1 : 16) / 4;
    if (operation.verb == VERB_PEXPIRE || !sim_one_in(sim, 3))
        operation.ttl_ms = sim_between(sim, 3, longest_ttl);
    return operation;
}

static void on_tick(struct timer *timer) {
    struct workload *workload = CONTAINER_OF(timer, struct workload, tick);
    struct sim *sim = workload->sim;
    /* Whoever believes that it is the primary gets the most. */
    struct machine *machine = sim_any_member(sim);
    for (size_t tries = 1; tries < sim->size && !machine_reign(machine); tries++)
        machine = sim_any_member(sim);
    struct workload_client *client = client_with_room(workload, machine);
    while (client && client->session.awaited < PIPELINE_MAX) {
        send(client, random_operation(workload, machine));
        if (!sim_one_in(sim, 3)) break;
    }
    int64_t pause = sim_one_in(sim, 3) ? sim->network.latency : 3 * sim->failure_timeout / SENDS_PER_TIMEOUT;
    events_arm(&sim->events, timer, sim_now(sim) + sim_between(sim, 0, pause));
}

/* Enters a change that no client asked for. */
static void record(struct workload *workload, struct operation operation) {
    operation.connection = ++workload->connections;
    operation.sent = operation.returned = moment_now(workload);
    array_push(&workload->operations, &operation, sizeof operation);
}

static void on_rollback(void *listener) {
    ((struct workload *)listener)->first_pair += WORKLOAD_PAIRS;
}

/* It is a DEL that a failover may undo, until somebody has been shown its effect. */
static void on_eviction(void *listener, struct slice key) {
    struct workload *workload = listener;
    int64_t pair;
    if (key.data[0] > 'b' || !number_parse((struct slice){key.data + 1, key.length - 1}, &pair)) return;
    sim_trace(workload->sim, "  %.*s is evicted", (int)key.length, key.data);
    record(workload,
           (struct operation){VERB_DEL, (unsigned)pair, key.data[0] == 'b', .outcome = OUTCOME_UNKNOWN});
}

static void on_promotion(void *listener, bool starts_empty) {
    struct workload *workload = listener;
    if (is_async(workload->sim)) {
        on_rollback(workload);
    } else if (starts_empty) {
        /* The invariants have seen to it that the loss is one that the promises allow. */
        record(workload, (struct operation){VERB_FLUSHALL, .outcome = OUTCOME_ANSWERED, .reply = "OK"});
    }
}

void workload_start(struct workload *workload, struct sim *sim) {
    *workload = (struct workload){sim, {on_tick}, .operations.memory = &sim->memory};
    for (size_t site = 0; site < MACHINES_MAX; site++) {
        for (size_t i = 0; i < CLIENTS_PER_MACHINE; i++) {
            workload->clients[site][i].workload = workload;
            session_init(&workload->clients[site][i].session, &sim->machines[site], on_reply);
        }
    }
    sim->invariants.promoted = on_promotion;
    sim->invariants.rolled_back = on_rollback;
    sim->invariants.evicted = on_eviction;
    sim->invariants.listener = workload;
    events_arm(&sim->events, &workload->tick, 0);
}

void workload_stop(struct workload *workload) {
    events_cancel(&workload->sim->events, &workload->tick);
}

void workload_destroy(struct workload *workload) {
    workload_stop(workload);
    for (EACH_MEMBER(machine, workload->sim))
        for (size_t i = 0; i < CLIENTS_PER_MACHINE; i++)
            session_destroy(&workload->clients[machine->index][i].session);
    buffer_release(&workload->operations);
}

static bool all_are_answered(struct sim *sim) {
    const struct workload *workload = sim->invariants.listener;
    for (EACH_MEMBER(machine, sim))
        for (size_t i = 0; i < CLIENTS_PER_MACHINE; i++)
            if (workload->clients[machine->index][i].session.awaited > 0) return false;
    return true;
}

bool workload_probe(struct workload *workload) {
    static_assert(WORKLOAD_PAIRS < PIPELINE_MAX, "a probe is one pipeline");
    struct sim *sim = workload->sim;
    int64_t patience = 5 * SECOND + 5 * sim->failure_timeout;
    if (!sim_run_until(sim, all_are_answered, patience) || !sim_primary(sim)) return false;
    workload->failures = 0;
    for (EACH_MEMBER(machine, sim))
        for (unsigned i = 0; i < WORKLOAD_PAIRS && sim_wants_copy_on(sim, machine); i++)
            send(workload->clients[machine->index], (struct operation){VERB_MGET, workload->first_pair + i});
    send(workload->clients[sim_primary(sim)->index], (struct operation){VERB_INCR, workload->first_pair});
    return sim_run_until(sim, all_are_answered, patience) && workload->failures == 0;
}

void workload_check(struct workload *workload) {
    for (unsigned pair = 0; pair < workload->first_pair + WORKLOAD_PAIRS; pair++)
        history_check(workload->sim, operation_at(workload, 0), operation_count(workload), pair);
}
