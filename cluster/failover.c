#include "cluster/failover.h"

/* A replica that is ahead of its new primary needs a full sync, so the most advanced one should take over. */
static bool has_better_candidate(const struct view *view) {
    const struct shard *shard = view->shard;
    const struct report *own = view->report;
    bool listed_before_us = true;
    for (size_t i = 0; i < shard->replica_count; i++) {
        if (identity_equal(shard->replicas[i], view->endpoint->self)) listed_before_us = false;
        const struct peer *peer = peers_find(view->peers, shard->replicas[i]);
        if (!peer || !peer->working || peer->stopping ||
            mono_since(view->now, peer->answered_at) > view->endpoint->failure_timeout / 2)
            continue;
        if (peer->history != own->history ? peer->history > own->history
            : peer->offset != own->offset ? peer->offset > own->offset
                                          : listed_before_us)
            return true;
    }
    return false;
}

static bool is_gone(const struct view *view, struct identity copy) {
    const struct peer *heir = peers_find_node(view->peers, copy.node);
    return view_is_lost(view, copy) && !(heir && heir->has_claim && view_fellow(view, copy.node));
}

static bool every_copy_is_lost(const struct view *view) {
    const struct shard *shard = view->shard;
    for (size_t i = 0; i < shard->replica_count; i++)
        if (!is_gone(view, shard->replicas[i])) return false;
    return is_gone(view, shard->primary);
}

/* One that has fallen silent may have loaded a full sync since its last answer. */
static bool others_hold_no_data(const struct view *view) {
    for (size_t i = 0; i < view->topology->member_count; i++) {
        if (view->topology->members[i].shard != view->shard_index) continue;
        uint64_t id = view->topology->members[i].id;
        const struct peer *peer = view_fresh_peer(view, id);
        if (id != view->endpoint->self.node &&
            !(peer && view_present_peer(view, id) && history_is_empty(peer->history)))
            return false;
    }
    return true;
}

bool failover_is_near(const struct view *view, struct mono_time promised_until) {
    return mono_since(promised_until, view->now) < view->endpoint->failure_timeout / 2 &&
           shard_has_replica(view->shard, view->endpoint->self) && !has_better_candidate(view);
}

enum failover failover_decide(const struct view *view, struct mono_time promised_until,
                              bool may_drop_stale_copies) {
    struct identity self = view->endpoint->self;
    const struct member *member = topology_member(view->topology, self.node);
    if (mono_before(view->now, promised_until) || !member || member->traits.vote_only ||
        view->report->stopping)
        return FAILOVER_NONE;
    if (shard_has_replica(view->shard, self)) {
        bool waited_enough = mono_since(view->now, promised_until) >= view->endpoint->failure_timeout;
        return view_is_working(view) && (waited_enough || !has_better_candidate(view)) ? FAILOVER_TAKE_OVER
                                                                                       : FAILOVER_NONE;
    }
    uint64_t claim = view_claim(view);
    if (claim) {
        /* The primary's heir goes first, since any other may lack writes that were in flight. */
        bool is_our_turn = claim == view->shard->primary.incarnation ||
                           mono_since(view->now, promised_until) >= view->endpoint->failure_timeout;
        return is_our_turn && view_is_working(view) ? FAILOVER_RESUME : FAILOVER_NONE;
    }
    if (view_has_order(view, ORDER_RECOVER_COPY)) return FAILOVER_RECOVER;
    if (!every_copy_is_lost(view)) return FAILOVER_NONE;
    bool nothing_is_left = history_is_empty(view->report->history) && others_hold_no_data(view);
    return nothing_is_left || may_drop_stale_copies ? FAILOVER_START_EMPTY : FAILOVER_STUCK;
}
