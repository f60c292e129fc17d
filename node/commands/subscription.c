/* Subscribing, which is how clients hear keyspace events. */
#include "node/commands/families.h"
#include "node/node.h"

static void confirm(struct client *client, const char *verb, const struct slice *name) {
    reply_push(&client->reply, 3);
    reply_text(&client->reply, verb);
    if (name) {
        reply_bulk(&client->reply, *name);
    } else {
        reply_null(&client->reply);
    }
    reply_integer(&client->reply, (int64_t)client->channel_count);
}

static enum topic_kind kind_of(const struct call *call) {
    return call->command->name[0] == 'p' ? TOPIC_PATTERN : TOPIC_CHANNEL;
}

static enum status subscribe(struct call *call) {
    for (size_t i = 1; i < call->count; i++) {
        subscriptions_add(call->client, (struct topic_id){kind_of(call), call->args[i]});
        confirm(call->client, call->command->name, &call->args[i]);
    }
    return STATUS_OK;
}

static enum status unsubscribe(struct call *call) {
    /* SCAFFOLD */
    subscriptions_cancel_all(call->client, kind_of(call));
    confirm(call->client, call->command->name, NULL);
    return STATUS_OK;
}

const struct command subscription_commands[] = {
    {"subscribe", subscribe, -2, WHILE_SUBSCRIBED | ON_SENTINEL},
    {"psubscribe", subscribe, -2, WHILE_SUBSCRIBED | ON_SENTINEL},
    {"unsubscribe", unsubscribe, -1, WHILE_SUBSCRIBED | ON_SENTINEL},
    {"punsubscribe", unsubscribe, -1, WHILE_SUBSCRIBED | ON_SENTINEL},
    {0},
};
