/* node/commands/vetting.h: whether a request is sound, and its connection may make it. */
#pragma once

#include "node/clients/client.h"

/* If not, the error is written and the call rejected. */
bool vetting_examine(struct call *call);

/* The same, but quick for the usual request. */
static inline bool vetting_accepts(struct call *call) {
    const struct client *client = call->client;
    const struct command *command = call->command;
    return LIKELY(command && command->handler && command_fits_arity(command, call->count) &&
                  client->authenticated && !client->login.is_restricted && client->channel_count == 0 &&
                  !client->transaction.is_open) ||
           vetting_examine(call);
}

/* The error from `reply_start` on refuses the call: counts it, and dooms or ends an open transaction. */
void vetting_reject(struct call *call, size_t reply_start);
