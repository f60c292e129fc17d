/* CLUSTER: what a Redis Cluster client asks in order to find its way. */
#include "node/clients/published.h"
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/commands/layout.h"
#include "node/shard/routing.h"

static const struct mandate *mandate_of(const struct call *call) {
    return &call->node->role.mandate;
}

static enum status slots(struct call *call) {
    TRY(routing_require_slots(call));
    layout_reply_slots(call->reply, call->node, published_host(call->client));
    return STATUS_OK;
}

static enum status shards(struct call *call) {
    TRY(routing_require_slots(call));
    layout_reply_shards(call->reply, call->node, published_host(call->client));
    return STATUS_OK;
}

static enum status nodes(struct call *call) {
    TRY(routing_require_slots(call));
    layout_reply_nodes(call->reply, call->node, published_host(call->client));
    return STATUS_OK;
}

static enum status info(struct call *call) {
    TRY(routing_require_slots(call));
    layout_reply_info(call->reply, call->node);
    return STATUS_OK;
}

static enum status replicas(struct call *call) {
    TRY(routing_require_slots(call));
    const struct topology *topology = &mandate_of(call)->topology;
    for (const struct member *member = topology->members; member < topology->members + topology->member_count;
         member++) {
        if (!slice_equal(call->args[2], slice_of(layout_node_id(member->id).text))) continue;
        if (topology->shards[member->shard].primary.node != member->id)
            return call_fail(call, "ERR The specified node is not a master");
        layout_reply_replicas(call->reply, call->node, published_host(call->client), member->shard);
        return STATUS_OK;
    }
    return call_fail(call, "ERR Unknown node %.*s", QUOTED(call->args[2]));
}

static enum status my_id(struct call *call) {
    TRY(routing_require_slots(call));
    reply_text(call->reply, layout_node_id(mandate_of(call)->self.node).text);
    return STATUS_OK;
}

static enum status my_shard_id(struct call *call) {
    TRY(routing_require_slots(call));
    reply_text(call->reply, layout_shard_id(&mandate_of(call)->topology, mandate_of(call)->shard_index).text);
    return STATUS_OK;
}

static enum status key_slot(struct call *call) {
    TRY(routing_require_slots(call));
    reply_integer(call->reply, slot_of_name(call->keyspace->slots, call->args[2]));
    return STATUS_OK;
}

static bool is_slot(int64_t number) {
    return number >= 0 && number < SLOT_COUNT;
}

/* Like DBSIZE, it counts dead keys that are still stored. */
static int64_t keys_in(const struct call *call, int64_t slot) {
    const struct slot_map *map = call->keyspace->slots;
    return map->states[slot] == SLOT_OWNED ? map->counts[slot] : 0;
}

static enum status count_keys_in_slot(struct call *call) {
    int64_t slot;
    TRY(routing_require_slots(call));
    TRY(call_integer(call, 2, &slot));
    if (!is_slot(slot)) return call_fail(call, "ERR Invalid slot");
    reply_integer(call->reply, keys_in(call, slot));
    return STATUS_OK;
}

struct search {
    struct call *call;
    int64_t slot, wanted, found;
};

static void consider(void *context, struct entry *entry) {
    struct search *search = context;
    if (search->found == search->wanted ||
        slot_of_key(search->call->keyspace->slots, entry_key(entry)) != search->slot)
        return;
    reply_bulk(search->call->reply, entry_key(entry));
    search->found++;
}

/* Keys are not indexed by slot, so this may take as long as KEYS. */
static enum status get_keys_in_slot(struct call *call) {
    struct search search = {call};
    TRY(routing_require_slots(call));
    TRY(call_integer(call, 2, &search.slot));
    TRY(call_integer(call, 3, &search.wanted));
    if (!is_slot(search.slot) || search.wanted < 0)
        return call_fail(call, "ERR Invalid slot or number of keys");
    search.wanted = MIN(search.wanted, keys_in(call, search.slot));
    size_t start = call->reply->bytes.length;
    for (uint64_t cursor = 0; search.found < search.wanted;)
        if (!(cursor = keyspace_scan(call->keyspace, 0, cursor, SEGMENT_BUCKETS, consider, &search))) break;
    reply_insert_header(call->reply, start, reply_array, (size_t)search.found);
    return STATUS_OK;
}

/* FORCE and TAKEOVER change nothing: a replica takes over only with every write, and by a vote. */
static enum status failover(struct call *call) {
    TRY(routing_require_slots(call));
    if (call->count > 3 ||
        (call->count == 3 && !slice_is(call->args[2], "force") && !slice_is(call->args[2], "takeover")))
        return STATUS_SYNTAX;
    if (!call->node->role.replica)
        return call_fail(call, "ERR You should send CLUSTER FAILOVER to a replica");
    const struct mandate *mandate = mandate_of(call);
    if (!shard_has_replica(mandate_shard(mandate), mandate->self))
        return call_fail(call, "ERR this replica is not in sync, so promoting it would lose writes");
    const char *error = orders_switch_over(call->node, mandate->self.node, 0);
    if (error) return call_fail(call, "%s", error);
    orders_await(call->client);
    return STATUS_OK;
}

/* Each change is on disk before it takes effect. */
static enum status save_config(struct call *call) {
    TRY(routing_require_slots(call));
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status refuse(struct call *call, const char *advice) {
    TRY(routing_require_slots(call));
    return call_fail(call, "ERR CLUSTER %.*s is not supported: %s", QUOTED(call->args[1]), advice);
}

static enum status refuse_slots(struct call *call) {
    return refuse(call, "every slot always has an owner. To move some, use `mayfly rebalance`");
}

static enum status refuse_joining(struct call *call) {
    return refuse(call, "start the node with --join and a member of the shard that it should copy. For a new "
                        "shard, then use `mayfly add-shard`");
}

static enum status refuse_leaving(struct call *call) {
    return refuse(call, "use `mayfly remove` or `mayfly remove-shard`");
}

static enum status refuse_epochs(struct call *call) {
    return refuse(call, "the voters agree on each epoch");
}

static enum status help(struct call *call) {
    TRY(routing_require_slots(call));
    return help_reply(call);
}

static const struct command cluster_subcommands[] = {
    {"cluster|slots", slots, 2,
     HELP("", "List each range of slots with its primary, and then its in-sync replicas.")},
    {"cluster|shards", shards, 2, HELP("", "List each shard with its slots and its members.")},
    {"cluster|nodes", nodes, 2, HELP("", "Describe the members that hold data, one to a line.")},
    {"cluster|info", info, 2, HELP("", "Say whether this node's shard serves, and count slots and members.")},
    {"cluster|replicas", replicas, 3, ADMIN,
     HELP("<node-id>", "The lines of NODES for that primary's replicas. SLAVES is the same.")},
    {"cluster|slaves", replicas, 3, ADMIN},
    {"cluster|myid", my_id, 2, HELP("", "Return this node's id.")},
    {"cluster|myshardid", my_shard_id, 2, HELP("", "Return the id of this node's shard.")},
    {"cluster|keyslot", key_slot, 3, HELP("<key>", "Return the slot of a key or a shard channel.")},
    {"cluster|countkeysinslot", count_keys_in_slot, 3, READS | ALL_KEYS,
     HELP("<slot>", "Count this node's keys in a slot.")},
    {"cluster|getkeysinslot", get_keys_in_slot, 4, READS | ALL_KEYS,
     HELP("<slot> <count>", "List some of them. It may look through all the node's keys.")},
    {"cluster|failover", failover, -2, ADMIN | NOT_IN_SCRIPT | NOT_IN_TRANSACTION,
     HELP("[FORCE|TAKEOVER]",
          "Make this replica the primary, losing no write, and reply once it is. The options are ignored.")},
    {"cluster|saveconfig", save_config, 2, ADMIN,
     HELP("", "Do nothing, since each change is saved as it is made.")},
    {"cluster|addslots", refuse_slots, -3, ADMIN},
    {"cluster|addslotsrange", refuse_slots, -4, ADMIN},
    {"cluster|delslots", refuse_slots, -3, ADMIN},
    {"cluster|delslotsrange", refuse_slots, -4, ADMIN},
    {"cluster|flushslots", refuse_slots, 2, ADMIN},
    {"cluster|setslot", refuse_slots, -4, ADMIN},
    {"cluster|meet", refuse_joining, -4, ADMIN},
    {"cluster|replicate", refuse_joining, 3, ADMIN},
    {"cluster|forget", refuse_leaving, 3, ADMIN},
    {"cluster|reset", refuse_leaving, -2, ADMIN | NOT_IN_SCRIPT},
    {"cluster|bumpepoch", refuse_epochs, 2, ADMIN},
    {"cluster|set-config-epoch", refuse_epochs, 3, ADMIN},
    {"cluster|help", help, 2},
    {0},
};

const struct command cluster_commands[] = {
    {"cluster", NULL, -2, .subcommands = cluster_subcommands},
    {0},
};
