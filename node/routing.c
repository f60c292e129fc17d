#include "node/routing.h"

#include "cluster/sharding.h"
#include "node/commands/vetting.h"
#include "node/node.h"
#include "node/published.h"

enum {
    NO_SLOT = UINT16_MAX
};

/* Returns false if the keys are in more than one slot. The local key goes with any. */
static bool find_slot(const struct call *call, uint16_t *slot) {
    for (struct key_walk key = command_keys(call->command, call->args, call->count); key_walk_next(&key);) {
        uint16_t its = slot_of_key(call->keyspace->slots, call->args[key.at]);
        if (its == SLOT_LOCAL) continue;
        if (*slot != NO_SLOT && its != *slot) return false;
        *slot = its;
    }
    return true;
}

static void redirect(struct call *call, uint16_t slot) {
    const struct mandate *mandate = &call->node->role.mandate;
    uint16_t owner = sharding_owner(&mandate->topology, slot);
    const struct member *primary =
        topology_member(&mandate->topology, mandate->topology.shards[owner].primary.node);
    if (call->origin == CALL_IN_SCRIPT) {
        call_fail(call, "ERR Script attempted to access a non local key in a cluster node");
    } else if (!primary || primary->id == mandate->self.node) {
        call_fail(call, "CLUSTERDOWN The cluster is down");
    } else {
        call_fail(call, "MOVED %u %s:%u", slot,
                  published_address(published_host(call->client), primary->address).host,
                  primary->address.port);
    }
}

/* The flags under which the gate holds a command until its slot has a primary that serves it, or 0 if it has.
 */
static unsigned flags_to_wait_under(const struct node *node, uint16_t slot) {
    const struct mandate *mandate = &node->role.mandate;
    if (node->copy.keyspace.slots->states[slot] == SLOT_IN_TRANSIT && node->gate.is_switching)
        return ALL_KEYS;
    bool is_ours = sharding_owner(&mandate->topology, slot) == mandate->shard_index;
    return is_ours && node->gate.writes == VERDICT_AWAIT_LEASE ? WRITES : 0;
}

bool routing_accepts(struct call *call, unsigned flags) {
    struct client *client = call->client;
    struct transaction *transaction = &client->transaction;
    bool is_of_transaction =
        UNLIKELY(transaction->is_open) && call->origin == CALL_DIRECT && !transaction->is_doomed;
    if (is_of_transaction && flags & UNQUEUED && !(flags & RUNS_QUEUE)) return true;
    uint16_t slot = is_of_transaction && transaction->has_slot ? transaction->slot : NO_SLOT;
    bool has_one_slot = find_slot(call, &slot);
    if (slot == NO_SLOT) return true;
    if (is_of_transaction) {
        transaction->has_slot = true;
        transaction->slot = slot;
    }
    bool suits_role =
        call->node->role.primary || call_is_nested(call) || (client->reads_replicas && !(flags & WRITES));
    if (LIKELY(has_one_slot && suits_role && call->keyspace->slots->states[slot] == SLOT_OWNED)) return true;

    size_t reply_start = call->reply->bytes.length;
    unsigned waits_under = call->origin == CALL_DIRECT ? flags_to_wait_under(call->node, slot) : 0;
    if (!has_one_slot) {
        call_fail(call, "CROSSSLOT Keys in request don't hash to the same slot");
    } else if (waits_under) {
        client_postpone(client, waits_under);
        return false;
    } else {
        redirect(call, slot);
    }
    vetting_reject(call, reply_start);
    return false;
}
