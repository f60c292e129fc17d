/* tests/sim/events.h: true time, and the timers that move it. Timers due together fire in the order armed. */
#pragma once

#include "keyspace/base/buffer.h"
#include "keyspace/base/time.h"

#define FOREVER (1000000 * SECOND)

/* Embedded in its owner, and started as `{fire}`. Cancel it before freeing the owner. */
struct timer {
    void (*fire)(struct timer *timer);
    int64_t at;
    uint64_t order;
    size_t position; /* In the heap, from 1. Zero unless it is armed. */
};

struct events {
    int64_t now; /* Microseconds since the run began. */
    uint64_t armed;
    struct buffer heap;
};

void events_arm(struct events *events, struct timer *timer, int64_t at);
void events_arm_by(struct events *events, struct timer *timer, int64_t at); /* Never postpones it. */
void events_cancel(struct events *events, struct timer *timer);

/* Fires the next timer. If none is due by `limit`, moves time there instead and returns false. */
bool events_fire_next(struct events *events, int64_t limit);
