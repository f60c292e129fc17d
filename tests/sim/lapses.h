/* tests/sim/lapses.h: a client that sets keys once and leaves them to die, and the checker
 *
 *   expiry-stream  In all the shards' expiry streams together, each key that was acknowledged has one event,
 *                  and any other at most one. Keys from before a flush or a permitted loss are excused. */
#pragma once

#include "tests/sim/session.h"

#define LAPSES_SETTING "expiry-stream gone 100000"

struct lapses {
    struct sim *sim;
    struct timer tick;
    struct session *sessions;
    struct buffer keys;
    int64_t all_dead_at;
};

/* Without that setting it does nothing. */
void lapses_start(struct lapses *lapses, struct sim *sim);
void lapses_stop(struct lapses *lapses);
void lapses_destroy(struct lapses *lapses);

void lapses_await_deaths(struct lapses *lapses);
void lapses_check(struct lapses *lapses); /* After that, in a settled cluster. */
