/* tests/sim/machine.h: one machine: its clocks, its disk, and the node that runs on it, wired as node/io/
 * wires a real one. */
#pragma once

#include "node/node.h"
#include "tests/sim/drive.h"
#include "tests/sim/invariants.h"
#include "tests/sim/loop.h"
#include "tests/sim/stop_files.h"

enum {
    HANDED_OVER_MAX = 16
};

/* What the two loops pass each other. Only the latest of each value is kept. */
struct mailbox {
    struct mandate mandate;
    struct report report;
    struct timer mandate_due, report_due;
    bool has_mandate, has_report;
    size_t replica_count;
    struct end *replicas[HANDED_OVER_MAX];
};

struct machine {
    struct sim *sim;
    size_t index;
    struct address address;        /* Change it only while the machine is down. */
    bool vote_only;                /* Likewise. */
    const struct machine *contact; /* If set, `join` names it. */
    size_t peer_count;             /* If not 0, `peers` lists only the first so many machines. */
    bool is_held_down;             /* By the operator: nothing starts it. */
    int64_t steady_origin, drift_ppm, wall_origin_ms;
    int64_t slice_us;           /* The longest that a turn of background work takes. */
    int64_t mailbox_slow_until; /* Its loops then hear of each other up to a failure timeout late. */
    struct drive drive;
    struct stop_files stop_files;
    struct timer restart, signal, exit;
    int64_t downtime; /* After its next clean exit. If zero, it is soon started again. */

    struct node *node; /* Both are NULL while it is down. */
    struct cluster *cluster;
    struct loop keyspace, control;
    struct watch watch;
    struct mailbox mailbox;
};

enum crash {
    CRASH_PROCESS, /* The kernel closes its connections. */
    CRASH_POWER,   /* No other machine hears from it until it is back. */
};

void machine_init(struct machine *machine, struct sim *sim, size_t index);
void machine_destroy(struct machine *machine);

/* Unless it has a `contact` or a `peer_count`, `peers` lists the present addresses of its cluster's machines.
 * If it has no topology and those are no longer the founders, `join` names one of them instead. Harmless if
 * it is running. */
void machine_start(struct machine *machine);
/* It starts again after `downtime`, which may be FOREVER. */
void machine_crash(struct machine *machine, enum crash how, int64_t downtime);
/* Its node is told to stop after `delay`, if it is running then. */
void machine_terminate(struct machine *machine, int64_t delay, int64_t downtime);
void machine_lose_directory(struct machine *machine);
void machine_freeze(struct machine *machine, int64_t duration); /* Both loops. Zero thaws them. */

/* What its node knows, or would on starting. Blank if it has no directory. */
const struct state *machine_state(const struct machine *machine);
/* The shard that its running node works for. */
uint16_t machine_shard(const struct machine *machine);

struct mono_time machine_steady_clock(const struct machine *machine);
struct loop *machine_listener(struct machine *machine, uint16_t port); /* NULL if it would refuse. */

/* The epoch in which it believes that it is the primary, or 0. */
uint64_t machine_reign(const struct machine *machine);
/* Whether a read that arrived at this instant would run. */
bool machine_would_serve(struct machine *machine);
/* Whether it holds a whole copy of some epoch's data, however old. */
bool machine_holds_a_copy(const struct machine *machine);
