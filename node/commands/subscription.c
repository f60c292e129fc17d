/* Subscribing, publishing, and asking who listens. */
#include "keyspace/base/glob.h"
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/node.h"

/* Shard channels are counted apart from the others. */
static void confirm(struct call *call, enum topic_kind kind, const struct slice *name, size_t leaving) {
    const size_t *counts = call->client->subscriber.counts;
    size_t count = kind == TOPIC_SHARD_CHANNEL ? counts[kind] : counts[TOPIC_CHANNEL] + counts[TOPIC_PATTERN];
    reply_push(call->reply, 3);
    reply_text(call->reply, call->command->name);
    if (name) {
        reply_bulk(call->reply, *name);
    } else {
        reply_null(call->reply);
    }
    reply_integer(call->reply, (int64_t)(count - leaving));
}

static enum status join(struct call *call, enum topic_kind kind) {
    for (size_t i = 1; i < call->count; i++) {
        subscriptions_add(call->client, (struct topic_id){kind, call->args[i]});
        confirm(call, kind, &call->args[i], 0);
    }
    return STATUS_OK;
}

static enum status leave_all(struct call *call, enum topic_kind kind) {
    if (call->client->subscriber.counts[kind] == 0) confirm(call, kind, NULL, 0);
    LIST_EACH(link, &call->client->subscriber.subscriptions_of[kind]) {
        confirm(call, kind, &subscription_of_client(link)->topic->id.name, 1);
        subscriptions_cancel(subscription_of_client(link));
    }
    return STATUS_OK;
}

static enum status leave(struct call *call, enum topic_kind kind) {
    if (call->count == 1) return leave_all(call, kind);
    for (size_t i = 1; i < call->count; i++) {
        struct subscription *found = subscriptions_find(call->client, (struct topic_id){kind, call->args[i]});
        if (found) subscriptions_cancel(found);
        confirm(call, kind, &call->args[i], 0);
    }
    return STATUS_OK;
}

static enum status subscribe(struct call *call) {
    return join(call, TOPIC_CHANNEL);
}

static enum status psubscribe(struct call *call) {
    return join(call, TOPIC_PATTERN);
}

static enum status ssubscribe(struct call *call) {
    if (call_is_nested(call))
        return call_fail(call, "ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
    return join(call, TOPIC_SHARD_CHANNEL);
}

static enum status unsubscribe(struct call *call) {
    return leave(call, TOPIC_CHANNEL);
}

static enum status punsubscribe(struct call *call) {
    return leave(call, TOPIC_PATTERN);
}

static enum status sunsubscribe(struct call *call) {
    return leave(call, TOPIC_SHARD_CHANNEL);
}

static enum status publish(struct call *call) {
    return pubsub_publish(call, (struct topic_id){TOPIC_CHANNEL, call->args[1]}, call->args[2]);
}

static enum status spublish(struct call *call) {
    return pubsub_publish(call, (struct topic_id){TOPIC_SHARD_CHANNEL, call->args[1]}, call->args[2]);
}

static enum status list_channels(struct call *call, enum topic_kind kind) {
    if (call->count > 3) return help_refuse_arguments(call);
    size_t start = call->reply->bytes.length, count = 0;
    LIST_EACH(sibling, &call->node->subscriptions.topics_of[kind]) {
        struct slice name = topic_at(sibling)->id.name;
        if (call->count == 3 && !glob_match(call->args[2], name, false)) continue;
        reply_bulk(call->reply, name);
        count++;
    }
    reply_insert_header(call->reply, start, reply_array, count);
    return STATUS_OK;
}

static enum status count_subscribers(struct call *call, enum topic_kind kind) {
    reply_array(call->reply, 2 * (call->count - 2));
    for (size_t i = 2; i < call->count; i++) {
        const struct topic *topic =
            subscriptions_find_topic(&call->node->subscriptions, (struct topic_id){kind, call->args[i]});
        reply_bulk(call->reply, call->args[i]);
        reply_integer(call->reply, topic ? topic->subscription_count : 0);
    }
    return STATUS_OK;
}

static enum status pubsub_channels(struct call *call) {
    return list_channels(call, TOPIC_CHANNEL);
}

static enum status pubsub_shardchannels(struct call *call) {
    return list_channels(call, TOPIC_SHARD_CHANNEL);
}

static enum status pubsub_numsub(struct call *call) {
    return count_subscribers(call, TOPIC_CHANNEL);
}

static enum status pubsub_shardnumsub(struct call *call) {
    return count_subscribers(call, TOPIC_SHARD_CHANNEL);
}

static enum status pubsub_numpat(struct call *call) {
    reply_integer(call->reply, (int64_t)call->node->subscriptions.topic_counts[TOPIC_PATTERN]);
    return STATUS_OK;
}

static const struct command pubsub_subcommands[] = {
    {"pubsub|channels", pubsub_channels, -2,
     HELP("[<pattern>]", "List the channels that have subscribers on this node.")},
    {"pubsub|numpat", pubsub_numpat, 2, HELP("", "Count the patterns that have subscribers on this node.")},
    {"pubsub|numsub", pubsub_numsub, -2,
     HELP("[<channel> ...]",
          "Count each channel's subscribers on this node, leaving out those of patterns.")},
    {"pubsub|shardchannels", pubsub_shardchannels, -2,
     HELP("[<pattern>]", "Like CHANNELS, for shard channels.")},
    {"pubsub|shardnumsub", pubsub_shardnumsub, -2,
     HELP("[<channel> ...]", "Like NUMSUB, for shard channels.")},
    {"pubsub|help", help_reply, 2},
    {0},
};

enum {
    SUBSCRIBES = PUSHES | WHILE_SUBSCRIBED | NOT_IN_SCRIPT
};

const struct command subscription_commands[] = {
    {"subscribe", subscribe, -2, SUBSCRIBES | ON_SENTINEL, .channels = CHANNELS_ALL},
    {"psubscribe", psubscribe, -2, SUBSCRIBES | ON_SENTINEL, .channels = CHANNELS_ALL_AS_PATTERNS},
    {"ssubscribe", ssubscribe, -2, SUBSCRIBES | NAMES_CHANNELS, .keys = {1, -1, 1, .access = "-"},
     .channels = CHANNELS_ALL},
    {"unsubscribe", unsubscribe, -1, SUBSCRIBES | ON_SENTINEL},
    {"punsubscribe", punsubscribe, -1, SUBSCRIBES | ON_SENTINEL},
    {"sunsubscribe", sunsubscribe, -1, SUBSCRIBES | NAMES_CHANNELS | ANY_SLOT,
     .keys = {1, -1, 1, .access = "-"}},
    {"publish", publish, 3, MAY_WRITE | FAST, .channels = CHANNELS_FIRST},
    {"spublish", spublish, 3, MAY_WRITE | FAST | NAMES_CHANNELS, ONE_KEY_FOR("-"),
     .channels = CHANNELS_FIRST},
    {"pubsub", NULL, -2, .subcommands = pubsub_subcommands},
    {0},
};
