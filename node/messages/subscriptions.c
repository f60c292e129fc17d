#include "node/messages/subscriptions.h"

#include "keyspace/base/glob.h"
#include "node/clients/clients.h"

#include <stdlib.h>

enum {
    MATCHED_CHANNEL_MAX = 4096 /* A longer name is not worth keeping. */
};

static uint64_t hash_topic(const struct subscriptions *subscriptions, struct topic_id id) {
    struct siphash_key secret = subscriptions->secret;
    return siphash((struct siphash_key){secret.low ^ id.kind, secret.high ^ id.database}, id.name);
}

static uint64_t hash_subscription(const struct client *client, const struct topic *topic) {
    return topic->index_link.hash + client->id;
}

static size_t charge_for(struct slice name) {
    return sizeof(struct topic) + name.length + sizeof(struct subscription);
}

void subscriptions_init(struct subscriptions *subscriptions, struct memory *memory,
                        struct siphash_key secret) {
    *subscriptions = (struct subscriptions){.index.chains.memory = memory,
                                            .topics.chains.memory = memory,
                                            .secret = secret,
                                            .memory = memory,
                                            .matched_channel.memory = memory,
                                            .matched_patterns.memory = memory};
    for (size_t kind = 0; kind < TOPIC_KINDS; kind++) list_init(&subscriptions->topics_of[kind]);
}

void subscriber_init(struct subscriber *subscriber) {
    *subscriber = (struct subscriber){0};
    for (size_t kind = 0; kind < TOPIC_KINDS; kind++) list_init(&subscriber->subscriptions_of[kind]);
}

static struct topic *find_hashed(const struct subscriptions *subscriptions, struct topic_id id,
                                 uint64_t hash) {
    for (struct hash_link *link = hash_index_chain(&subscriptions->topics, hash); link; link = link->next) {
        struct topic *topic = CONTAINER_OF(link, struct topic, index_link);
        if (link->hash == hash && topic->id.kind == id.kind && topic->id.database == id.database &&
            slice_equal(topic->id.name, id.name))
            return topic;
    }
    return NULL;
}

struct topic *subscriptions_find_topic(const struct subscriptions *subscriptions, struct topic_id id) {
    if (subscriptions->topic_counts[id.kind] == 0) return NULL;
    return find_hashed(subscriptions, id, hash_topic(subscriptions, id));
}

static struct subscription *find_in(const struct client *client, const struct topic *topic) {
    if (!topic) return NULL;
    struct hash_link *link =
        hash_index_chain(&client->pool->subscriptions->index, hash_subscription(client, topic));
    for (; link; link = link->next) {
        struct subscription *subscription = CONTAINER_OF(link, struct subscription, index_link);
        if (subscription->topic == topic && subscription->client == client) return subscription;
    }
    return NULL;
}

struct subscription *subscriptions_find(struct client *client, struct topic_id id) {
    return find_in(client, subscriptions_find_topic(client->pool->subscriptions, id));
}

static bool is_plain(char byte) {
    return byte != '*' && byte != '?' && byte != '[' && byte != '\\';
}

static void measure_plain_ends(struct topic *pattern) {
    struct slice name = pattern->id.name;
    size_t most = MIN(name.length, UINT8_MAX);
    while (pattern->plain_head < most && is_plain(name.data[pattern->plain_head])) pattern->plain_head++;
    if (memchr(name.data, '[', name.length)) return; /* The end may be part of a class. */
    while (pattern->plain_tail < most && is_plain(name.data[name.length - 1 - pattern->plain_tail]))
        pattern->plain_tail++;
}

/* Most patterns differ from a channel in their plain ends, which are far quicker to compare. */
static bool admits(const struct topic *pattern, struct slice channel) {
    size_t head = pattern->plain_head, tail = pattern->plain_tail;
    struct slice name = pattern->id.name;
    return slice_has_prefix(channel, (struct slice){name.data, head}) && channel.length >= tail &&
           slice_equal(slice_skip(channel, channel.length - tail), slice_skip(name, name.length - tail)) &&
           glob_match(name, channel, false);
}

static void match_afresh(struct subscriptions *subscriptions, struct slice channel) {
    subscriptions->matched_channel.length = subscriptions->matched_patterns.length = 0;
    if (channel.length <= MATCHED_CHANNEL_MAX) buffer_append(&subscriptions->matched_channel, channel);
    LIST_EACH(sibling, &subscriptions->topics_of[TOPIC_PATTERN]) {
        const struct topic *pattern = topic_at(sibling);
        if (admits(pattern, channel))
            buffer_append(&subscriptions->matched_patterns,
                          (struct slice){(const char *)&pattern, sizeof(struct topic *)});
    }
}

struct matches subscriptions_match(struct subscriptions *subscriptions, struct slice channel) {
    if (subscriptions->topic_counts[TOPIC_PATTERN] == 0) return (struct matches){0};
    if (channel.length == 0 || !slice_equal(channel, buffer_slice(&subscriptions->matched_channel)))
        match_afresh(subscriptions, channel);
    const struct buffer *patterns = &subscriptions->matched_patterns;
    return (struct matches){(const void *)patterns->data, patterns->length / sizeof(struct topic *)};
}

static void forget_matches(struct subscriptions *subscriptions) {
    buffer_release(&subscriptions->matched_channel);
    buffer_release(&subscriptions->matched_patterns);
}

static struct topic *create_topic(struct subscriptions *subscriptions, struct topic_id id, uint64_t hash) {
    struct topic *topic = memory_or_abort(malloc(sizeof *topic + id.name.length));
    *topic = (struct topic){.id = {id.kind, {topic->bytes, id.name.length}, id.database}};
    slice_copy(topic->bytes, id.name);
    list_init(&topic->subscriptions);
    list_append(&subscriptions->topics_of[id.kind], &topic->sibling);
    hash_index_add(&subscriptions->topics, &topic->index_link, hash);
    if (id.kind == TOPIC_PATTERN) {
        measure_plain_ends(topic);
        forget_matches(subscriptions);
    }
    subscriptions->topic_counts[id.kind]++;
    return topic;
}

struct subscription *subscriptions_add(struct client *client, struct topic_id id) {
    struct subscriptions *subscriptions = client->pool->subscriptions;
    uint64_t hash = hash_topic(subscriptions, id);
    struct topic *topic = find_hashed(subscriptions, id, hash);
    struct subscription *subscription = find_in(client, topic);
    if (subscription) return subscription;
    if (!topic) topic = create_topic(subscriptions, id, hash);
    subscription = memory_or_abort(malloc(sizeof *subscription));
    *subscription = (struct subscription){topic, client};
    list_append(&topic->subscriptions, &subscription->topic_link);
    list_append(&client->subscriber.subscriptions_of[id.kind], &subscription->client_link);
    hash_index_add(&subscriptions->index, &subscription->index_link, hash_subscription(client, topic));
    topic->subscription_count++;
    subscriptions->counts[id.kind]++;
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
    hash_index_remove(&subscriptions->index, &subscription->index_link);
    list_remove(&subscription->topic_link);
    list_remove(&subscription->client_link);
    free(subscription);
    subscriptions->counts[topic->id.kind]--;
    client->subscriber.counts[topic->id.kind]--;
    client->subscriber.bytes -= charge_for(topic->id.name);
    client->channel_count -= topic->id.kind <= TOPIC_SHARD_CHANNEL;
    subscriptions->memory->used -= charge_for(topic->id.name);

    if (--topic->subscription_count > 0) return;
    hash_index_remove(&subscriptions->topics, &topic->index_link);
    if (topic->id.kind == TOPIC_PATTERN) forget_matches(subscriptions);
    list_remove(&topic->sibling);
    subscriptions->topic_counts[topic->id.kind]--;
    free(topic);
}

void subscriptions_cancel_all(struct client *client, enum topic_kind kind) {
    LIST_EACH(link, &client->subscriber.subscriptions_of[kind])
        subscriptions_cancel(subscription_of_client(link));
}
