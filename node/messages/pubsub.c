#include "node/messages/pubsub.h"

#include "cluster/sharding.h"
#include "node/clients/output.h"
#include "node/node.h"

/* It is encoded once, since the two protocols differ only in its first byte. */
static void deliver(const struct topic *topic, struct slice channel, struct slice message,
                    enum audience audience) {
    static const char *const names[] = {
        [TOPIC_CHANNEL] = "message", [TOPIC_PATTERN] = "pmessage", [TOPIC_SHARD_CHANNEL] = "smessage"};
    if (!topic) return;
    bool is_pattern = topic->id.kind == TOPIC_PATTERN;
    struct reply frame = {.bytes.memory = &(struct memory){0}};
    reply_push(&frame, is_pattern ? 4 : 3);
    reply_text(&frame, names[topic->id.kind]);
    if (is_pattern) reply_bulk(&frame, topic->id.name);
    reply_bulk(&frame, channel);
    reply_bulk(&frame, message);
    LIST_EACH(link, &topic->subscriptions) {
        struct client *client = subscription_of_topic(link)->client;
        if (!client_is_staying(client)) continue;
        if (audience != AUDIENCE_ALL && client->is_outside != (audience == AUDIENCE_OUTSIDE)) continue;
        if (!frame.overflowed) frame.bytes.data[0] = client->reply.resp3 ? '>' : '*';
        client_push_copy(client, client->reply.bytes.length, &frame);
    }
    buffer_release(&frame.bytes);
}

static struct matches patterns_for(struct subscriptions *subscriptions, struct topic_id channel) {
    return channel.kind == TOPIC_CHANNEL ? subscriptions_match(subscriptions, channel.name)
                                         : (struct matches){0};
}

static void deliver_to_all(struct subscriptions *subscriptions, struct topic_id channel, struct slice message,
                           enum audience audience) {
    deliver(subscriptions_find_topic(subscriptions, channel), channel.name, message, audience);
    struct matches matches = patterns_for(subscriptions, channel);
    for (size_t i = 0; i < matches.count; i++) deliver(matches.patterns[i], channel.name, message, audience);
}

void pubsub_deliver(struct subscriptions *subscriptions, struct slice channel, struct slice message,
                    enum audience audience) {
    deliver_to_all(subscriptions, (struct topic_id){TOPIC_CHANNEL, channel}, message, audience);
}

static int64_t count_subscribers(struct subscriptions *subscriptions, struct topic_id channel) {
    const struct topic *exact = subscriptions_find_topic(subscriptions, channel);
    int64_t count = exact ? exact->subscription_count : 0;
    struct matches matches = patterns_for(subscriptions, channel);
    for (size_t i = 0; i < matches.count; i++) count += matches.patterns[i]->subscription_count;
    return count;
}

static enum status forward(struct call *call, const struct change *record) {
    struct node *node = call->node;
    if (!node->role.replica || node->gate.reads == VERDICT_LOADING)
        return call_fail(call, "%s", verdict_error(node->role.replica ? VERDICT_LOADING : VERDICT_NO_DATA));
    if (!replica_forward(node->role.replica, record))
        return call_fail(call, "ERR over 1 GB of messages are waiting for the primary");
    node->pubsub.has_forwarded = true;
    return STATUS_OK;
}

enum status pubsub_publish(struct call *call, struct topic_id channel, struct slice message) {
    struct change record = {channel.kind == TOPIC_CHANNEL ? CHANGE_PUBLISH : CHANGE_SPUBLISH,
                            .key.name = channel.name, .value = message};
    if (role_is_primary(&call->node->role)) {
        keyspace_announce(call->keyspace, &record);
        if (channel.kind == TOPIC_CHANNEL) crosspost_add(call->node, &record);
    } else {
        TRY(forward(call, &record));
    }
    reply_integer(call->reply, count_subscribers(&call->node->subscriptions, channel));
    return STATUS_OK;
}

void pubsub_hold_reply(struct client *client, size_t position) {
    struct node *node = client->node;
    if (node->pubsub.has_forwarded) client_hold(client, position, node->role.replica->outbox.queued);
    node->pubsub.has_forwarded = false;
}

void pubsub_queue(struct node *node, struct topic_id channel, struct slice message) {
    const size_t *counts = node->subscriptions.topic_counts;
    if (counts[channel.kind] == 0 && counts[TOPIC_PATTERN] == 0) return;
    struct buffer *undelivered = &node->pubsub.undelivered;
    pack_append_number(undelivered, channel.kind);
    pack_append(undelivered, channel.name);
    pack_append(undelivered, message);
    node->has_follow_ups = true;
}

void pubsub_observe(struct node *node, const struct change *change) {
    if (change->kind != CHANGE_PUBLISH && change->kind != CHANGE_SPUBLISH) return;
    enum topic_kind kind = change->kind == CHANGE_PUBLISH ? TOPIC_CHANNEL : TOPIC_SHARD_CHANNEL;
    pubsub_queue(node, (struct topic_id){kind, change->key.name}, change->value);
}

void pubsub_flush(struct node *node) {
    for (struct slice rest = buffer_slice(&node->pubsub.undelivered); rest.length > 0;) {
        struct topic_id channel = {(enum topic_kind)pack_number(pack_take(&rest))};
        channel.name = pack_take(&rest);
        deliver_to_all(&node->subscriptions, channel, pack_take(&rest), AUDIENCE_ALL);
    }
    client_recycle(&node->pubsub.undelivered);
}

static void cancel_unasked(struct subscription *subscription) {
    struct client *client = subscription->client;
    size_t position = client->reply.bytes.length;
    if (client_is_staying(client)) {
        reply_push(&client->reply, 3);
        reply_text(&client->reply, "sunsubscribe");
        reply_bulk(&client->reply, subscription->topic->id.name);
        reply_integer(&client->reply, (int64_t)client->subscriber.counts[TOPIC_SHARD_CHANNEL] - 1);
        client_pushed(client, position);
    }
    subscriptions_cancel(subscription);
}

static void drop_moved_channels(struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    if (node->pubsub.topology_version == mandate->topology.version) return;
    node->pubsub.topology_version = mandate->topology.version;
    LIST_EACH(sibling, &node->subscriptions.topics_of[TOPIC_SHARD_CHANNEL]) {
        const struct topic *topic = topic_at(sibling);
        uint16_t slot = slot_of_name(node->copy.keyspace.slots, topic->id.name);
        if (sharding_owner(&mandate->topology, slot) == mandate->shard_index && !mandate->removed) continue;
        /* The topic goes with its last subscription. */
        for (size_t left = topic->subscription_count; left > 0; left--)
            cancel_unasked(subscription_of_topic(topic->subscriptions.next));
    }
}

static void crosspost_forwarded(struct node *node, struct slice records) {
    for (struct change message; change_decode(&records, &message);)
        if (message.kind == CHANGE_PUBLISH) crosspost_add(node, &message);
}

void pubsub_step(struct node *node) {
    if (node->copy.keyspace.slots) drop_moved_channels(node);
    if (!node->role.primary) return;
    LIST_EACH(sibling, &node->role.primary->feeds) {
        struct feed *feed = CONTAINER_OF(sibling, struct feed, sibling);
        if (feed->forwarded.length == 0 || verdict_is_wait(gate_check(node, MAY_WRITE))) continue;
        if (!feed->relayed) crosspost_forwarded(node, buffer_slice(&feed->forwarded));
        feed_publish_forwarded(feed);
        node_end_unit(node);
    }
}
