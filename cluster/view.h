/* cluster/view.h: what a control loop knows at one moment. Its decisions are functions of this. */
#pragma once

#include "cluster/legacy.h"
#include "cluster/mandate.h"
#include "cluster/peers.h"

struct view {
    struct mono_time now;
    const struct endpoint *endpoint;
    const struct topology *topology;
    uint16_t shard_index; /* Ours. */
    const struct shard *shard;
    struct mono_time learned_at; /* When the last topology that concerns our shard arrived. */
    const struct peers *peers;
    const struct report *report;
    const struct legacy *legacy;
};

static inline bool view_is_primary(const struct view *view) {
    return identity_equal(view->shard->primary, view->endpoint->self);
}

static inline bool view_has_order(const struct view *view, enum order_kind kind) {
    return view->report->order.kind == kind &&
           order_holds_in(&view->report->order, view->topology, view->shard);
}

/* NULL unless that node is a member of our shard. */
const struct member *view_fellow(const struct view *view, uint64_t node);

/* Whether this member's affairs are ours: it is in our shard, or in one that moves slots to or from ours. In
 * a small cluster, everyone's are. */
bool view_is_near(const struct view *view, const struct member *member);

bool view_reaches_majority(const struct view *view);

/* The peer that answers as this node lately, or NULL. For choosing, never for safety. */
const struct peer *view_present_peer(const struct view *view, uint64_t node);

/* Its answer to a question that we asked after the topology arrived, or NULL. */
const struct peer *view_fresh_peer(const struct view *view, uint64_t node);

/* Whether this incarnation, which the topology names, is known to be gone for good. */
bool view_is_lost(const struct view *view, struct identity identity);

/* The earlier incarnation of ours that the shard counts on, and whose copy we have. Otherwise 0. */
uint64_t view_claim(const struct view *view);

/* False if our keyspace loop is stuck, or our copy is not whole. */
bool view_is_working(const struct view *view);
