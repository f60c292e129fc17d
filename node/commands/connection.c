/* Commands about the connection itself. None needs a lease. */
#include "node/commands/families.h"
#include "node/commands/info.h"
#include "node/node.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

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
    if (!number_parse(call->args[1], &index)) return STATUS_NOT_INTEGER;
    if (index < INT32_MIN || index > INT32_MAX)
        return call_fail(call, "ERR value is out of range, value must between %d and %d", INT32_MIN,
                         INT32_MAX);
    if (index < 0 || index >= call->keyspace->options.database_count)
        return call_fail(call, "ERR DB index is out of range");
    call->client->database = (uint16_t)index;
    reply_ok(call->reply);
    return STATUS_OK;
}

/* Digests are compared, so that the time taken tells nothing of the password, not even its length. */
static bool is_password(const char *password, struct slice guess) {
    uint8_t expected[SHA256_DIGEST_LENGTH], given[SHA256_DIGEST_LENGTH];
    memory_or_abort(SHA256((const uint8_t *)password, strlen(password), expected));
    memory_or_abort(SHA256((const uint8_t *)guess.data, guess.length, given));
    return CRYPTO_memcmp(expected, given, sizeof expected) == 0;
}

static enum status authenticate(struct call *call, struct slice user, struct slice guess) {
    const char *password = clients_password(call->client->pool);
    if (!slice_equal(user, SLICE("default")) || (password[0] && !is_password(password, guess)))
        return call_fail(call, "WRONGPASS invalid username-password pair or user is disabled.");
    call->client->authenticated = true;
    return STATUS_OK;
}

static enum status auth(struct call *call) {
    if (call->count > 3) return STATUS_SYNTAX;
    if (call->count == 2 && !clients_password(call->client->pool)[0])
        return call_fail(
            call, "ERR AUTH <password> called without any password configured for the default user. Are you "
                  "sure your configuration is correct?");
    enum status status =
        authenticate(call, call->count == 3 ? call->args[1] : SLICE("default"), call->args[call->count - 1]);
    if (status == STATUS_OK) reply_ok(call->reply);
    return status;
}

static bool is_one_word(struct slice text) {
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] < '!' || text.data[i] > '~') return false;
    return true;
}

static enum status check_name(struct call *call, struct slice name) {
    if (is_one_word(name)) return STATUS_OK;
    return call_fail(call, "ERR Client names cannot contain spaces, newlines or special characters.");
}

static void set_name(struct client *client, struct slice name) {
    buffer_release(&client->name);
    if (name.length > 0) buffer_append(&client->name, name);
}

static void describe_server(struct call *call) {
    struct reply *reply = call->reply;
    bool is_sentinel = call->client->pool->service == SERVICE_SENTINEL;
    reply_map(reply, is_sentinel ? 6 : 7);
    reply_text(reply, "server");
    reply_text(reply, "redis");
    reply_text(reply, "version");
    reply_text(reply, REDIS_VERSION);
    reply_text(reply, "proto");
    reply_integer(reply, reply->resp3 ? 3 : 2);
    reply_text(reply, "id");
    reply_integer(reply, (int64_t)call->client->id);
    reply_text(reply, "mode");
    reply_text(reply, is_sentinel ? "sentinel" : "standalone");
    if (!is_sentinel) {
        reply_text(reply, "role");
        reply_text(reply, role_is_primary(&call->node->role) ? "master" : "replica");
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
            if (check_name(call, *name) != STATUS_OK) return STATUS_FAILED;
        } else {
            return call_fail(call, "ERR Syntax error in HELLO option '%.*s'", QUOTED(call->args[i]));
        }
    }
    if (credentials && authenticate(call, credentials[0], credentials[1]) != STATUS_OK) return STATUS_FAILED;
    if (!call->client->authenticated && !clients_may_be_guests(call->client->pool))
        return call_fail(
            call, "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
                  "<proto> AUTH <user> <pass> option can be used to authenticate the client and select "
                  "the RESP protocol version at the same time");
    if (name) set_name(call->client, *name);
    call->reply->resp3 = version == 3;
    describe_server(call);
    return STATUS_OK;
}

static enum status client_id(struct call *call) {
    reply_integer(call->reply, (int64_t)call->client->id);
    return STATUS_OK;
}

static enum status client_getname(struct call *call) {
    if (call->client->name.length > 0) {
        reply_bulk(call->reply, buffer_slice(&call->client->name));
    } else {
        reply_null(call->reply);
    }
    return STATUS_OK;
}

static enum status client_setname(struct call *call) {
    if (check_name(call, call->args[2]) != STATUS_OK) return STATUS_FAILED;
    set_name(call->client, call->args[2]);
    reply_ok(call->reply);
    return STATUS_OK;
}

/* Libraries send this as they connect. No command shows the values, so they are only checked. */
static enum status client_setinfo(struct call *call) {
    if (!slice_is(call->args[2], "lib-name") && !slice_is(call->args[2], "lib-ver"))
        return call_fail(call, "ERR Unrecognized option '%.*s'", QUOTED(call->args[2]));
    if (!is_one_word(call->args[3]))
        return call_fail(call, "ERR %.*s cannot contain spaces, newlines or special characters.",
                         QUOTED(call->args[2]));
    reply_ok(call->reply);
    return STATUS_OK;
}

static const struct command client_subcommands[] = {
    {"client|id", client_id, 2, ON_SENTINEL},
    {"client|getname", client_getname, 2, ON_SENTINEL},
    {"client|setname", client_setname, 3, ON_SENTINEL},
    {"client|setinfo", client_setinfo, 4, ON_SENTINEL},
    {0},
};

const struct command connection_commands[] = {
    {"ping", ping, -1, WHILE_SUBSCRIBED | ON_SENTINEL},
    {"echo", echo, 2},
    {"quit", quit, -1, BEFORE_AUTH | WHILE_SUBSCRIBED | ON_SENTINEL},
    {"select", select_database, 2},
    {"auth", auth, -2, BEFORE_AUTH | SECRET | ON_SENTINEL},
    {"hello", hello, -1, BEFORE_AUTH | SECRET | ON_SENTINEL},
    {"client", NULL, -2, ON_SENTINEL, .subcommands = client_subcommands},
    {0},
};
