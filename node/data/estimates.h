/* node/data/estimates.h: recent results of PFCOUNT, for a node that may not cache them in the values, such as
 * a replica. Each lasts until its key changes, or another takes its slot. NULL stands for none so far. */
#pragma once

#include "keyspace/keyspace.h"

struct estimates;

void estimates_keep(struct estimates **estimates, struct memory *memory, struct key key, int64_t count);
bool estimates_find(const struct estimates *estimates, struct key key, int64_t *count);
void estimates_release(struct estimates **estimates, struct memory *memory);

/* Must be told of every change, once there are any. */
void estimates_observe(struct estimates *estimates, const struct keyspace *keyspace,
                       const struct change *change);
