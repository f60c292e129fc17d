#include "tests/sim/loop.h"

#include "tests/sim/sim.h"

enum {
    WAKE_LATENCY_US = 50,
    IDLE_TURNS_MAX = 50
};

static struct loop *loop_of(struct host *host) {
    return CONTAINER_OF(host, struct loop, host);
}

static struct mono_time now(struct host *host) {
    return machine_steady_clock(loop_of(host)->machine);
}

static int64_t wall_ms(struct host *host) {
    return now(host).us / MILLISECOND + loop_of(host)->machine->wall_origin_ms;
}

static void fill_secret(struct host *host, void *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)random_next(&loop_of(host)->sim->random);
}

static void log_line(struct host *host, enum log_level level, const char *line) {
    struct machine *machine = loop_of(host)->machine;
    sim_trace(machine->sim, "m%zu %c %s", machine->index, level == LOG_WARNING ? '#' : '*', line);
}

static void run_by(struct loop *loop, int64_t at) {
    events_arm_by(&loop->sim->events, &loop->turn, MAX(at, MAX(loop->busy_until, loop->frozen_until)));
}

static void step(struct loop *loop) {
    struct sim *sim = loop->sim;
    struct mono_time began_at = now(&loop->host);
    int64_t delay =
        mono_since(mono_earlier(loop->duties.step(loop->machine), mono_add(began_at, SECOND)), began_at);
    if (delay > 0) {
        loop->idle_turns = 0;
        run_by(loop,
               sim_now(sim) + delay + sim_between(sim, 1, MILLISECOND)); /* Timers count milliseconds. */
        return;
    }
    if (++loop->idle_turns > IDLE_TURNS_MAX)
        sim_violate(sim, "spinning", "the %s loop of m%zu runs on with nothing to do", loop->duties.name,
                    loop->machine->index);
    loop->busy_until = sim_now(sim) + sim_between(sim, 10, loop->machine->slice_us);
    run_by(loop, 0);
}

static void on_turn(struct timer *timer) {
    struct loop *loop = CONTAINER_OF(timer, struct loop, turn);
    while (!loop->skips_poll && !list_is_empty(&loop->ready)) {
        struct end *end = CONTAINER_OF(loop->ready.next, struct end, ready_link);
        loop->polling = end;
        network_poll(end);
    }
    loop->polling = NULL;
    loop->skips_poll = false;
    if (loop->duties.step) step(loop);
    if (!list_is_empty(&loop->ready)) loop_wake(loop);
}

void loop_start(struct loop *loop, struct sim *sim, struct machine *machine,
                const struct loop_duties *duties) {
    assert(!loop->turn.position);
    *loop = (struct loop){{now, wall_ms, fill_secret, log_line, network_dial, network_send, network_close},
                          sim,
                          machine,
                          *duties,
                          {on_turn}};
    list_init(&loop->ready);
    loop_wake(loop);
}

void loop_stop(struct loop *loop) {
    events_cancel(&loop->sim->events, &loop->turn);
}

void loop_wake(struct loop *loop) {
    run_by(loop, sim_now(loop->sim) + sim_between(loop->sim, 1, WAKE_LATENCY_US));
}

void loop_freeze(struct loop *loop, int64_t duration) {
    if (!loop->machine || !loop->machine->node) return;
    loop->frozen_until = sim_now(loop->sim) + duration;
    /* It may have been stopped between a poll and a step, and then sees the time pass before the bytes. */
    loop->skips_poll = duration > 0 && sim_one_in(loop->sim, 2);
    loop_stop(loop);
    loop_wake(loop);
}
