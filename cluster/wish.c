#include "cluster/wish.h"

#include "cluster/failover.h"
#include "cluster/sharding.h"

#define COMPLAINT_INTERVAL (10 * SECOND)

static bool may_complain(struct cluster *cluster, const struct view *view) {
    if (mono_before(view->now, cluster->complain_at)) return false;
    cluster->complain_at = mono_add(view->now, COMPLAINT_INTERVAL);
    return true;
}

static bool wish_founding(struct cluster *cluster, const struct view *view, struct topology *wish) {
    if (mono_before(view->now, cluster->found_at)) return false;
    const struct cluster_options *options = &cluster->options;
    const struct address *obstacle = options->founders.addresses;
    const char *problem = options->joins ? "it does not answer, or belongs to no cluster"
                                         : membership_found(view, &options->founders, options->traits,
                                                            cluster->proposed_cluster, wish, &obstacle);
    if (problem && may_complain(cluster, view))
        host_log(cluster->endpoint.host, LOG_WARNING, "Waiting for %s to %s the cluster: %s",
                 address_format(obstacle).text, options->joins ? "let us join" : "found", problem);
    return !problem;
}

static enum wish_kind wish_failover(struct cluster *cluster, const struct view *view, struct shard *shard) {
    struct identity self = cluster->endpoint.self;
    uint64_t epoch = topology_next_epoch(view->topology);
    switch (failover_decide(view, promises_to_own_shard(&cluster->promises, view),
                            cluster->options.may_drop_stale_copies)) {
    case FAILOVER_TAKE_OVER: shard_promote(shard, epoch, self); return WISH_OF_SHARD;
    case FAILOVER_RESUME: shard_resume(shard, epoch, self); return WISH_OTHER;
    case FAILOVER_START_EMPTY: shard_restart(shard, epoch, self, true); return WISH_OTHER;
    case FAILOVER_RECOVER:
        shard_restart(shard, epoch, self, history_is_empty(view->report->history));
        return WISH_OTHER;
    case FAILOVER_STUCK:
        if (may_complain(cluster, view))
            host_log(cluster->endpoint.host, LOG_WARNING,
                     "Every in-sync copy is lost, and a stale one may be left: not serving until `mayfly "
                     "recover` is run");
        break;
    case FAILOVER_NONE: break;
    }
    return WISH_NONE;
}

/* Only its source commits a move, but either side may give it up. */
static bool wish_move_over(const struct view *view, struct topology *wish) {
    if (view->shard->move.id && view->report->move_ready == view->shard->move.id) {
        sharding_commit_move(wish, view->shard_index);
        return true;
    }
    for (size_t i = 0; view->report->move_failed && i < wish->shard_count; i++) {
        if (wish->shards[i].move.id != view->report->move_failed) continue;
        wish->shards[i].move = (struct move){0};
        return true;
    }
    return false;
}

static bool wish_resharding(const struct view *view, struct topology *wish) {
    const struct order *order = &view->report->order;
    return order_is_resharding(order) && view_has_order(view, order->kind) &&
           !order_reshard(order, view->shard_index, wish);
}

/* An offer can be chosen long after it was made, when our copy has given way to a full sync. Naming an
 * incarnation that never ran shows everyone that the copy is lost, just as a restart would. */
static void abdicate(const struct view *view, struct shard *shard) {
    struct identity nobody = {view->endpoint->self.node, host_secret_number(view->endpoint->host)};
    shard_resume(shard, topology_next_epoch(view->topology), nobody);
}

static enum wish_kind wish_as_primary(const struct cluster *cluster, const struct view *view,
                                      struct topology *wish) {
    struct shard *shard = &wish->shards[view->shard_index];
    if (view->report->epoch == shard->epoch && view->report->history == HISTORY_PARTIAL) {
        abdicate(view, shard);
        return WISH_OTHER;
    }
    /* The replicas promise nothing to a primary that is stuck. It must not drop them: one is to take over. */
    if (!view_is_working(view)) return WISH_NONE;
    if (handover_wish(&cluster->handover, &cluster->roster, view, shard)) return WISH_OTHER;
    enum wish_kind kind = roster_wish(&cluster->roster, view, shard) ? WISH_OF_SHARD : WISH_NONE;
    if (wish_move_over(view, wish)) kind = WISH_OTHER;
    uint64_t leaver = view->report->order.node;
    if (!view_has_order(view, ORDER_REMOVE) || !view_fellow(view, leaver) || !topology_member(wish, leaver) ||
        !roster_can_release(&cluster->roster, view, leaver))
        return kind;
    topology_remove(wish, leaver);
    return WISH_OTHER;
}

enum wish_kind wish_form(struct cluster *cluster, const struct view *view, struct topology *wish) {
    if (view->topology->version == 0) return wish_founding(cluster, view, wish) ? WISH_OTHER : WISH_NONE;
    if (state_was_removed(&cluster->consensus.state)) {
        if (may_complain(cluster, view))
            host_log(cluster->endpoint.host, LOG_WARNING,
                     "This node was removed from the cluster. Stop it; to add it again, empty its directory "
                     "first");
        return WISH_NONE;
    }
    topology_copy(wish, view->topology);
    if (wish_resharding(view, wish)) return WISH_OTHER;
    bool enters = membership_enter(view, &cluster->options.founders, cluster->options.traits, wish);
    enters |= membership_follow_movers(view, wish);
    if (cluster->peers.knows_own_address && !topology_member(wish, cluster->endpoint.self.node) &&
        may_complain(cluster, view))
        host_log(cluster->endpoint.host, LOG_WARNING,
                 "Cannot join: a shard has at most %d members, and a cluster %d", SHARD_MEMBERS_MAX,
                 MEMBERS_MAX);
    enum wish_kind kind = view_is_primary(view)
                              ? wish_as_primary(cluster, view, wish)
                              : wish_failover(cluster, view, &wish->shards[view->shard_index]);
    if (kind != WISH_NONE) sharding_drop_void_moves(wish);
    return enters ? WISH_OTHER : kind;
}

bool wish_for_others(const struct cluster *cluster, const struct view *view, enum wish_kind own,
                     struct topology *wish) {
    if (own == WISH_OTHER || view->topology->version == 0 || state_was_removed(&cluster->consensus.state))
        return false;
    bool changed = false;
    for (uint16_t i = 0; i < (uint16_t)wish->shard_count; i++) {
        bool deposes = !identity_equal(cluster->petitions.received[i].primary, wish->shards[i].primary);
        if ((i == view->shard_index && own != WISH_NONE) ||
            (deposes && promises_protect(&cluster->promises, view, i)))
            continue;
        changed |= petitions_grant(&cluster->petitions, i, wish);
    }
    if (changed) sharding_drop_void_moves(wish);
    return changed;
}
