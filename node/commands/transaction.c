/* MULTI, EXEC and WATCH. */
#include "node/commands/execute.h"
#include "node/commands/families.h"
#include "node/node.h"

static enum status multi(struct call *call) {
    if (call->client->transaction.is_open) return call_fail(call, "ERR MULTI calls can not be nested");
    call->client->transaction.is_open = true;
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status discard(struct call *call) {
    if (!call->client->transaction.is_open) return call_fail(call, "ERR DISCARD without MULTI");
    transaction_end(call->client);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status exec(struct call *call) {
    struct transaction *transaction = &call->client->transaction;
    if (!transaction->is_open) return call_fail(call, "ERR EXEC without MULTI");
    enum status status = STATUS_OK;
    if (transaction->is_doomed) {
        status = call_fail(call, "EXECABORT Transaction discarded because of previous errors.");
    } else if (!transaction_is_intact(call->client)) {
        reply_null_array(call->reply);
    } else {
        transaction_unwatch(call->client);
        reply_array(call->reply, transaction->count);
        execute_queue(call, buffer_slice(&transaction->queue));
    }
    transaction_end(call->client);
    return status;
}

static enum status watch(struct call *call) {
    if (call->client->transaction.is_open) return call_fail(call, "ERR WATCH inside MULTI is not allowed");
    for (size_t i = 1; i < call->count; i++) transaction_watch(call->client, call_key(call, i));
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status unwatch(struct call *call) {
    transaction_unwatch(call->client);
    reply_ok(call->reply);
    return STATUS_OK;
}

enum {
    CONTROLS = FAST | NOT_IN_SCRIPT | WHILE_BUSY
};

const struct command transaction_commands[] = {
    {"multi", multi, 1, CONTROLS | UNQUEUED},
    {"discard", discard, 1, CONTROLS | UNQUEUED},
    {"exec", exec, 1, NOT_IN_SCRIPT | UNQUEUED | RUNS_QUEUE},
    {"watch", watch, -2, CONTROLS | UNQUEUED, .keys = {1, -1, 1, .access = "-"}},
    {"unwatch", unwatch, 1, CONTROLS},
    {0},
};
