#include "node/shard/routing.h"

#include "cluster/sharding.h"
#include "node/clients/published.h"
#include "node/commands/vetting.h"
#include "node/node.h"

#define CLUSTER_IS_DOWN "CLUSTERDOWN The cluster is down"

enum {
    NO_SLOT = SLOT_LOCAL, /* The local key goes with any other. */
    MANY_SLOTS,
};

static uint16_t combine(uint16_t slot, uint16_t other) {
    return slot == NO_SLOT ? other : other == NO_SLOT || other == slot ? slot : MANY_SLOTS;
}

static uint16_t slot_of_keys(const struct call *call) {
    uint16_t slot = NO_SLOT;
    for (struct key_walk key = command_keys(call->command, call->args, call->count); key_walk_next(&key);)
        slot = combine(slot, slot_of_key(call->keyspace->slots, call->args[key.at]));
    return slot;
}

static uint16_t slot_of_channels(const struct call *call) {
    uint16_t slot = NO_SLOT;
    if (call->command->flags & ANY_SLOT) return slot;
    for (struct key_walk key = command_keys(call->command, call->args, call->count); key_walk_next(&key);)
        slot = combine(slot, slot_of_name(call->keyspace->slots, call->args[key.at]));
    return slot;
}

static void redirect(struct call *call, uint16_t slot) {
    const struct mandate *mandate = &call->node->role.mandate;
    uint16_t owner = sharding_owner(&mandate->topology, slot);
    const struct member *primary =
        topology_member(&mandate->topology, mandate->topology.shards[owner].primary.node);
    if (call->origin == CALL_IN_SCRIPT) {
        call_fail(call, "ERR Script attempted to access a non local key in a cluster node");
    } else if (!primary || primary->id == mandate->self.node) {
        call_fail(call, CLUSTER_IS_DOWN);
    } else {
        call_fail(call, "MOVED %u %s:%u", slot,
                  published_address(published_host(call->client), primary->address).host,
                  primary->address.port);
    }
}

/* The flags under which the gate holds a command until a primary serves its slot, or 0 if one does. */
static unsigned flags_to_wait_under(const struct node *node, uint16_t slot) {
    const struct mandate *mandate = &node->role.mandate;
    if (node->copy.keyspace.slots->states[slot] == SLOT_IN_TRANSIT && node->gate.is_switching)
        return ALL_KEYS;
    bool is_ours = sharding_owner(&mandate->topology, slot) == mandate->shard_index;
    return is_ours && node->gate.writes == VERDICT_AWAIT_LEASE ? WRITES : 0;
}

/* An EXEC that is turned away gets the bare error, since clients follow MOVED but not EXECABORT. */
static void turn_away(struct call *call, size_t reply_start) {
    if (call->command->flags & RUNS_QUEUE && call->origin == CALL_DIRECT) {
        transaction_end(call->client);
        stats_note_error(call, reply_start, true);
    } else {
        vetting_reject(call, reply_start);
    }
}

void routing_postpone(struct call *call, unsigned flags) {
    if (!call->client->has_waited_in_vain || !verdict_is_outage(gate_check(call->node, flags))) {
        client_postpone(call->client, flags);
        return;
    }
    size_t reply_start = call->reply->bytes.length;
    call_fail(call, CLUSTER_IS_DOWN);
    turn_away(call, reply_start);
}

static void divert(struct call *call, uint16_t slot) {
    size_t reply_start = call->reply->bytes.length;
    bool may_wait = call->origin == CALL_DIRECT && slot != MANY_SLOTS;
    unsigned waits_under = may_wait ? flags_to_wait_under(call->node, slot) : 0;
    if (waits_under) {
        routing_postpone(call, waits_under);
        return;
    }
    if (slot != MANY_SLOTS) {
        redirect(call, slot);
    } else if (call->origin == CALL_IN_SCRIPT) {
        call_fail(call,
                  "ERR Command '%s' in script attempted to access keys that don't hash to the same slot",
                  call->command->name);
    } else {
        call_fail(call, "CROSSSLOT Keys in request don't hash to the same slot");
    }
    turn_away(call, reply_start);
}

/* A queued command answers for its own keys, and EXEC for those of all. */
static uint16_t slot_in_transaction(const struct call *call, uint16_t slot) {
    struct transaction *transaction = &call->client->transaction;
    unsigned flags = call->command->flags;
    uint16_t so_far = transaction->has_slot ? transaction->slot : NO_SLOT;
    if (flags & UNQUEUED) return flags & RUNS_QUEUE && !transaction->is_doomed ? so_far : NO_SLOT;
    transaction->has_slot = true;
    transaction->slot = combine(so_far, slot);
    return slot;
}

/* Messages reach every member of a shard, so its channels are at home on each. */
static bool suits_role(const struct call *call, unsigned flags) {
    return call->node->role.primary || call_is_nested(call) || flags & NAMES_CHANNELS ||
           (call->client->reads_replicas && !(flags & WRITES));
}

bool routing_examine(struct call *call, unsigned flags) {
    uint16_t slot = UNLIKELY(flags & NAMES_CHANNELS) ? slot_of_channels(call) : slot_of_keys(call);
    if (UNLIKELY(call->client->transaction.is_open) && call->origin == CALL_DIRECT)
        slot = slot_in_transaction(call, slot);
    if (slot == NO_SLOT) return true;
    if (LIKELY(slot != MANY_SLOTS && call->keyspace->slots->states[slot] == SLOT_OWNED &&
               suits_role(call, flags)))
        return true;
    divert(call, slot);
    return false;
}

/* redis-cli and some libraries send such commands regardless, and carry on only after this very text. */
enum status routing_require_slots(struct call *call) {
    return call->keyspace->slots ? STATUS_OK
                                 : call_fail(call, "ERR This instance has cluster support disabled");
}
