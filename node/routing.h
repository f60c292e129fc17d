/* node/routing.h: whether a command's keys are in a slot that this node serves, in the Redis Cluster
 * protocol. */
#pragma once

#include "node/commands/call.h"

/* Only where the keyspace has slots. `flags` are the call's, with those of what it runs. If the call cannot
 * run here, it is either rejected, with the error written, or postponed, which a nested call never is. */
bool routing_accepts(struct call *call, unsigned flags);
