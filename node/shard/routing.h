/* node/shard/routing.h: whether a command's keys are in a slot that this node serves, in the Redis Cluster
 * protocol. */
#pragma once

#include "node/node.h"

bool routing_examine(struct call *call, unsigned flags);

/* Only where the keyspace has slots. `flags` are the call's, with those of what it runs. If the call cannot
 * run here, it is either rejected, with the error written, or postponed, which a nested call never is. */
static ALWAYS_INLINE bool routing_accepts(struct call *call, unsigned flags) {
    const struct key_positions *keys = &call->command->keys;
    const struct slot_map *map = call->keyspace->slots;
    bool is_usual = keys->last == 1 && call->count > 1 && !keys->more && !(flags & NAMES_CHANNELS) &&
                    call->node->role.primary && !call->client->transaction.is_open;
    return LIKELY(is_usual && map->states[slot_of_key(map, call->args[1])] == SLOT_OWNED) ||
           routing_examine(call, flags);
}

/* As client_postpone. But a cluster client that has waited out its patience gets CLUSTERDOWN. */
void routing_postpone(struct call *call, unsigned flags);

/* For the commands that only cluster mode has. */
MUST_USE enum status routing_require_slots(struct call *call);
