/* node/shard/orders.h: an operator's requests to the cluster, one at a time on each node, and leaving it
 * cleanly.
 *
 * An order stands in the node's reports until the topology shows it done, or its time runs out. Each call
 * that gives one returns NULL, or the text of the error. */
#pragma once

#include "cluster/mandate.h"
#include "node/clients/client.h"

struct orders {
    struct order standing;
    struct mono_time until;
    int64_t serial, last_fulfilled, last_overtaken;
    bool discards_data;       /* SHUTDOWN NOSAVE */
    struct mono_time stop_by; /* Set once the node has been told to stop. */
};

/* To the member `target`, or with 0 to the fittest replica. With `timeout` 0, it gets the usual time. */
MUST_USE const char *orders_switch_over(struct node *node, uint64_t target, int64_t timeout);
MUST_USE const char *orders_remove(struct node *node, uint64_t member);
MUST_USE const char *orders_recover(struct node *node, enum order_kind kind);
/* One of the kinds that order_reshard takes. A move is fulfilled once it has begun. */
MUST_USE const char *orders_reshard(struct node *node, const struct order *order);
void orders_cancel(struct node *node);

/* Blocks the client until the order just given is over, and replies how it went. */
void orders_await(struct client *client);

/* A primary hands over first, and a replica leaves the in-sync set, so that nobody waits for a timeout. The
 * node's `stopped` is set when that is done, or has failed, or on a second call. */
void orders_stop(struct node *node);

static inline bool orders_are_stopping(const struct orders *orders) {
    return orders->stop_by.us != 0;
}

/* Call it once a loop turn, before the report is made. */
void orders_step(struct node *node);
