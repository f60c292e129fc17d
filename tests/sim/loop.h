/* tests/sim/loop.h: one event loop, and the host that it offers. A turn polls the sockets and then steps. */
#pragma once

#include "tests/sim/network.h"

struct machine;

/* The clients' loop has only a name. */
struct loop_duties {
    const char *name;
    struct mono_time (*step)(struct machine *machine);
    void (*accept)(struct machine *machine, struct end *end);
};

struct loop {
    struct host host;
    struct sim *sim;
    struct machine *machine;
    struct loop_duties duties;
    struct timer turn;
    struct list ready;
    const struct end *polling; /* While its events are being delivered. */
    int64_t busy_until, frozen_until, dialled_at;
    bool skips_poll;
    struct traffic {
        size_t messages, bytes;
    } traffic;           /* Sent and received. */
    unsigned idle_turns; /* In a row, each asking for the next at once. Whoever sees real work resets it. */
};

void loop_start(struct loop *loop, struct sim *sim, struct machine *machine,
                const struct loop_duties *duties);
void loop_stop(struct loop *loop);
void loop_wake(struct loop *loop);

/* Its clocks keep running, and its sockets fill. A duration of zero thaws it. Harmless while its machine is
 * down. */
void loop_freeze(struct loop *loop, int64_t duration);
