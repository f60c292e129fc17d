#include "node/commands/status.h"

#include "cluster/sharding.h"
#include "node/clients/published.h"
#include "node/commands/layout.h"
#include "node/commands/reply_field.h"
#include "node/node.h"

#include <inttypes.h>
#include <stdio.h>

static void put_number(struct reply *reply, const char *name, uint64_t number) {
    reply_field_integer(reply, name, (int64_t)number);
}

static void put_id(struct reply *reply, const char *name, uint64_t id) {
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, id);
    reply_field_text(reply, name, text);
}

static void describe_member(struct call *call, size_t index) {
    struct reply *reply = call->reply;
    const struct mandate *mandate = &call->node->role.mandate;
    const struct member *member = &mandate->topology.members[index];
    const struct shard *shard = &mandate->topology.shards[member->shard];
    uint64_t copy = layout_in_sync_incarnation(shard, member->id), present = mandate->present[index];
    reply_map(reply, 9);
    put_number(reply, "shard", member->shard);
    put_id(reply, "node", member->id);
    reply_field_text(reply, "host", published_address(published_host(call->client), member->address).host);
    put_number(reply, "port", member->address.port);
    reply_field_text(reply, "role",
                     member->id == shard->primary.node ? "primary"
                     : member->traits.vote_only        ? "vote-only"
                                                       : "replica");
    put_number(reply, "voter", member->voter);
    put_number(reply, "answers", present != 0);
    put_number(reply, "in_sync", copy && (!present || present == copy));
    put_number(reply, "sentinel_port", member->traits.sentinel_port);
}

static void describe_shard(struct reply *reply, const struct topology *topology, uint16_t index) {
    const struct move *move = &topology->shards[index].move;
    reply_map(reply, 6);
    put_number(reply, "shard", index);
    put_number(reply, "epoch", topology->shards[index].epoch);
    put_number(reply, "move", move->id);
    put_number(reply, "move_first", move->slots.first);
    put_number(reply, "move_last", move->slots.last);
    put_number(reply, "move_target", move->target);
}

static void describe_shards(struct reply *reply, const struct topology *topology) {
    reply_text(reply, "shards");
    reply_array(reply, topology_live_shards(topology));
    for (size_t i = 0; i < topology->shard_count; i++)
        if (topology_has_shard(topology, i)) describe_shard(reply, topology, (uint16_t)i);
    reply_text(reply, "runs");
    reply_array(reply, topology->run_count);
    for (size_t i = 0; i < topology->run_count; i++) {
        reply_map(reply, 2);
        put_number(reply, "first", topology->runs[i].first);
        put_number(reply, "shard", topology->runs[i].shard);
    }
}

/* Of the move from or to this node's shard: those that are here. */
static uint64_t count_moving_keys(const struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    const struct shard *source = sharding_source_of(&mandate->topology, mandate->shard_index);
    const struct move *move = &(source ? source : mandate_shard(mandate))->move;
    const struct slot_map *map = node->copy.keyspace.slots;
    uint64_t count = 0;
    for (unsigned slot = move->slots.first; map && move->id && slot <= move->slots.last; slot++)
        count += map->counts[slot];
    return count;
}

enum status status_describe(struct call *call) {
    const struct node *node = call->node;
    const struct mandate *mandate = &node->role.mandate;
    if (!node->role.clustered) return call_fail(call, ROLE_IS_SINGLE);
    struct reply *reply = call->reply;
    reply_map(reply, 16);
    describe_shards(reply, &mandate->topology);
    put_number(reply, "shard", mandate->shard_index);
    put_number(reply, "moving_keys", count_moving_keys(node));
    put_id(reply, "node", mandate->self.node);
    put_id(reply, "cluster", mandate->topology.cluster);
    put_number(reply, "version", mandate->topology.version);
    put_number(reply, "epoch", mandate_shard(mandate)->epoch);
    put_number(reply, "failure_timeout", (uint64_t)node->config.failure_timeout);
    put_number(reply, "serving", node->gate.reads == VERDICT_RUN);
    put_number(reply, "primary_serves", role_sees_primary(call->node));
    put_number(reply, "removed", mandate->removed);
    put_number(reply, "copy_epoch", history_is_empty(node->copy.history) ? 0 : node->copy.history);
    put_number(reply, "copy_offset", node->copy.backlog.end);
    const struct keyspace *keyspace = &node->copy.keyspace;
    put_number(reply, "keys",
               keyspace_count(keyspace) - (keyspace->slots ? keyspace->slots->hidden_keys : 0));
    reply_text(reply, "members");
    reply_array(reply, mandate->topology.member_count);
    for (size_t i = 0; i < mandate->topology.member_count; i++) describe_member(call, i);
    return STATUS_OK;
}
