/* node/messages/notifications.h: Redis's keyspace events, made from change records, on primaries and replicas
 * alike. Each node queues them for its own subscribers. */
#pragma once

#include "keyspace/change.h"

struct node;

struct notifications {
    struct buffer channel; /* Working space. */
    /* A command that stores a result deletes the old value without an event, and then creates the key. */
    bool is_replacing;
    unsigned replaced_type;
    unsigned silent_outcome; /* Of the latest changes that had no event, by which BITOP clears its target. */
};

void notifications_observe(struct node *node, const struct change *change);
void notifications_observe_miss(void *context, struct key key); /* `context` is the node. */
