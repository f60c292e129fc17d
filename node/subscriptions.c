#include "node/subscriptions.h"

#include "node/clients.h"

#include <stdlib.h>

static int compare_topics(const void *left, const void *right) {
    const struct topic_id *a = left, *b = right;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    if (a->database != b->database) return a->database < b->database ? -1 : 1;
    if (a->name.length != b->name.length) return a->name.length < b->name.length ? -1 : 1;
    return memcmp(a->name.data, b->name.data, a->name.length);
}

static int compare_subscriptions(const void *left, const void *right) {
    const struct subscription *a = left, *b = right;
    if (a->client != b->client) return a->client->id < b->client->id ? -1 : 1;
    return a->topic == b->topic ? 0 : (uintptr_t)a->topic < (uintptr_t)b->topic ? -1 : 1;
}

static size_t charge_for(struct slice name) {
    return sizeof(struct topic) + name.length + sizeof(struct subscription);
}

void subscriptions_init(struct subscriptions *subscriptions, struct memory *memory) {
    *subscriptions = (struct subscriptions){{compare_subscriptions}, {compare_topics}, .memory = memory};
    for (size_t kind = 0; kind < TOPIC_KINDS; kind++) list_init(&subscriptions->topics_of[kind]);
}

void subscriber_init(struct subscriber *subscriber) {
    *subscriber = (struct subscriber){0};
    for (size_t kind = 0; kind < TOPIC_KINDS; kind++) list_init(&subscriber->subscriptions_of[kind]);
}

struct topic *subscriptions_find_topic(const struct subscriptions *subscriptions, struct topic_id id) {
    if (subscriptions->topic_counts[id.kind] == 0) return NULL;
    return ordered_find(&subscriptions->topics, &id);
}

static struct subscription *find_in(struct client *client, struct topic *topic) {
    return ordered_find(&client->pool->subscriptions->index, &(struct subscription){topic, client});
}

struct subscription *subscriptions_find(struct client *client, struct topic_id id) {
    return find_in(client, subscriptions_find_topic(client->pool->subscriptions, id));
}

static struct topic *create_topic(struct subscriptions *subscriptions, struct topic_id id) {
    struct topic *topic = memory_or_abort(malloc(sizeof *topic + id.name.length));
    *topic = (struct topic){{id.kind, {topic->bytes, id.name.length}, id.database}};
    slice_copy(topic->bytes, id.name);
    list_init(&topic->subscriptions);
    list_append(&subscriptions->topics_of[id.kind], &topic->sibling);
    ordered_add(&subscriptions->topics, topic);
    subscriptions->topic_counts[id.kind]++;
    return topic;
}

struct subscription *subscriptions_add(struct client *client, struct topic_id id) {
    struct subscriptions *subscriptions = client->pool->subscriptions;
    struct topic *topic = subscriptions_find_topic(subscriptions, id);
    struct subscription *subscription = topic ? find_in(client, topic) : NULL;
    if (subscription) return subscription;
    if (!topic) topic = create_topic(subscriptions, id);
    subscription = memory_or_abort(malloc(sizeof *subscription));
    *subscription = (struct subscription){topic, client};
    list_append(&topic->subscriptions, &subscription->topic_link);
    list_append(&client->subscriber.subscriptions_of[id.kind], &subscription->client_link);
    ordered_add(&subscriptions->index, subscription);
    topic->subscription_count++;
    client->subscriber.counts[id.kind]++;
    client->subscriber.bytes += charge_for(id.name);
    client->channel_count += id.kind <= TOPIC_SHARD_CHANNEL;
    subscriptions->memory->used += charge_for(id.name);
    return subscription;
}

void subscriptions_cancel(struct subscription *subscription) {
    struct topic *topic = subscription->topic;
    struct client *client = subscription->client;
    struct subscriptions *subscriptions = client->pool->subscriptions;
    ordered_remove(&subscriptions->index, subscription);
    list_remove(&subscription->topic_link);
    list_remove(&subscription->client_link);
    free(subscription);
    client->subscriber.counts[topic->id.kind]--;
    client->subscriber.bytes -= charge_for(topic->id.name);
    client->channel_count -= topic->id.kind <= TOPIC_SHARD_CHANNEL;
    subscriptions->memory->used -= charge_for(topic->id.name);

    if (--topic->subscription_count > 0) return;
    ordered_remove(&subscriptions->topics, topic);
    list_remove(&topic->sibling);
    subscriptions->topic_counts[topic->id.kind]--;
    free(topic);
}

void subscriptions_cancel_all(struct client *client, enum topic_kind kind) {
    LIST_EACH(link, &client->subscriber.subscriptions_of[kind])
        subscriptions_cancel(subscription_of_client(link));
}
