/* node/messages/subscriptions.h: which clients have an interest in which channels and keys. */
#pragma once

#include "keyspace/base/list.h"
#include "keyspace/base/siphash.h"
#include "node/messages/hash_index.h"

enum topic_kind {
    TOPIC_CHANNEL,
    TOPIC_PATTERN,
    TOPIC_SHARD_CHANNEL,
    TOPIC_WATCHED_KEY,
    TOPIC_AWAITED_KEY,
    TOPIC_TRACKED_KEY,
    TOPIC_TRACKED_PREFIX,
    TOPIC_FLUSHES, /* There is only one, with no name, and every tracking client has it. */
    TOPIC_KINDS,
};

struct topic_id {
    enum topic_kind kind;
    struct slice name;
    uint16_t database; /* Only watched and awaited keys have one. */
};

/* It lives exactly as long as it has subscriptions. */
struct topic {
    struct hash_link index_link;
    struct topic_id id;
    struct list subscriptions; /* Oldest first. */
    struct list sibling;
    uint32_t subscription_count;
    bool is_marked;                 /* For the module that owns its kind. */
    uint8_t plain_head, plain_tail; /* So many bytes at each end of a pattern match only themselves. */
    char bytes[];
};

struct subscription {
    struct topic *topic;
    struct client *client;
    struct hash_link index_link;
    struct list topic_link, client_link;
    bool is_marked; /* Likewise. */
};

struct subscriptions {
    struct hash_index index; /* The subscriptions, by client and topic. */
    struct hash_index topics;
    struct list topics_of[TOPIC_KINDS]; /* Oldest first. */
    size_t topic_counts[TOPIC_KINDS], counts[TOPIC_KINDS];
    struct siphash_key secret;
    struct memory *memory;
    /* The last answer of subscriptions_match, which a message needs twice. Changing the patterns empties
     * both. */
    struct buffer matched_channel, matched_patterns;
};

struct matches {
    const struct topic *const *patterns;
    size_t count;
};

/* One client's part. Each of its subscriptions is charged for the whole of its topic. */
struct subscriber {
    size_t counts[TOPIC_KINDS], bytes;
    struct list subscriptions_of[TOPIC_KINDS];
};

void subscriptions_init(struct subscriptions *subscriptions, struct memory *memory,
                        struct siphash_key secret);
void subscriber_init(struct subscriber *subscriber);

/* Each returns NULL if there is none. */
struct topic *subscriptions_find_topic(const struct subscriptions *subscriptions, struct topic_id id);
struct subscription *subscriptions_find(struct client *client, struct topic_id id);

/* The patterns that admit a channel, oldest first. They last until the next call, or change of the patterns.
 */
struct matches subscriptions_match(struct subscriptions *subscriptions, struct slice channel);

struct subscription *subscriptions_add(struct client *client, struct topic_id id); /* Or finds it. */
void subscriptions_cancel(struct subscription *subscription);
void subscriptions_cancel_all(struct client *client, enum topic_kind kind);

static inline struct subscription *subscription_of_topic(const struct list *link) {
    return CONTAINER_OF(link, struct subscription, topic_link);
}

static inline struct subscription *subscription_of_client(const struct list *link) {
    return CONTAINER_OF(link, struct subscription, client_link);
}

static inline struct topic *topic_at(const struct list *sibling) {
    return CONTAINER_OF(sibling, struct topic, sibling);
}
