/* cluster/order.h: what an operator has asked of one node. It stands in that node's reports until its
 * keyspace loop sees it fulfilled, or gives up. */
#pragma once

#include "cluster/topology.h"

/* The error for a resharding whose topology gave way to another. The operator's tool then tries again. */
#define ORDER_OVERTAKEN "another change to the cluster came first; see `mayfly status`, and try again"

struct order {
    enum order_kind {
        ORDER_NONE,
        ORDER_SWITCHOVER,       /* To `node`, or with 0 to any replica. */
        ORDER_REMOVE,           /* `node`. Only a primary does it. */
        ORDER_RECOVER_COPY,     /* Serve from this node's copy, though it is not in sync. */
        ORDER_RECOVER_MAJORITY, /* The same, in a new cluster of the members that are `present`. */
        ORDER_ADD_SHARD,        /* Of the `recruits`. */
        ORDER_REMOVE_SHARD,     /* `shard`, which is not ours. */
        ORDER_MOVE_SLOTS,       /* Begins to move `slots` to `shard`. Only a primary does it. */
    } kind;
    uint64_t node;
    uint64_t epoch;   /* It is void in any other. */
    uint64_t version; /* Likewise for a recovery or a resharding: the operator saw that topology alone. */
    /* Beside its members: those that answered. The operator has stopped the others. */
    bool present[MEMBERS_MAX];
    uint16_t shard;
    struct slot_range slots;
    size_t recruit_count;
    struct identity recruits[SHARD_MEMBERS_MAX];
};

static inline bool order_is_recovery(const struct order *order) {
    return order->kind == ORDER_RECOVER_COPY || order->kind == ORDER_RECOVER_MAJORITY;
}

static inline bool order_is_resharding(const struct order *order) {
    return order->kind == ORDER_ADD_SHARD || order->kind == ORDER_REMOVE_SHARD ||
           order->kind == ORDER_MOVE_SLOTS;
}

static inline bool order_holds_in(const struct order *order, const struct topology *topology,
                                  const struct shard *shard) {
    bool needs_version = order_is_recovery(order) || order_is_resharding(order);
    return order->epoch == shard->epoch && (!needs_version || order->version == topology->version);
}

/* Makes the change of a resharding that was ordered in `shard`. Returns NULL, or the text of the error. */
MUST_USE const char *order_reshard(const struct order *order, uint16_t shard, struct topology *topology);
