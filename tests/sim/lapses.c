#include "tests/sim/lapses.h"

#include "tests/sim/array.h"
#include "tests/sim/sim.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define KEY_MARK "}lapse"

struct lapse {
    int64_t sent_at;
    const struct session *pending_on;
    bool is_acknowledged;
    size_t events;
};

static struct lapse *lapse_at(const struct lapses *lapses, size_t index) {
    return ARRAY_ITEMS(&lapses->keys, struct lapse) + index;
}

static size_t lapse_count(const struct lapses *lapses) {
    return ARRAY_COUNT(&lapses->keys, struct lapse);
}

static void count_events(struct lapses *lapses, const char *events) {
    for (const char *at = events; (at = strstr(at, KEY_MARK));) {
        at += strlen(KEY_MARK);
        lapse_at(lapses, strtoul(at, NULL, 10))->events++;
    }
}

static void on_reply(struct session *session, const char *reply) {
    struct lapses *lapses = session->context;
    if (reply && reply[0] != '-') count_events(lapses, reply);
    for (struct lapse *lapse = lapse_at(lapses, 0); lapse < lapse_at(lapses, lapse_count(lapses)); lapse++) {
        if (lapse->pending_on != session) continue;
        lapse->pending_on = NULL;
        lapse->is_acknowledged = reply && strcmp(reply, "OK") == 0;
        lapses->all_dead_at = sim_now(lapses->sim) + 3 * lapses->sim->failure_timeout;
    }
}

static void on_tick(struct timer *timer) {
    struct lapses *lapses = CONTAINER_OF(timer, struct lapses, tick);
    struct sim *sim = lapses->sim;
    unsigned tag = (unsigned)sim_between(sim, 0, TAGS - 1);
    const struct machine *primary = sim_primary_for_tag(sim, tag);
    struct session *session = primary ? &lapses->sessions[primary->index] : NULL;
    if (session && session->awaited == 0) {
        char command[64];
        snprintf(command, sizeof command, "SET {%u" KEY_MARK "%zu x PX %" PRId64, tag, lapse_count(lapses),
                 sim_between(sim, 1, 2 * sim->config.failure_timeout));
        sim_trace(sim, "  to m%zu: %s", primary->index, command);
        array_push(&lapses->keys, &(struct lapse){sim_now(sim), session}, sizeof(struct lapse));
        session_send(session, command);
    }
    events_arm(&sim->events, timer, sim_now(sim) + sim_between(sim, 1, sim->failure_timeout / 4));
}

void lapses_start(struct lapses *lapses, struct sim *sim) {
    *lapses = (struct lapses){sim, {on_tick}, sessions_create(sim, on_reply), .keys.memory = &sim->memory};
    for (size_t i = 0; i < sim->capacity; i++) lapses->sessions[i].context = lapses;
    if (sim->config.expiry_stream.max_length > 0) events_arm(&sim->events, &lapses->tick, 0);
}

void lapses_stop(struct lapses *lapses) {
    events_cancel(&lapses->sim->events, &lapses->tick);
}

void lapses_destroy(struct lapses *lapses) {
    lapses_stop(lapses);
    sessions_destroy(lapses->sessions);
    buffer_release(&lapses->keys);
}

void lapses_await_deaths(struct lapses *lapses) {
    sessions_await(lapses->sessions, 5 * SECOND); /* A reply puts off `all_dead_at`. */
    sim_run_for(lapses->sim, MAX(0, lapses->all_dead_at - sim_now(lapses->sim)));
}

void lapses_check(struct lapses *lapses) {
    struct sim *sim = lapses->sim;
    if (lapse_count(lapses) == 0) return;
    for (EACH_MEMBER(machine, sim))
        if (machine_reign(machine)) session_send(&lapses->sessions[machine->index], "XRANGE gone - +");
    sessions_await(lapses->sessions, 5 * SECOND);
    for (size_t i = 0; i < lapse_count(lapses); i++) {
        const struct lapse *lapse = lapse_at(lapses, i);
        if (lapse->sent_at > sim->invariants.last_loss_at &&
            (lapse->events > 1 || lapse->events < lapse->is_acknowledged))
            sim_violate(sim, "expiry-stream", "lapse%zu has %zu events", i, lapse->events);
    }
}
