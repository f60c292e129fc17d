#include "node/commands/vetting.h"

#include "node/commands/help.h"
#include "node/node.h"

static void reject_unknown(struct call *call) {
    if (slice_is(call->args[0], "post") || slice_is(call->args[0], "host:")) {
        /* A web page can make a browser send us commands, in the body of an HTTP request. */
        client_close(call->client);
        return;
    }
    struct buffer start = {.memory = call->scratch};
    for (size_t i = 1; i < call->count && start.length < 128; i++)
        buffer_printf(&start, "'%.*s' ", (int)MIN(call->args[i].length, 128 - start.length),
                      call->args[i].data);
    call_fail(call, "ERR unknown command '%.*s'%s%.*s", QUOTED(call->args[0]),
              call->count > 1 ? ", with args beginning with: " : "", (int)start.length,
              buffer_slice(&start).data);
    buffer_release(&start);
}

static bool is_acceptable(struct call *call) {
    const struct command *command = call->command;
    const struct client *client = call->client;
    bool is_direct = call->origin == CALL_DIRECT;
    if (!command) {
        reject_unknown(call);
    } else if (!command_fits_arity(command, call->count)) {
        call_explain(call, STATUS_WRONG_ARITY);
    } else if (!command->handler || (command->subcommands && call->count > 1)) {
        help_refuse_subcommand(call);
    } else if (!client->authenticated && !(command->flags & BEFORE_AUTH) &&
               !clients_may_be_guests(client->pool)) {
        call_fail(call, "NOAUTH Authentication required.");
    } else if (is_direct && client->transaction.is_open && command->flags & NOT_IN_TRANSACTION) {
        call_fail(call, "ERR Command not allowed inside a transaction");
    } else if (client->login.is_restricted && !acl_permits(call)) {
        return false;
    } else if (is_direct && client_only_listens(client) && !(command->flags & WHILE_SUBSCRIBED)) {
        call_fail(call,
                  "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
                  "allowed in this context",
                  command->name);
    } else {
        return true;
    }
    return false;
}

bool vetting_examine(struct call *call) {
    size_t reply_start = call->reply->bytes.length;
    if (is_acceptable(call)) return true;
    vetting_reject(call, reply_start);
    return false;
}

/* Clients must learn that the transaction is over, whatever the reason. */
static void abort_exec(struct call *call, size_t reply_start) {
    struct buffer *bytes = &call->reply->bytes;
    transaction_end(call->client);
    if (bytes->length <= reply_start) return;
    struct slice reason = {bytes->data + reply_start + 1, bytes->length - reply_start - strlen("-\r\n")};
    if (reason.length > strlen("ERR ") && memcmp(reason.data, "ERR ", strlen("ERR ")) == 0)
        reason = slice_skip(reason, strlen("ERR "));
    bytes->length = reply_start; /* call_fail copies the reason before it writes. */
    call_fail(call, "EXECABORT Transaction discarded because of: %.*s", (int)reason.length, reason.data);
}

void vetting_reject(struct call *call, size_t reply_start) {
    if (call->origin == CALL_DIRECT) {
        call->client->clones_begun = 0;
        call->client->transaction.is_doomed |= call->client->transaction.is_open;
        if (call->command && call->command->flags & RUNS_QUEUE) abort_exec(call, reply_start);
    }
    stats_note_error(call, reply_start, true);
}
