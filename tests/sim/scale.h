/* tests/sim/scale.h: what a large cluster costs, and how soon it recovers. Each shard has three members, one
 * on each of three hosts. The failure timeout is a second, a message takes 0.2 ms and a save 5 ms at most.
 * Time spent computing does not count. */
#pragma once

#include "tests/sim/sim.h"

struct scale_figures {
    size_t topology_bytes;
    struct traffic voter, other; /* On one control loop, in an idle second. */
    /* Until every shard can confirm writes again: without one primary, and without a whole host. */
    int64_t failover, host_loss;
    uint64_t host_loss_versions; /* How many topologies that took. */
    size_t host_loss_bytes;      /* Through the busiest control loop, meanwhile. */
};

/* The machines must be three for each shard, with `cluster-enabled`, and yet to be started. Leaves them
 * settled. */
void scale_found(struct sim *sim);

/* After that. Unless the cluster recovers, it violates `progress`. */
struct scale_figures scale_measure(struct sim *sim);
