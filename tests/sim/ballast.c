#include "tests/sim/ballast.h"

#include "tests/sim/sim.h"

#include <inttypes.h>

enum {
    BURSTS_TO_FILL = 8,
    CHANGES_PER_BURST = 8
};

/* Filling uses SETRANGE, which makes a long value from a short command. */
static void format_change(struct ballast *ballast, struct buffer *command) {
    struct sim *sim = ballast->sim;
    bool is_filling = ballast->next < ballast->keys;
    int64_t key = is_filling ? ballast->next++ : sim_between(sim, 0, ballast->keys - 1);
    int64_t number = sim_between(sim, 0, ballast->keys - 1),
            ttl = sim_between(sim, 1, 4 * sim->config.failure_timeout);
    switch (is_filling ? 0 : sim_between(sim, 1, 8)) {
    case 0: buffer_printf(command, "SETRANGE k%" PRId64 " %" PRId64 " x", key, ballast->value_bytes); break;
    case 1: buffer_printf(command, "DEL k%" PRId64, key); break;
    case 2: buffer_printf(command, "APPEND k%" PRId64 " %" PRId64, key, number); break;
    case 3: buffer_printf(command, "RENAME k%" PRId64 " k%" PRId64, key, number); break;
    case 4: buffer_printf(command, "PEXPIRE k%" PRId64 " %" PRId64, key, ttl); break;
    default: buffer_printf(command, "SET k%" PRId64 " %0*" PRId64, key, (int)ballast->value_bytes, number);
    }
    *buffer_reserve(command, 1) = '\0';
}

static void on_tick(struct timer *timer) {
    struct ballast *ballast = CONTAINER_OF(timer, struct ballast, tick);
    struct sim *sim = ballast->sim;
    struct machine *primary = sim_primary(sim);
    int64_t pause = sim->failure_timeout / 4;
    if (primary && ballast->sessions[primary->index].awaited == 0) {
        struct buffer command = {.memory = &sim->memory};
        int64_t count = ballast->next < ballast->keys ? ballast->keys / BURSTS_TO_FILL : CHANGES_PER_BURST;
        for (; count > 0; count--, command.length = 0) {
            format_change(ballast, &command);
            session_send(&ballast->sessions[primary->index], command.data);
        }
        buffer_release(&command);
    }
    /* Changes matter most while a sync is walking the keys. */
    if (primary && primary->node->role.primary->walking) pause = primary->slice_us;
    events_arm(&sim->events, timer, sim_now(sim) + sim_between(sim, 1, pause));
}

void ballast_start(struct ballast *ballast, struct sim *sim, int64_t keys, int64_t value_bytes) {
    *ballast = (struct ballast){sim, {on_tick}, keys, value_bytes};
    for (size_t i = 0; i < MACHINES_MAX; i++) session_init(&ballast->sessions[i], &sim->machines[i], NULL);
    if (keys > 0) events_arm(&sim->events, &ballast->tick, 0);
}

void ballast_stop(struct ballast *ballast) {
    events_cancel(&ballast->sim->events, &ballast->tick);
}

void ballast_destroy(struct ballast *ballast) {
    ballast_stop(ballast);
    for (EACH_MEMBER(machine, ballast->sim)) session_destroy(&ballast->sessions[machine->index]);
}
