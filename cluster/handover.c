#include "cluster/handover.h"

void handover_request(struct handover *handover, const struct view *view, uint64_t node) {
    if (handover->pausing && node != handover->wanted_node) return;
    handover->wanted_node = node;
    handover->wanted_until = mono_add(view->now, 2 * heartbeat_interval(view->endpoint));
}

void handover_update(struct handover *handover, const struct roster *roster, const struct view *view,
                     uint64_t next_mandate, bool offer_is_out) {
    if (view_has_order(view, ORDER_SWITCHOVER)) handover_request(handover, view, view->report->order.node);
    int64_t timeout = view->endpoint->failure_timeout;
    if (handover->pausing) {
        if (offer_is_out || mono_before(view->now, handover->give_up_at)) return;
        handover->pausing = false;
        handover->retry_at = mono_add(view->now, timeout);
        host_log(view->endpoint->host, LOG_WARNING, "The switchover did not complete in time: serving again");
    } else if (mono_before(view->now, handover->wanted_until) &&
               !mono_before(view->now, handover->retry_at) &&
               roster_successor(roster, view, handover->wanted_node)) {
        handover->pausing = true;
        handover->first_mandate = next_mandate;
        handover->give_up_at = mono_add(view->now, timeout / 2);
        host_log(view->endpoint->host, LOG_NOTICE, "Pausing for a switchover");
    }
}

bool handover_wish(const struct handover *handover, const struct roster *roster, const struct view *view,
                   struct shard *shard) {
    if (!handover->pausing || !roster_is_drained(roster, view, handover->first_mandate)) return false;
    const struct seat *successor = roster_successor(roster, view, handover->wanted_node);
    if (!successor) return false;
    shard_promote(shard, topology_next_epoch(view->topology), successor->replica);
    if (!view->report->stopping) shard_add_replica(shard, view->endpoint->self);
    return true;
}
