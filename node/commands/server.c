/* The server as a whole: its time, watching it and stopping it. */
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/node.h"

static enum status tell_time(struct call *call) {
    int64_t now = shard_clock_microseconds(&call->node->copy.clock, call->node->now) +
                  *call->wall_offset_ms * MILLISECOND;
    reply_array(call->reply, 2);
    reply_digits(call->reply, now / SECOND);
    reply_digits(call->reply, now % SECOND);
    return STATUS_OK;
}

/* A Redis that has never saved gives the time of its start too. */
static enum status last_save(struct call *call) {
    reply_integer(call->reply, call->node->stats.started_at_unix);
    return STATUS_OK;
}

static enum status list_modules(struct call *call) {
    reply_array(call->reply, 0);
    return STATUS_OK;
}

static enum status monitor(struct call *call) {
    struct client *client = call->client;
    if (call_is_nested(call)) return call_fail(call, "ERR MONITOR isn't allowed for DENY BLOCKING client");
    if (!list_is_empty(&client->monitor_link))
        return STATUS_OK; /* As in Redis, a second one gets no reply. */
    list_append(&call->node->monitors, &client->monitor_link);
    reply_ok(call->reply);
    return STATUS_OK;
}

/* The connection closes with the process, and that is the reply. */
static bool never_reply(struct client *client, bool timed_out) {
    if (timed_out) client_close(client);
    return false;
}

static enum status shutdown_server(struct call *call) {
    bool save = false, no_save = false, abort = false, now = false;
    for (size_t i = 1; i < call->count; i++) {
        struct slice option = call->args[i];
        bool *flag = slice_is(option, "save")                               ? &save
                     : slice_is(option, "nosave")                           ? &no_save
                     : slice_is(option, "abort")                            ? &abort
                     : slice_is(option, "now") || slice_is(option, "force") ? &now
                                                                            : NULL;
        if (!flag) return STATUS_SYNTAX;
        *flag = true;
    }
    if ((save && no_save) || (abort && (save || no_save || now))) return STATUS_SYNTAX;
    if (abort)
        return call_fail(call, orders_are_stopping(&call->node->orders) ? "ERR A shutdown cannot be aborted."
                                                                        : "ERR No shutdown in progress.");
    if (save && !call->node->config.stop_file)
        return call_fail(call, "ERR SHUTDOWN SAVE needs `stop-file yes`");
    call->node->orders.discards_data = no_save;
    host_log(call->node->host, LOG_NOTICE, "Client %s asked for a shutdown", call->client->address);
    orders_stop(call->node);
    call->node->stopped |= now;
    blocking_begin(call->client, (struct blocker){never_reply, MONO_NEVER});
    return STATUS_OK;
}

static const struct command module_subcommands[] = {
    {"module|list", list_modules, 2, ADMIN | NOT_IN_SCRIPT,
     HELP("", "The loaded modules: none, since Mayfly has no modules.")},
    {"module|help", help_reply, 2},
    {0},
};

const struct command server_commands[] = {
    {"time", tell_time, 1, FAST},
    {"lastsave", last_save, 1, FAST, .categories = CATEGORY_ADMIN | CATEGORY_DANGEROUS},
    {"module", NULL, -2, .subcommands = module_subcommands},
    {"monitor", monitor, 1, ADMIN | NOT_IN_SCRIPT},
    {"shutdown", shutdown_server, -1, ADMIN | WHILE_BUSY | NOT_IN_TRANSACTION | NOT_IN_SCRIPT},
    {0},
};
