/* tests/sim/census.h: what a machine stores, by a walk that trusts none of the keyspace's own bookkeeping. */
#pragma once

#include "keyspace/slot.h"

struct machine;

struct census {
    uint64_t digest;
    size_t keys;
    size_t dead;   /* Keys that are dead, or have a dead field, by its last clock reading. */
    size_t strays; /* Keys that the latest topology gives to another shard. */
};

struct census census_take(const struct machine *machine);

/* Of those slots alone, with a digest that is the same on any shard's clock. */
struct census census_of_slots(const struct machine *machine, struct slot_range slots);
