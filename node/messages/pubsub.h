/* node/messages/pubsub.h: carries a message from any node to the subscribers of all.
 *
 * A message is a record in the primary's stream, so every node delivers the same ones in the same order, in
 * their place among the writes. A replica forwards what its own clients publish, and holds their replies
 * until it has heard those messages back. If it cannot know whether they arrived, it closes those
 * connections. A primary passes what its shard publishes on to the other shards: see
 * node/messages/crosspost.h. */
#pragma once

#include "node/commands/call.h"
#include "node/messages/subscriptions.h"

struct pubsub {
    struct buffer undelivered; /* This unit's messages, which wait because a reply may be half written. */
    uint64_t topology_version; /* Against which the shard channels were last checked. */
    bool has_forwarded;        /* The running command did. */
};

/* PUBLISH or SPUBLISH, by `channel.kind`. Replies with the number of this node's subscribers. */
MUST_USE enum status pubsub_publish(struct call *call, struct topic_id channel, struct slice message);
/* After a command that may have published on a replica, and whose reply starts at `position`. */
void pubsub_hold_reply(struct client *client, size_t position);

/* For this node's subscribers, at the end of the unit. */
void pubsub_queue(struct node *node, struct topic_id channel, struct slice message);
void pubsub_observe(struct node *node, const struct change *change);
void pubsub_flush(struct node *node);

enum audience { /* See node/clients/published.h. */
    AUDIENCE_ALL,
    AUDIENCE_INSIDE,
    AUDIENCE_OUTSIDE,
};

/* To these subscribers, at once. Not while a reply is half written. */
void pubsub_deliver(struct subscriptions *subscriptions, struct slice channel, struct slice message,
                    enum audience audience);

/* Once a loop turn, between units: publishes what replicas and other shards have sent, and ends the
 * subscriptions to shard channels whose slots have moved away. */
void pubsub_step(struct node *node);
