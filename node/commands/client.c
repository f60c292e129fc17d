/* CLIENT: its rows, and the subcommands that set something on one connection or hold up all of them. */
#include "node/commands/client.h"

#include "node/commands/execute.h"
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/node.h"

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

static bool is_one_word(struct slice text) {
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] < '!' || text.data[i] > '~') return false;
    return true;
}

static void replace(struct buffer *field, struct slice text) {
    buffer_release(field);
    if (text.length > 0) buffer_append(field, text);
}

enum status client_check_name(struct call *call, struct slice name) {
    if (is_one_word(name)) return STATUS_OK;
    return call_fail(call, "ERR Client names cannot contain spaces, newlines or special characters.");
}

void client_set_name(struct client *client, struct slice name) {
    replace(&client->name, name);
}

static enum status client_setname(struct call *call) {
    TRY(client_check_name(call, call->args[2]));
    client_set_name(call->client, call->args[2]);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status client_setinfo(struct call *call) {
    struct slice option = call->args[2];
    struct buffer *field = slice_is(option, "lib-name")  ? &call->client->library_name
                           : slice_is(option, "lib-ver") ? &call->client->library_version
                                                         : NULL;
    if (!field) return call_fail(call, "ERR Unrecognized option '%.*s'", QUOTED(option));
    if (!is_one_word(call->args[3]))
        return call_fail(call, "ERR %.*s cannot contain spaces, newlines or special characters.",
                         QUOTED(option));
    replace(field, call->args[3]);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status turn_on_or_off(struct call *call, bool *flag) {
    if (!slice_is(call->args[2], "on") && !slice_is(call->args[2], "off")) return STATUS_SYNTAX;
    *flag = slice_is(call->args[2], "on");
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status client_no_evict(struct call *call) {
    return turn_on_or_off(call, &call->client->is_unevictable);
}

static enum status client_no_touch(struct call *call) {
    return turn_on_or_off(call, &call->client->leaves_no_trace);
}

static enum status client_reply(struct call *call) {
    enum reply_mode *mode = &call->client->reply_mode;
    if (slice_is(call->args[2], "on")) {
        *mode = REPLY_ON;
    } else if (slice_is(call->args[2], "off")) {
        *mode = REPLY_OFF;
    } else if (slice_is(call->args[2], "skip")) {
        if (*mode != REPLY_OFF) *mode = REPLY_SKIP_NEXT;
    } else {
        return STATUS_SYNTAX;
    }
    reply_ok(call->reply); /* The other two modes drop it. */
    return STATUS_OK;
}

/* It takes hold at the next clock reading, so a transaction that it is part of runs to its end. */
static enum status client_pause(struct call *call) {
    if (call->count > 4) return help_refuse_arguments(call);
    bool only_writes = call->count == 4 && slice_is(call->args[3], "write");
    if (call->count == 4 && !only_writes && !slice_is(call->args[3], "all"))
        return call_fail(call, "ERR CLIENT PAUSE mode must be WRITE or ALL");
    struct mono_time until;
    TRY(call_timeout_ms(call, 2, &until));
    struct mono_time *end = only_writes ? &call->node->pause.writes_until : &call->node->pause.all_until;
    if (!slice_is(call->args[2], "0")) *end = mono_later(*end, until);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status client_unpause(struct call *call) {
    call->node->pause = (struct pause){0};
    reply_ok(call->reply);
    return STATUS_OK;
}

static void unblock_with_error(struct client *client) {
    struct call blocked = execute_prepare(client);
    blocked.listed =
        catalog_find(&client->node->dispatcher.catalogs[SERVICE_DATA], slice_of(client->last_command->name));
    size_t position = client->reply.bytes.length;
    blocking_end(client);
    call_fail(&blocked, "UNBLOCKED client unblocked via CLIENT UNBLOCK");
    stats_note_error(&blocked, position, false);
    execute_apply_reply_mode(client, position);
}

static enum status client_unblock(struct call *call) {
    if (call->count > 4) return help_refuse_arguments(call);
    bool with_error = call->count == 4 && slice_is(call->args[3], "error");
    if (call->count == 4 && !with_error && !slice_is(call->args[3], "timeout"))
        return call_fail(call, "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    int64_t id;
    TRY(call_integer(call, 2, &id));
    struct client *client = client_with_id(call->client->pool, id);
    /* The other kind waits for a shutdown or a change of topology, which would go ahead regardless. */
    bool can_stop = client && client->state == CLIENT_BLOCKED && client->blocker.kind != BLOCKED_ON_ANYTHING;
    if (can_stop && with_error) unblock_with_error(client);
    if (can_stop && !with_error) blocking_try(client, true);
    reply_integer(call->reply, can_stop);
    return STATUS_OK;
}

static const struct command client_subcommands[] = {
    {"client|id", client_id, 2, NOT_IN_SCRIPT | ON_SENTINEL, HELP("", "Show this connection's id.")},
    {"client|getname", client_getname, 2, NOT_IN_SCRIPT | ON_SENTINEL,
     HELP("", "Show this connection's name.")},
    {"client|setname", client_setname, 3, NOT_IN_SCRIPT | ON_SENTINEL,
     HELP("<name>", "Name this connection.")},
    {"client|setinfo", client_setinfo, 4, NOT_IN_SCRIPT | ON_SENTINEL,
     HELP("(LIB-NAME|LIB-VER) <word>", "Note which library this connection comes from.")},
    {"client|info", client_info, 2, NOT_IN_SCRIPT, HELP("", "Describe this connection.")},
    {"client|list", client_list, -2, NOT_IN_SCRIPT | ADMIN,
     HELP("[TYPE (NORMAL|PUBSUB) | ID <id> ...]", "Describe this node's connections.")},
    {"client|kill", client_kill, -3, NOT_IN_SCRIPT | ADMIN,
     HELP("<ip:port>\n"
          "[ID <id>] [ADDR <ip:port>] [LADDR <ip:port>] [TYPE <type>] [USER <name>] [MAXAGE <seconds>] "
          "[SKIPME (YES|NO)]",
          "Close the connections that fit all the conditions.")},
    {"client|no-evict", client_no_evict, 3, NOT_IN_SCRIPT | ADMIN,
     HELP("(ON|OFF)", "Spare this connection at maxmemory-clients.")},
    {"client|no-touch", client_no_touch, 3, NOT_IN_SCRIPT,
     HELP("(ON|OFF)", "Keep this connection's commands from counting as uses of their keys.")},
    {"client|reply", client_reply, 3, NOT_IN_SCRIPT,
     HELP("(ON|OFF|SKIP)", "Send this connection every reply, none, or all but the next.")},
    {"client|pause", client_pause, -3, NOT_IN_SCRIPT | ADMIN,
     HELP("<milliseconds> [WRITE|ALL]", "Hold up writes, or all commands, for that long.")},
    {"client|unpause", client_unpause, 2, NOT_IN_SCRIPT | ADMIN, HELP("", "End a pause.")},
    {"client|unblock", client_unblock, -3, NOT_IN_SCRIPT | ADMIN,
     HELP("<id> [TIMEOUT|ERROR]", "End the wait of a blocked connection.")},
    {"client|tracking", client_tracking, -3, NOT_IN_SCRIPT,
     HELP("(ON|OFF) [REDIRECT <id>] [BCAST] [PREFIX <prefix> ...] [OPTIN] [OPTOUT] [NOLOOP]",
          "Be told when the keys that this connection caches have changed.")},
    {"client|trackinginfo", client_trackinginfo, 2, NOT_IN_SCRIPT,
     HELP("", "Show how this connection is tracked.")},
    {"client|caching", client_caching, 3, NOT_IN_SCRIPT,
     HELP("(YES|NO)", "Under OPTIN or OPTOUT, say whether to track the keys of the next command.")},
    {"client|getredir", client_getredir, 2, NOT_IN_SCRIPT,
     HELP("", "Show the id of the connection that gets this one's invalidations.")},
    {"client|help", help_reply, 2},
    {0},
};

const struct command client_commands[] = {
    {"client", NULL, -2, ON_SENTINEL, .subcommands = client_subcommands},
    {0},
};
