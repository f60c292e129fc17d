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

static enum status shutdown_server(struct call *call) {
    bool save = false, no_save = false, abort = false, other = false;
    for (size_t i = 1; i < call->count; i++) {
        struct slice option = call->args[i];
        bool *flag = slice_is(option, "save")                               ? &save
                     : slice_is(option, "nosave")                           ? &no_save
                     : slice_is(option, "abort")                            ? &abort
                     : slice_is(option, "now") || slice_is(option, "force") ? &other
                                                                            : NULL;
        if (!flag) return STATUS_SYNTAX;
        *flag = true;
    }
    if ((save && no_save) || (abort && (save || no_save || other))) return STATUS_SYNTAX;
    if (abort) return call_fail(call, "ERR No shutdown in progress.");
    if (save)
        return call_fail(call, "ERR SHUTDOWN SAVE is not supported: Mayfly keeps its data in memory only");
    host_log(call->node->host, LOG_NOTICE, "Client %s asked for a shutdown", call->client->address);
    call->node->stopping = true;
    call->client->state = CLIENT_LEAVING;
    return STATUS_OK;
}

const struct command server_commands[] = {
    {"monitor", monitor, 1, UNMONITORED},
    {"shutdown", shutdown_server, -1, UNMONITORED},
    {0},
};
