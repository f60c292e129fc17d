#include "cluster/view.h"

const struct peer *view_fresh_peer(const struct view *view, uint64_t node) {
    const struct peer *peer = peers_find_node(view->peers, node);
    return peer && mono_before(view->learned_at, peer->answered_at) ? peer : NULL;
}

bool view_is_lost(const struct view *view, struct identity identity) {
    struct identity self = view->endpoint->self;
    if (identity.node == self.node) return !identity_equal(identity, self);
    if (!view_fellow(view, identity.node)) return true;
    /* An older answer could be from the incarnation before, not the one after. */
    const struct peer *peer = view_fresh_peer(view, identity.node);
    return peer && !identity_equal(peer->identity, identity);
}

bool view_is_working(const struct view *view) {
    const struct report *report = view->report;
    bool was_emptied = view_is_primary(view) && view->shard->starts_empty;
    return mono_since(view->now, report->made_at) < STUCK_AFTER + view->endpoint->failure_timeout &&
           (report->history != HISTORY_PARTIAL || was_emptied);
}

const struct peer *view_present_peer(const struct view *view, uint64_t node) {
    const struct peer *peer = peers_find_node(view->peers, node);
    bool answers = peer && peer->link.state == LINK_OPEN &&
                   mono_since(view->now, peer->answered_at) < view->endpoint->failure_timeout;
    return answers ? peer : NULL;
}

const struct member *view_fellow(const struct view *view, uint64_t node) {
    const struct member *member = topology_member(view->topology, node);
    return member && member->shard == view->shard_index ? member : NULL;
}

static bool moves_to(const struct shard *shard, uint16_t target) {
    return shard->move.id && shard->move.target == target;
}

bool view_is_near(const struct view *view, const struct member *member) {
    return !topology_is_large(view->topology) || member->shard == view->shard_index ||
           moves_to(view->shard, member->shard) ||
           moves_to(&view->topology->shards[member->shard], view->shard_index);
}

bool view_reaches_majority(const struct view *view) {
    size_t present = 0;
    for (size_t i = 0; i < view->topology->member_count; i++) {
        const struct member *member = &view->topology->members[i];
        present +=
            member->voter && (member->id == view->endpoint->self.node || view_present_peer(view, member->id));
    }
    return present > topology_voter_count(view->topology) / 2;
}

uint64_t view_claim(const struct view *view) {
    return view->report->history == HISTORY_PARTIAL
               ? 0
               : legacy_claim(view->legacy, view->endpoint->self.node, view->shard);
}
