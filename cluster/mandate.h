/* cluster/mandate.h: the two values that a node's loops exchange.
 *
 * Each is the whole of what one loop needs from the other, so only the latest matters, and either may be
 * delayed or skipped without harm. */
#pragma once

#include "cluster/topology.h"
#include "replication/primary.h"

/* From the control loop: what the keyspace loop is to be. */
struct mandate {
    uint64_t serial;
    struct identity self;
    struct topology topology;
    struct mono_time lease_until; /* In the role, and the epoch, that the topology gives. */
    size_t awaited_count;         /* For a primary: the in-sync set, and those joining or leaving it. */
    struct identity awaited[REPLICAS_MAX];
};

/* From the keyspace loop: how it is doing. */
struct report {
    struct mono_time made_at;
    uint64_t mandate_serial; /* The latest that it obeys. */
    uint64_t epoch;          /* Of that mandate. */
    uint64_t history, offset;
    size_t progress_count;
    struct progress progress[REPLICAS_MAX];
};
