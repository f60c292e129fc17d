#include "node/pubsub.h"

#include "keyspace/base/glob.h"
#include "node/client.h"

static void deliver(const struct topic *topic, struct slice channel, struct slice message) {
    bool is_pattern = topic->id.kind == TOPIC_PATTERN;
    LIST_EACH(link, &topic->subscriptions) {
        struct client *client = subscription_of_topic(link)->client;
        if (!client_is_staying(client)) continue;
        size_t position = client->reply.bytes.length;
        reply_push(&client->reply, is_pattern ? 4 : 3);
        reply_text(&client->reply, is_pattern ? "pmessage" : "message");
        if (is_pattern) reply_bulk(&client->reply, topic->id.name);
        reply_bulk(&client->reply, channel);
        reply_bulk(&client->reply, message);
        client_pushed(client, position);
    }
}

void pubsub_deliver(const struct subscriptions *subscriptions, struct slice channel, struct slice message) {
    const struct topic *exact =
        subscriptions_find_topic(subscriptions, (struct topic_id){TOPIC_CHANNEL, channel});
    if (exact) deliver(exact, channel, message);
    LIST_EACH(sibling, &subscriptions->topics_of[TOPIC_PATTERN])
        if (glob_match(topic_at(sibling)->id.name, channel, false))
            deliver(topic_at(sibling), channel, message);
}
