/* node/routing.h: whether a command's keys are in a slot that this node serves, in the Redis Cluster
 * protocol. */
#pragma once

#include "node/commands/call.h"

/* Only where the keyspace has slots. `flags` are the call's, with those of what it runs. If the call cannot
 * run here, it is either rejected, with the error written, or postponed, which a nested call never is. */
bool routing_accepts(struct call *call, unsigned flags);

/* As client_postpone. But a cluster client that has waited out its patience gets CLUSTERDOWN. */
void routing_postpone(struct call *call, unsigned flags);

/* For the commands that only cluster mode has. */
MUST_USE enum status routing_require_slots(struct call *call);
