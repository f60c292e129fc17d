/* node/subscriptions.h: who listens on which channels and patterns. */
#pragma once

#include "node/client.h"

enum topic_kind {
    TOPIC_CHANNEL,
    TOPIC_PATTERN,
};

struct subscriptions {
    void *index;          /* A tsearch tree of the subscriptions, by topic and then client. */
    void *topics;         /* Another, of the topics. */
    struct list patterns; /* The topics that are patterns. */
    size_t topic_counts[2];
    struct memory *memory;
};

void subscriptions_init(struct subscriptions *subscriptions, struct memory *memory);

/* Both are harmless if there is nothing to do. */
void subscriptions_add(struct subscriptions *subscriptions, struct client *client, enum topic_kind kind,
                       struct slice name);
void subscriptions_remove(struct subscriptions *subscriptions, struct client *client, enum topic_kind kind,
                          struct slice name);

/* Removes each of the client's subscriptions of one kind, and tells `removed`, if given. Returns how many. */
size_t subscriptions_remove_all(struct subscriptions *subscriptions, struct client *client,
                                enum topic_kind kind,
                                void (*removed)(struct client *client, enum topic_kind kind,
                                                const struct slice *name));
void subscriptions_drop_client(struct subscriptions *subscriptions, struct client *client);

/* Not while a reply is half written. */
void subscriptions_publish(const struct subscriptions *subscriptions, struct slice channel,
                           struct slice message);
