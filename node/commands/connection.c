/* Commands about the connection itself. None needs a lease. */
#include "node/commands/client.h"
#include "node/commands/families.h"
#include "node/commands/redis_version.h"
#include "node/commands/reply_field.h"
#include "node/node.h"
#include "node/shard/routing.h"

static enum status ping(struct call *call) {
    if (call->count > 2) return STATUS_WRONG_ARITY;
    if (client_only_listens(call->client)) {
        reply_array(call->reply, 2);
        reply_text(call->reply, "pong");
        reply_bulk(call->reply, call->count == 2 ? call->args[1] : SLICE(""));
    } else if (call->count == 2) {
        reply_bulk(call->reply, call->args[1]);
    } else {
        reply_raw(call->reply, SLICE("+PONG\r\n"));
    }
    return STATUS_OK;
}

static enum status echo(struct call *call) {
    reply_bulk(call->reply, call->args[1]);
    return STATUS_OK;
}

static enum status quit(struct call *call) {
    reply_ok(call->reply);
    client_become(call->client, CLIENT_LEAVING);
    return STATUS_OK;
}

static enum status select_database(struct call *call) {
    int64_t index;
    if (call->keyspace->slots && number_parse(call->args[1], &index) && index != 0)
        return call_fail(call, "ERR SELECT is not allowed in cluster mode");
    TRY(call_database(call, 1, &call->client->database));
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status reset(struct call *call) {
    struct client *client = call->client;
    transaction_end(client);
    tracking_stop(client);
    for (enum topic_kind kind = TOPIC_CHANNEL; kind <= TOPIC_SHARD_CHANNEL; kind++)
        subscriptions_cancel_all(client, kind);
    list_remove(&client->monitor_link);
    client_set_name(client, SLICE(""));
    acl_log_out(client);
    client->database = 0;
    client->reply_mode = REPLY_ON;
    client->reply.resp3 = client->reads_replicas = client->leaves_no_trace = client->is_unevictable = false;
    reply_raw(call->reply, SLICE("+RESET\r\n"));
    return STATUS_OK;
}

/* No client is ever sent ASK, since a slot moves all at once. */
static enum status asking(struct call *call) {
    TRY(routing_require_slots(call));
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status allow_replica_reads(struct call *call, bool are_allowed) {
    TRY(routing_require_slots(call));
    call->client->reads_replicas = are_allowed;
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status read_only(struct call *call) {
    return allow_replica_reads(call, true);
}

static enum status read_write(struct call *call) {
    return allow_replica_reads(call, false);
}

static enum status auth(struct call *call) {
    if (call->count > 3) return STATUS_SYNTAX;
    if (call->count == 2 && !acl_default_needs_password(call->client))
        return call_fail(
            call, "ERR AUTH <password> called without any password configured for the default user. Are you "
                  "sure your configuration is correct?");
    TRY(acl_log_in(call, call->count == 3 ? call->args[1] : DEFAULT_USER_NAME, call->args[call->count - 1]));
    reply_ok(call->reply);
    return STATUS_OK;
}

static void describe_server(struct call *call) {
    struct reply *reply = call->reply;
    bool is_sentinel = call->client->pool->service == SERVICE_SENTINEL;
    reply_map(reply, is_sentinel ? 6 : 7);
    reply_field_text(reply, "server", "redis");
    reply_field_text(reply, "version", REDIS_VERSION);
    reply_field_integer(reply, "proto", reply->resp3 ? 3 : 2);
    reply_field_integer(reply, "id", (int64_t)call->client->id);
    reply_field_text(reply, "mode",
                     is_sentinel             ? "sentinel"
                     : call->keyspace->slots ? "cluster"
                                             : "standalone");
    if (!is_sentinel) {
        reply_field_text(reply, "role", role_is_primary(&call->node->role) ? "master" : "replica");
    }
    reply_text(reply, "modules");
    reply_array(reply, 0);
}

static enum status hello(struct call *call) {
    int64_t version = call->reply->resp3 ? 3 : 2;
    if (call->count > 1 && !number_parse(call->args[1], &version))
        return call_fail(call, "ERR Protocol version is not an integer or out of range");
    if (version != 2 && version != 3) return call_fail(call, "NOPROTO unsupported protocol version");

    const struct slice *credentials = NULL, *name = NULL;
    for (size_t i = 2; i < call->count; i++) {
        if (slice_is(call->args[i], "auth") && i + 2 < call->count) {
            credentials = &call->args[i + 1];
            i += 2;
        } else if (slice_is(call->args[i], "setname") && i + 1 < call->count) {
            name = &call->args[++i];
            TRY(client_check_name(call, *name));
        } else {
            return call_fail(call, "ERR Syntax error in HELLO option '%.*s'", QUOTED(call->args[i]));
        }
    }
    if (credentials) TRY(acl_log_in(call, credentials[0], credentials[1]));
    if (!call->client->authenticated && !clients_may_be_guests(call->client->pool))
        return call_fail(
            call, "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
                  "<proto> AUTH <user> <pass> option can be used to authenticate the client and select "
                  "the RESP protocol version at the same time");
    if (name) client_set_name(call->client, *name);
    call->reply->resp3 = version == 3;
    describe_server(call);
    return STATUS_OK;
}

enum {
    GREETS = FAST | BEFORE_AUTH | WHILE_BUSY | NOT_IN_SCRIPT | ON_SENTINEL
};

const struct command connection_commands[] = {
    {"ping", ping, -1, FAST | WHILE_SUBSCRIBED | ON_SENTINEL},
    {"echo", echo, 2, FAST},
    {"select", select_database, 2, FAST},
    {"auth", auth, -2, GREETS | SECRET},
    {"hello", hello, -1, GREETS | SECRET},
    {"reset", reset, 1, GREETS | WHILE_SUBSCRIBED | UNQUEUED},
    {"quit", quit, -1, GREETS | WHILE_SUBSCRIBED | UNQUEUED},
    {"readonly", read_only, 1, FAST},
    {"readwrite", read_write, 1, FAST},
    {"asking", asking, 1, FAST},
    {0},
};
