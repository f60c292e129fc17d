#include "tests/sim/workload.h"

#include "cluster/sharding.h"
#include "keyspace/base/number.h"
#include "tests/sim/array.h"

#include <ctype.h>
#include <stdlib.h>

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
    return (struct moment){++workload->order, now - now / 2000 - workload->sim->invariants.clock_lags,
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
    bool is_new = !client->session.socket;
    if (is_new) client->connection = ++workload->connections;
    if (operation.verb == VERB_FLUSHALL) workload->flush = index;
    operation.form = workload->forms[operation.pair % WORKLOAD_PAIRS];
    operation.value = 1000 * (int64_t)(index + 1);
    operation.machine = machine->index;
    operation.connection = client->connection;
    operation.reign = machine_reign(machine);
    operation.sent = moment_now(workload);
    array_push(&workload->operations, &operation, sizeof operation);
    workload->doubts[operation.pair % WORKLOAD_PAIRS] += operation_writes(&operation);

    const char *command = operation_format(&operation, &workload->command);
    sim_trace(workload->sim, "  #%zu to m%zu: %s", index, machine->index, command);
    client->pipeline[client->session.awaited] = index;
    struct buffer opening = {.memory = workload->command.memory};
    if (is_new && workload->sim->config.cluster_enabled && client == workload->clients[machine->index])
        buffer_printf(&opening, "READONLY;%s", command);
    session_send(&client->session, opening.data ? opening.data : command);
    buffer_release(&opening);
}

static bool is_refusal(const char *reply) {
    return reply[0] == '-' && isupper(reply[1]) && strncmp(reply, "-ERR", 4) != 0;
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

static void follow_redirection(struct workload *workload, struct operation operation, const char *reply) {
    struct sim *sim = workload->sim;
    char *host;
    if (strtoul(reply + strlen("-MOVED "), &host, 10) != sim_slot_of_tag(sim, operation.pair))
        sim_violate(sim, "one-owner", "%s names another slot than the key's", reply);
    const struct machine *named = &sim->machines[strtoul(host + strlen(" m"), NULL, 10)];
    struct workload_client *client = client_with_room(workload, named);
    bool may_write = workload->doubts[operation.pair % WORKLOAD_PAIRS] < DOUBTS_MAX;
    if (client && workload->tick.position && operation.pair >= workload->first_pair &&
        (may_write || !operation_writes(&operation)) && !sim_one_in(sim, 4))
        send(client,
             (struct operation){operation.verb, operation.pair, operation.key, .ttl_ms = operation.ttl_ms});
}

/* Most often one that believes that it has the pair, and with `as_primary` that it may write. */
static struct machine *machine_for(struct sim *sim, unsigned pair, bool as_primary) {
    uint16_t slot = sim_slot_of_tag(sim, pair);
    struct machine *machine = sim_any_member(sim);
    for (size_t tries = 1; tries < sim->size; tries++, machine = sim_any_member(sim))
        if (machine->node && machine->node->role.mandate.serial && (!as_primary || machine_reign(machine)) &&
            sharding_owner(&machine->node->role.mandate.topology, slot) == machine_shard(machine))
            break;
    return machine;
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
        operation->returned.fastest += sim->machines[operation->machine].watch.longest_lead;

    unsigned *doubts = &workload->doubts[operation->pair % WORKLOAD_PAIRS];
    if (operation_writes(operation) && operation->outcome == OUTCOME_IRRELEVANT && *doubts > 0) --*doubts;
    if (reply && strncmp(reply, "-MOVED ", 7) == 0) {
        follow_redirection(workload, *operation, reply);
        return;
    }
    if (!operation_writes(operation) || operation->outcome != OUTCOME_ANSWERED) return;
    *doubts = 0;
    workload->acknowledged_writes++;
    /* A stale read is likeliest right after the acknowledgement. */
    struct workload_client *reader = client_with_room(workload, machine_for(sim, operation->pair, false));
    if (reader && workload->tick.position && sim_one_in(sim, 2))
        send(reader, (struct operation){VERB_MGET, operation->pair});
}

static bool is_flush_pending(const struct workload *workload) {
    return workload->flush > 0 && operation_at(workload, workload->flush)->outcome == OUTCOME_PENDING;
}

static enum verb random_write(struct workload *workload, enum form form) {
    static const enum verb writes[] = {
        VERB_SET,     VERB_SET,     VERB_SET,         VERB_SET_NX, VERB_SET_KEEPTTL,  VERB_MSET,
        VERB_DEL,     VERB_INCR,    VERB_INCR,        VERB_APPEND, VERB_RENAME,       VERB_PEXPIRE,
        VERB_PEXPIRE, VERB_PERSIST, VERB_TRANSACTION, VERB_SCRIPT, VERB_PUSH,         VERB_PUSH,
        VERB_PUSH,    VERB_PUSH,    VERB_PUSH,        VERB_POP,    VERB_BLOCKING_POP, VERB_MOVE};
    struct sim *sim = workload->sim;
    if (sim_one_in(sim, 150) && operation_count(workload) > 0 && !is_flush_pending(workload))
        return VERB_FLUSHALL;
    enum verb verb;
    do verb = writes[random_below(&sim->random, COUNT_OF(writes))];
    while (!form_has_verb(form, verb));
    return verb;
}

static struct operation random_operation(struct workload *workload, struct machine *machine, unsigned pair) {
    struct sim *sim = workload->sim;
    struct operation operation = {sim_one_in(sim, 2) ? VERB_GET : VERB_MGET, pair};
    operation.key = sim_one_in(sim, 2);
    bool is_primary = machine_reign(machine);
    unsigned doubts_max = is_primary && machine_would_serve(machine) ? DOUBTS_MAX + 2 : DOUBTS_MAX;
    bool is_overdue = workload->doubts[pair % WORKLOAD_PAIRS] >= doubts_max;
    if ((is_overdue && !sim_is_settled(sim)) || sim_one_in(sim, 3) || (!is_primary && !sim_one_in(sim, 4)))
        return operation;

    operation.verb = random_write(workload, workload->forms[pair % WORKLOAD_PAIRS]);
    bool blocks = operation.verb == VERB_BLOCKING_POP;
    int64_t longest_ttl = sim->config.failure_timeout * (blocks ? 2 : sim_one_in(sim, 3) ? 1 : 16) / 4;
    if (operation.verb == VERB_PEXPIRE || blocks || !sim_one_in(sim, 3))
        operation.ttl_ms = sim_between(sim, 3, longest_ttl);
    return operation;
}

static unsigned any_pair(struct workload *workload) {
    return workload->first_pair + (unsigned)sim_between(workload->sim, 0, WORKLOAD_PAIRS - 1);
}

static void on_tick(struct timer *timer) {
    struct workload *workload = CONTAINER_OF(timer, struct workload, tick);
    struct sim *sim = workload->sim;
    unsigned pair = any_pair(workload);
    struct machine *machine = machine_for(sim, pair, true);
    struct workload_client *client = client_with_room(workload, machine);
    for (; client && client->session.awaited < PIPELINE_MAX; pair = any_pair(workload)) {
        send(client, random_operation(workload, machine, pair));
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

static void on_rollback(void *context) {
    ((struct workload *)context)->first_pair += WORKLOAD_PAIRS;
}

/* It is a DEL that a failover may undo, until somebody has been shown its effect. */
static void on_eviction(void *context, struct slice key) {
    struct workload *workload = context;
    int64_t pair;
    if (key.data[1] != '{' || !number_parse((struct slice){key.data + 2, key.length - 3}, &pair)) return;
    sim_trace(workload->sim, "  %.*s is evicted", (int)key.length, key.data);
    struct operation deletion = {VERB_DEL, (unsigned)pair, key.data[0] == 'b', .outcome = OUTCOME_UNKNOWN};
    if (key.data[0] == 'h') {
        deletion.verb = VERB_FLUSHALL;
        deletion.spared = ~(1U << pair % WORKLOAD_PAIRS);
    }
    record(workload, deletion);
}

static unsigned pairs_elsewhere(const struct workload *workload, const struct machine *primary) {
    unsigned bits = 0;
    for (unsigned i = 0; i < WORKLOAD_PAIRS; i++) {
        uint16_t slot = sim_slot_of_tag(workload->sim, workload->first_pair + i);
        if (sharding_owner(&primary->node->role.mandate.topology, slot) != machine_shard(primary))
            bits |= 1U << i;
    }
    return bits;
}

static void on_flush(void *context, const struct machine *primary) {
    struct workload *workload = context;
    operation_at(workload, workload->flush)->spared = pairs_elsewhere(workload, primary);
}

/* The invariants have seen to it that the loss is one that the promises allow. */
static void on_empty_start(void *context, const struct machine *primary) {
    record(context, (struct operation){VERB_FLUSHALL, .spared = pairs_elsewhere(context, primary),
                                       .outcome = OUTCOME_ANSWERED, .reply = "OK"});
}

void workload_start(struct workload *workload, struct sim *sim) {
    static const struct loss_listener listener = {on_flush, on_empty_start, on_rollback, on_eviction};
    *workload =
        (struct workload){sim, {on_tick}, .operations.memory = &sim->memory, .command.memory = &sim->memory};
    workload->clients = memory_allocate(&sim->memory, sim->capacity * sizeof *workload->clients);
    for (size_t site = 0; site < sim->capacity; site++) {
        for (size_t i = 0; i < CLIENTS_PER_MACHINE; i++) {
            workload->clients[site][i].workload = workload;
            session_init(&workload->clients[site][i].session, &sim->machines[site], on_reply);
        }
    }
    for (size_t i = 1; i < WORKLOAD_PAIRS; i++)
        workload->forms[i] = (enum form)sim_between(sim, 0, FORMS - 1);
    sim->invariants.listener = &listener;
    sim->invariants.context = workload;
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
    memory_free(&workload->sim->memory, workload->clients,
                workload->sim->capacity * sizeof *workload->clients);
    buffer_release(&workload->command);
    buffer_release(&workload->operations);
}

static bool all_are_answered(struct sim *sim) {
    const struct workload *workload = sim->invariants.context;
    for (EACH_MEMBER(machine, sim))
        for (size_t i = 0; i < CLIENTS_PER_MACHINE; i++)
            if (workload->clients[machine->index][i].session.awaited > 0) return false;
    return true;
}

bool workload_probe(struct workload *workload) {
    static_assert(WORKLOAD_PAIRS < PIPELINE_MAX, "a probe is one pipeline");
    struct sim *sim = workload->sim;
    int64_t patience = 5 * SECOND + 5 * sim->failure_timeout;
    if (!sim_run_until(sim, all_are_answered, patience)) return false;
    workload->failures = 0;
    for (unsigned pair = workload->first_pair; pair < workload->first_pair + WORKLOAD_PAIRS; pair++) {
        const struct machine *primary = sim_primary_for_tag(sim, pair);
        if (!primary) return false;
        for (EACH_MEMBER(machine, sim))
            if (sim_wants_copy_on(sim, machine) && sim_shard_of(sim, machine) == machine_shard(primary))
                send(workload->clients[machine->index], (struct operation){VERB_MGET, pair});
        if (pair == workload->first_pair)
            send(workload->clients[primary->index], (struct operation){VERB_INCR, pair});
    }
    return sim_run_until(sim, all_are_answered, patience) && workload->failures == 0;
}

void workload_check(struct workload *workload) {
    for (unsigned pair = 0; pair < workload->first_pair + WORKLOAD_PAIRS; pair++)
        history_check(workload->sim, operation_at(workload, 0), operation_count(workload), pair);
}
