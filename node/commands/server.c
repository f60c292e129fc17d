/* Watching and stopping the server. */
#include "node/commands/families.h"
#include "node/node.h"

static enum status monitor(struct call *call) {
    struct client *client = call->client;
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
    if (save)
        return call_fail(call, "ERR SHUTDOWN SAVE is not supported: Mayfly keeps its data in memory only");
    host_log(call->node->host, LOG_NOTICE, "Client %s asked for a shutdown", call->client->address);
    orders_stop(call->node);
    call->node->stopped |= now;
    blocking_begin(call->client, (struct blocker){never_reply, MONO_NEVER});
    return STATUS_OK;
}

const struct command server_commands[] = {
    {"monitor", monitor, 1, ADMIN},
    {"shutdown", shutdown_server, -1, ADMIN},
    {0},
};
