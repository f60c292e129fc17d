/* What clients can ask about replication: ROLE, WAIT and WAITAOF. None needs a lease. */
#include "node/clients/published.h"
#include "node/commands/families.h"
#include "node/shard/standing.h"

static void reply_primary_role(struct node *node, const char *host, struct reply *reply) {
    struct progress replicas[REPLICAS_MAX];
    size_t connected = standing_replicas(node, replicas), online = 0;
    for (size_t i = 0; i < connected; i++) online += replicas[i].streaming;
    reply_array(reply, 3);
    reply_text(reply, "master");
    reply_integer(reply, (int64_t)node->copy.backlog.end);
    reply_array(reply, online);
    for (size_t i = 0; i < connected; i++) {
        if (!replicas[i].streaming) continue;
        struct address address = published_address(host, standing_address_of(node, replicas[i].replica.node));
        reply_array(reply, 3);
        reply_text(reply, address.host);
        reply_digits(reply, address.port);
        reply_digits(reply, (int64_t)replicas[i].offset);
    }
}

static void reply_replica_role(const struct node *node, const char *host, struct reply *reply) {
    static const char *const states[] = {
        [REPLICA_CONNECTING] = "connect", [REPLICA_LOADING] = "sync", [REPLICA_STREAMING] = "connected"};
    enum replica_state state = standing_link_state(node);
    struct address primary = published_address(host, standing_primary_address(node));
    reply_array(reply, 5);
    reply_text(reply, "slave");
    reply_text(reply, primary.host);
    reply_integer(reply, primary.port);
    reply_text(reply, states[state]);
    reply_integer(reply, state == REPLICA_STREAMING ? (int64_t)node->copy.backlog.end : -1);
}

static enum status role(struct call *call) {
    if (role_is_primary(&call->node->role)) {
        reply_primary_role(call->node, published_host(call->client), call->reply);
    } else {
        reply_replica_role(call->node, published_host(call->client), call->reply);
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
    TRY(call_integer_within(call, 1, 0, 1, &local));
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
    {"role", role, 1, FAST | NOT_IN_SCRIPT, .categories = CATEGORY_ADMIN | CATEGORY_DANGEROUS},
    {"wait", wait_for_replicas, 3, BLOCKS | LINEAR, .categories = CATEGORY_CONNECTION},
    {"waitaof", wait_for_files, 4, BLOCKS | LINEAR, .categories = CATEGORY_CONNECTION},
    {0},
};
