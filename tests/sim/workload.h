/* tests/sim/workload.h: clients that send random commands to every member, and record what they are told.
 * They reach every machine whatever the partitions, so each side of a split has some.
 * They mostly follow MOVED, and one of each machine's two reads from replicas. */
#pragma once

#include "tests/sim/history.h"
#include "tests/sim/session.h"
#include "tests/sim/sim.h"

enum {
    WORKLOAD_PAIRS = TAGS,
    CLIENTS_PER_MACHINE = 2,
    PIPELINE_MAX = 4
};

struct workload_client {
    struct session session;
    struct workload *workload;
    uint64_t connection;
    size_t pipeline[PIPELINE_MAX]; /* The operations that await a reply, oldest first. */
};

struct workload {
    struct sim *sim;
    struct timer tick;
    struct buffer operations;
    uint64_t order, connections;
    unsigned first_pair; /* New keys follow what may undo writes: a recovery, or an async failover. */
    unsigned doubts[WORKLOAD_PAIRS]; /* Writes sent since the last that was acknowledged. */
    size_t acknowledged_writes, failures;
    enum form forms[WORKLOAD_PAIRS];
    size_t flush; /* The latest. Only one is pending at a time, so that it can be told when it runs. */
    struct buffer command;
    struct workload_client (*clients)[CLIENTS_PER_MACHINE];
};

void workload_start(struct workload *workload, struct sim *sim);
void workload_stop(struct workload *workload);
void workload_destroy(struct workload *workload);

/* Reads every key on every copy, and writes one. Returns whether all of that succeeded. */
bool workload_probe(struct workload *workload);

/* Runs the checkers of tests/sim/history.h. */
void workload_check(struct workload *workload);
