/* What clients can ask about replication: ROLE, WAIT, WAITAOF, and INFO's section. None needs a lease. */
#include "node/commands/families.h"
#include "node/commands/info.h"
#include "node/node.h"

#include <inttypes.h>

static struct address address_of(const struct node *node, uint64_t id) {
    const struct member *member = topology_member(&node->role.mandate.topology, id);
    return member ? member->address : (struct address){"?"};
}

static struct address primary_address(const struct node *node) {
    return address_of(node, mandate_shard(&node->role.mandate)->primary.node);
}

static size_t connected_replicas(struct node *node, struct progress progress[REPLICAS_MAX]) {
    size_t all = node->role.primary ? primary_progress(node->role.primary, node->now, progress) : 0,
           connected = 0;
    for (size_t i = 0; i < all; i++)
        if (progress[i].connected) progress[connected++] = progress[i];
    return connected;
}

static void describe_replicas(struct node *node, struct buffer *text) {
    struct progress replicas[REPLICAS_MAX];
    size_t count = connected_replicas(node, replicas);
    info_number(text, "connected_slaves", (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        const struct progress *replica = &replicas[i];
        struct address address = address_of(node, replica->replica.node);
        buffer_printf(text,
                      "slave%zu:ip=%s,port=%u,state=%s,offset=%" PRIu64 ",lag=%" PRId64 ",lag_bytes=%" PRIu64
                      ",lag_ms=%" PRId64 ",in_sync=%d\r\n",
                      i, address.host, address.port, replica->streaming ? "online" : "send_bulk",
                      replica->offset, MAX(replica->lag, replica->silence) / SECOND,
                      node->copy.backlog.end - replica->offset, replica->lag / MILLISECOND,
                      shard_has_replica(mandate_shard(&node->role.mandate), replica->replica));
    }
}

static void describe_link_to_primary(const struct node *node, struct buffer *text) {
    const struct replica *replica = node->role.replica;
    enum replica_state state = replica ? replica->state : REPLICA_CONNECTING;
    struct address primary = primary_address(node);
    info_field(text, "master_host", "%s", primary.host);
    info_number(text, "master_port", primary.port);
    info_field(text, "master_link_status", state == REPLICA_STREAMING ? "up" : "down");
    info_number(text, "master_last_io_seconds_ago",
                state != REPLICA_CONNECTING ? mono_since(node->now, replica->link.heard_at) / SECOND : -1);
    info_number(text, "master_sync_in_progress", state == REPLICA_LOADING);
    info_number(text, "slave_read_repl_offset", (int64_t)node->copy.backlog.end);
    info_number(text, "slave_repl_offset", (int64_t)node->copy.backlog.end);
    if (state == REPLICA_LOADING) info_number(text, "master_sync_read_bytes", (int64_t)replica->loaded_bytes);
    if (state != REPLICA_STREAMING)
        info_number(text, "master_link_down_since_seconds",
                    replica ? mono_since(node->now, replica->down_since) / SECOND : -1);
    info_number(text, "slave_priority", 100);
    info_number(text, "slave_read_only", 1);
    info_number(text, "replica_announced", 1);
    info_number(text, "in_sync",
                shard_has_replica(mandate_shard(&node->role.mandate), node->role.mandate.self));
}

/* Redis's 40 digits name a history, as the cluster's id and an epoch do. */
static void history_id(struct buffer *text, const char *name, uint64_t cluster, uint64_t history) {
    bool is_known = !history_is_empty(history);
    info_field(text, name, "%016" PRIx64 "%024" PRIx64, is_known ? cluster : 0, is_known ? history : 0);
}

void info_replication(struct node *node, struct buffer *text) {
    const struct role *role = &node->role;
    const struct topology *topology = &role->mandate.topology;
    const struct backlog *backlog = &node->copy.backlog;
    uint64_t inherited = role->primary ? role->primary->inherited_history : HISTORY_BLANK;
    info_field(text, "role", role_is_primary(role) ? "master" : "slave");
    if (!role_is_primary(role)) describe_link_to_primary(node, text);
    describe_replicas(node, text);
    if (node->config.min_replicas_to_write > 0)
        info_number(text, "min_slaves_good_slaves", (int64_t)mandate_shard(&role->mandate)->replica_count);
    info_field(text, "master_failover_state",
               node->orders.standing.kind == ORDER_SWITCHOVER ? "failover-in-progress" : "no-failover");
    history_id(text, "master_replid", topology->cluster, node->copy.history);
    history_id(text, "master_replid2", topology->cluster, inherited);
    info_number(text, "master_repl_offset", (int64_t)backlog->end);
    info_number(text, "second_repl_offset",
                inherited != HISTORY_BLANK ? (int64_t)role->primary->inherited_offset + 1 : -1);
    info_number(text, "repl_backlog_active", role->clustered);
    info_number(text, "repl_backlog_size", node->config.repl_backlog_size);
    info_number(text, "repl_backlog_first_byte_offset", role->clustered ? (int64_t)backlog->start + 1 : 0);
    info_number(text, "repl_backlog_histlen", (int64_t)(backlog->end - backlog->start));
    info_number(text, "epoch", (int64_t)mandate_shard(&role->mandate)->epoch);
    info_number(text, "in_sync_replicas", (int64_t)mandate_shard(&role->mandate)->replica_count);
    info_number(text, "serving", node->gate.reads == VERDICT_RUN);
}

static void reply_primary_role(struct node *node, struct reply *reply) {
    struct progress replicas[REPLICAS_MAX];
    size_t connected = connected_replicas(node, replicas), online = 0;
    for (size_t i = 0; i < connected; i++) online += replicas[i].streaming;
    reply_array(reply, 3);
    reply_text(reply, "master");
    reply_integer(reply, (int64_t)node->copy.backlog.end);
    reply_array(reply, online);
    for (size_t i = 0; i < connected; i++) {
        if (!replicas[i].streaming) continue;
        struct address address = address_of(node, replicas[i].replica.node);
        reply_array(reply, 3);
        reply_text(reply, address.host);
        reply_digits(reply, address.port);
        reply_digits(reply, (int64_t)replicas[i].offset);
    }
}

static void reply_replica_role(const struct node *node, struct reply *reply) {
    static const char *const states[] = {
        [REPLICA_CONNECTING] = "connect", [REPLICA_LOADING] = "sync", [REPLICA_STREAMING] = "connected"};
    enum replica_state state = node->role.replica ? node->role.replica->state : REPLICA_CONNECTING;
    struct address primary = primary_address(node);
    reply_array(reply, 5);
    reply_text(reply, "slave");
    reply_text(reply, primary.host);
    reply_integer(reply, primary.port);
    reply_text(reply, states[state]);
    reply_integer(reply, state == REPLICA_STREAMING ? (int64_t)node->copy.backlog.end : -1);
}

static enum status role(struct call *call) {
    if (role_is_primary(&call->node->role)) {
        reply_primary_role(call->node, call->reply);
    } else {
        reply_replica_role(call->node, call->reply);
    }
    return STATUS_OK;
}

static int64_t count_acknowledged(const struct client *client) {
    const struct primary *primary = client->node->role.primary;
    return primary ? (int64_t)primary_count_acked(primary, client->written_offset) : 0;
}

static bool reply_if_acknowledged(struct client *client, bool timed_out) {
    int64_t count = count_acknowledged(client);
    if (count < client->blocker.argument && !timed_out) return false;
    reply_integer(&client->reply, count);
    return true;
}

static enum status wait_for_replicas(struct call *call) {
    if (!role_is_primary(&call->node->role))
        return call_fail(
            call,
            "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a "
            "replica is configured to be writable (which is not the default) writes to replicas are "
            "just local and are not propagated.");
    int64_t wanted;
    struct mono_time until;
    TRY(call_integer(call, 1, &wanted));
    TRY(call_timeout_ms(call, 2, &until));
    if (call_is_nested(call)) {
        reply_integer(call->reply, count_acknowledged(call->client));
    } else {
        blocking_begin(call->client, (struct blocker){reply_if_acknowledged, until, wanted, BLOCKED_ON_ACKS});
    }
    return STATUS_OK;
}

static void reply_nothing_synced(struct reply *reply) {
    reply_array(reply, 2);
    reply_integer(reply, 0);
    reply_integer(reply, 0);
}

static bool reply_unless_syncs_are_wanted(struct client *client, bool timed_out) {
    if (client->blocker.argument > 0 && !timed_out) return false;
    reply_nothing_synced(&client->reply);
    return true;
}

/* No node has an append-only file, so a wait for one can only time out. */
static enum status wait_for_files(struct call *call) {
    int64_t local, replicas;
    struct mono_time until;
    TRY(call_integer(call, 1, &local));
    if (local != 0 && local != 1)
        return call_fail(call, "ERR value is out of range, value must between 0 and 1");
    if (!number_parse(call->args[2], &replicas) || replicas < 0) return STATUS_NOT_POSITIVE;
    TRY(call_timeout_ms(call, 3, &until));
    if (!role_is_primary(&call->node->role))
        return call_fail(call,
                         "ERR WAITAOF cannot be used with replica instances. Please also note that writes "
                         "to replicas are just local and are not propagated.");
    if (local)
        return call_fail(call, "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
    if (call_is_nested(call)) {
        reply_nothing_synced(call->reply);
    } else {
        blocking_begin(call->client,
                       (struct blocker){reply_unless_syncs_are_wanted, until, replicas, BLOCKED_ON_ACKS});
    }
    return STATUS_OK;
}

const struct command replication_commands[] = {
    {"role", role, 1, FAST | NOT_IN_SCRIPT, .categories = CATEGORY_DANGEROUS},
    {"wait", wait_for_replicas, 3, BLOCKS | LINEAR, .categories = CATEGORY_CONNECTION},
    {"waitaof", wait_for_files, 4, BLOCKS | LINEAR, .categories = CATEGORY_CONNECTION},
    {0},
};
