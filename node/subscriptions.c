#include "node/subscriptions.h"

#include "keyspace/base/glob.h"

#include <search.h>
#include <stdlib.h>

/* A topic lives exactly as long as it has subscriptions. Each of those is charged for the whole of it. */
struct topic {
    enum topic_kind kind;
    struct slice name;
    struct list subscriptions;
    struct list pattern_link;
    char bytes[];
};

struct subscription {
    struct topic *topic;
    struct client *client;
    struct list topic_link, client_link;
};

static int compare_topics(const void *left, const void *right) {
    const struct topic *a = left, *b = right;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    if (a->name.length != b->name.length) return a->name.length < b->name.length ? -1 : 1;
    return memcmp(a->name.data, b->name.data, a->name.length);
}

static int compare_subscriptions(const void *left, const void *right) {
    const struct subscription *a = left, *b = right;
    if (a->client != b->client) return a->client->id < b->client->id ? -1 : 1;
    return compare_topics(a->topic, b->topic);
}

static struct topic *find_topic(const struct subscriptions *subscriptions, enum topic_kind kind,
                                struct slice name) {
    struct topic **found = tfind(&(struct topic){kind, name}, &subscriptions->topics, compare_topics);
    return found ? *found : NULL;
}

static struct subscription *find_subscription(const struct subscriptions *subscriptions,
                                              struct client *client, enum topic_kind kind,
                                              struct slice name) {
    struct subscription wanted = {&(struct topic){kind, name}, client};
    struct subscription **found = tfind(&wanted, &subscriptions->index, compare_subscriptions);
    return found ? *found : NULL;
}

static size_t charge_for(struct slice name) {
    return sizeof(struct topic) + name.length + sizeof(struct subscription);
}

void subscriptions_init(struct subscriptions *subscriptions, struct memory *memory) {
    *subscriptions = (struct subscriptions){.memory = memory};
    list_init(&subscriptions->patterns);
}

static struct topic *create_topic(struct subscriptions *subscriptions, enum topic_kind kind,
                                  struct slice name) {
    struct topic *topic = memory_or_abort(malloc(sizeof *topic + name.length));
    *topic = (struct topic){kind, {topic->bytes, name.length}};
    slice_copy(topic->bytes, name);
    list_init(&topic->subscriptions);
    list_init(&topic->pattern_link);
    if (kind == TOPIC_PATTERN) list_append(&subscriptions->patterns, &topic->pattern_link);
    memory_or_abort(tsearch(topic, &subscriptions->topics, compare_topics));
    subscriptions->topic_counts[kind]++;
    return topic;
}

void subscriptions_add(struct subscriptions *subscriptions, struct client *client, enum topic_kind kind,
                       struct slice name) {
    if (find_subscription(subscriptions, client, kind, name)) return;
    struct topic *topic = find_topic(subscriptions, kind, name);
    if (!topic) topic = create_topic(subscriptions, kind, name);
    struct subscription *subscription = memory_or_abort(malloc(sizeof *subscription));
    *subscription = (struct subscription){topic, client};
    list_append(&topic->subscriptions, &subscription->topic_link);
    list_append(&client->subscriptions, &subscription->client_link);
    memory_or_abort(tsearch(subscription, &subscriptions->index, compare_subscriptions));
    client->subscription_count++;
    client->subscription_bytes += charge_for(name);
    subscriptions->memory->used += charge_for(name);
}

static void cancel(struct subscriptions *subscriptions, struct subscription *subscription,
                   void (*removed)(struct client *client, enum topic_kind kind, const struct slice *name)) {
    struct topic *topic = subscription->topic;
    struct client *client = subscription->client;
    tdelete(subscription, &subscriptions->index, compare_subscriptions);
    list_remove(&subscription->topic_link);
    list_remove(&subscription->client_link);
    free(subscription);
    client->subscription_count--;
    client->subscription_bytes -= charge_for(topic->name);
    subscriptions->memory->used -= charge_for(topic->name);
    if (removed) removed(client, topic->kind, &topic->name);

    if (!list_is_empty(&topic->subscriptions)) return;
    tdelete(topic, &subscriptions->topics, compare_topics);
    list_remove(&topic->pattern_link);
    subscriptions->topic_counts[topic->kind]--;
    free(topic);
}

void subscriptions_remove(struct subscriptions *subscriptions, struct client *client, enum topic_kind kind,
                          struct slice name) {
    struct subscription *subscription = find_subscription(subscriptions, client, kind, name);
    if (subscription) cancel(subscriptions, subscription, NULL);
}

size_t subscriptions_remove_all(struct subscriptions *subscriptions, struct client *client,
                                enum topic_kind kind,
                                void (*removed)(struct client *client, enum topic_kind kind,
                                                const struct slice *name)) {
    size_t before = client->subscription_count;
    LIST_EACH(link, &client->subscriptions) {
        struct subscription *subscription = CONTAINER_OF(link, struct subscription, client_link);
        if (subscription->topic->kind == kind) cancel(subscriptions, subscription, removed);
    }
    return before - client->subscription_count;
}

void subscriptions_drop_client(struct subscriptions *subscriptions, struct client *client) {
    LIST_EACH(link, &client->subscriptions)
        cancel(subscriptions, CONTAINER_OF(link, struct subscription, client_link), NULL);
}

static void deliver(const struct topic *topic, struct slice channel, struct slice message) {
    bool is_pattern = topic->kind == TOPIC_PATTERN;
    LIST_EACH(link, &topic->subscriptions) {
        struct client *client = CONTAINER_OF(link, struct subscription, topic_link)->client;
        if (!client_is_staying(client)) continue;
        size_t position = client->reply.bytes.length;
        reply_push(&client->reply, is_pattern ? 4 : 3);
        reply_text(&client->reply, is_pattern ? "pmessage" : "message");
        if (is_pattern) reply_bulk(&client->reply, topic->name);
        reply_bulk(&client->reply, channel);
        reply_bulk(&client->reply, message);
        client_pushed(client, position);
    }
}

void subscriptions_publish(const struct subscriptions *subscriptions, struct slice channel,
                           struct slice message) {
    const struct topic *exact = find_topic(subscriptions, TOPIC_CHANNEL, channel);
    if (exact) deliver(exact, channel, message);
    LIST_EACH(link, &subscriptions->patterns) {
        const struct topic *pattern = CONTAINER_OF(link, struct topic, pattern_link);
        if (glob_match(pattern->name, channel, false)) deliver(pattern, channel, message);
    }
}
