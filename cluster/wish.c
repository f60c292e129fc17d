#include "cluster/wish.h"

#include "cluster/failover.h"

#define COMPLAINT_INTERVAL (10 * SECOND)

static bool may_complain(struct cluster *cluster, const struct view *view) {
    if (mono_before(view->now, cluster->complain_at)) return false;
    cluster->complain_at = mono_add(view->now, COMPLAINT_INTERVAL);
    return true;
}

static bool wish_founding(struct cluster *cluster, const struct view *view, struct topology *wish) {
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

static bool wish_failover(struct cluster *cluster, const struct view *view, struct shard *shard) {
    struct identity self = cluster->endpoint.self;
    switch (failover_decide(view, cluster->promised_until, cluster->options.may_drop_stale_copies)) {
    case FAILOVER_TAKE_OVER: shard_promote(shard, self); return true;
    case FAILOVER_START_EMPTY: shard_restart(shard, self, true); return true;
    case FAILOVER_RECOVER: shard_restart(shard, self, history_is_empty(view->report->history)); return true;
    case FAILOVER_STUCK:
        if (may_complain(cluster, view))
            host_log(cluster->endpoint.host, LOG_WARNING,
                     "Every in-sync copy is lost, and a stale one may be left: not serving until `mayfly "
                     "recover` is run");
        break;
    case FAILOVER_NONE: break;
    }
    return false;
}

static bool wish_as_primary(const struct cluster *cluster, const struct view *view, struct topology *wish) {
    /* The replicas promise nothing to a primary that is stuck. It must not drop them: one is to take over. */
    if (!view_is_working(view)) return false;
    if (handover_wish(&cluster->handover, &cluster->roster, view, &wish->shard)) return true;
    bool changed = roster_wish(&cluster->roster, view, &wish->shard);
    uint64_t leaver = view->report->order.node;
    if (!view_has_order(view, ORDER_REMOVE) || !topology_member(wish, leaver) ||
        !roster_can_release(&cluster->roster, view, leaver))
        return changed;
    topology_remove(wish, leaver);
    return true;
}

bool wish_form(struct cluster *cluster, const struct view *view, struct topology *wish) {
    if (view->topology->version == 0) return wish_founding(cluster, view, wish);
    if (state_was_removed(&cluster->consensus.state)) {
        if (may_complain(cluster, view))
            host_log(cluster->endpoint.host, LOG_WARNING,
                     "This node was removed from the cluster. Stop it; to add it again, empty its directory "
                     "first");
        return false;
    }
    *wish = *view->topology;
    bool changed = membership_enter(view, cluster->options.traits, wish);
    if (view_is_primary(view)) return wish_as_primary(cluster, view, wish) || changed;
    return wish_failover(cluster, view, &wish->shard) || changed;
}
