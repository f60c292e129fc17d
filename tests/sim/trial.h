/* tests/sim/trial.h: one seed's run. It shapes a cluster, works it under faults, heals them, and then checks
 * the clients' history and
 *
 *   availability  With one member gone for good, a primary serves, if a majority and an in-sync copy are
 *                 left.
 *   progress      Every member gets back in sync and serves, a write is accepted, a move is completed, and no
 *                 dead key is left.
 *   strays        No shard is left with a key of another's. */
#pragma once

#include "tests/sim/sim.h"

struct trial {
    struct violation violation;
    uint64_t trace_digest; /* Of every line that a verbose run would print. */
    uint64_t failovers, moves;
    size_t faults, acknowledged_writes;
};

struct trial trial_run(uint64_t seed, bool verbose);
