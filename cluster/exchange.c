#include "cluster/exchange.h"

#include "cluster/encoding.h"

/* A holder's clock may run an eighth slower than its grantor's. */
enum {
    LEASE_MARGIN_DIVISOR = 8
};

#define GRANT_MAX (3600 * SECOND)

static struct cluster *cluster_of(struct link *link) {
    return CONTAINER_OF(peers_of(link), struct cluster, peers);
}

static bool is_near(const struct view *view, const struct link *link) {
    const struct member *member = topology_member(view->topology, link->peer.node);
    return !member || view_is_near(view, member);
}

static void announce_on(struct link *link, const struct topology *topology) {
    link->peer_version = 0;
    peers_share_topology(link, topology);
}

void exchange_announce_cluster(struct cluster *cluster) {
    const struct topology *topology = &cluster->consensus.state.topology;
    for (size_t i = 0; i < cluster->peers.count; i++) announce_on(&cluster->peers.dialled[i]->link, topology);
    LIST_EACH(sibling, &cluster->peers.callers) announce_on(&caller_at(sibling)->link, topology);
}

void exchange_spread_topology(struct cluster *cluster, const struct view *view, bool is_own_choice) {
    for (size_t i = 0; i < cluster->peers.count; i++) {
        struct link *link = &cluster->peers.dialled[i]->link;
        if (is_own_choice || is_near(view, link)) peers_share_topology(link, view->topology);
    }
    LIST_EACH(sibling, &cluster->peers.callers) {
        struct caller *caller = caller_at(sibling);
        bool is_owed = is_own_choice && caller->petitioned + 1 == view->topology->version;
        if (is_owed || is_near(view, &caller->link)) peers_share_topology(&caller->link, view->topology);
    }
}

/* By turns: a peer that has said that it knows a newer topology, or else one that would not tell unasked. */
static const struct peer *pick_informant(struct cluster *cluster, const struct view *view) {
    size_t first = cluster->heartbeat_rounds++;
    const struct peer *fallback = NULL;
    for (size_t i = 0; i < cluster->peers.count; i++) {
        const struct peer *peer = cluster->peers.dialled[(first + i) % cluster->peers.count];
        if (peer->link.state != LINK_OPEN) continue;
        if (peer->link.peer_version > view->topology->version) return peer;
        if (!fallback && !is_near(view, &peer->link)) fallback = peer;
    }
    return fallback;
}

/* Voters that have all moved cannot reach each other to say so. Then a member that they all call must. */
static bool needs_help_moving(const struct cluster *cluster, const struct view *view) {
    const struct member *self = topology_member(view->topology, view->endpoint->self.node);
    return self && view->peers->knows_own_address && !peers_is_own_address(view->peers, &self->address) &&
           cluster_is_adrift(cluster, view);
}

void exchange_send_heartbeats(struct cluster *cluster, const struct view *view) {
    Control__Heartbeat heartbeat = CONTROL__HEARTBEAT__INIT;
    heartbeat.asked_at = view->now.us;
    heartbeat.shard = view->shard_index;
    heartbeat.epoch = view->shard->epoch;
    heartbeat.version = view->topology->version;
    heartbeat.working = view_is_working(view);
    heartbeat.has_switch_to = view_has_order(view, ORDER_SWITCHOVER);
    heartbeat.switch_to = view->report->order.node;
    struct address_text own_address;
    if (needs_help_moving(cluster, view)) {
        own_address = address_format(&view->peers->own_address);
        heartbeat.moved_to = own_address.text;
    }
    Control__Message message = CONTROL__MESSAGE__INIT;
    message.body_case = CONTROL__MESSAGE__BODY_HEARTBEAT;
    message.heartbeat = &heartbeat;
    const struct peer *informant = pick_informant(cluster, view);
    for (size_t i = 0; i < cluster->peers.count; i++) {
        heartbeat.wants_topology = cluster->peers.dialled[i] == informant;
        peers_send(&cluster->peers.dialled[i]->link, &message);
    }

    /* Just after a change, leases are wanted as soon as they can be had. */
    int64_t interval = heartbeat_interval(&cluster->endpoint);
    cluster->heartbeat_at =
        mono_add(view->now, MIN(mono_since(view->now, view->learned_at) + MILLISECOND, interval));
}

/* A new node joins the cluster of the peers that it was given, not that of whoever calls. But if the caller's
 * has them all, they have lost their directories, and must not found a second one beside it. */
static bool is_meant_for_us(const struct cluster *cluster, const struct link *link,
                            const struct topology *topology) {
    bool may_have_founded = cluster->consensus.state.vote.accepted.round > 0;
    return link->dialled || (!may_have_founded && founders_are_members(&cluster->options.founders, topology));
}

static bool take_topology(struct cluster *cluster, struct link *link, const Control__Topology *message) {
    struct topology topology;
    if (!topology_decode(message, &topology)) return false;
    link->peer_cluster = topology.cluster;
    peers_note_version(link, topology.version);
    const struct topology *own = &cluster->consensus.state.topology;
    bool supersedes = own->cluster == 0                  ? is_meant_for_us(cluster, link, &topology)
                      : own->cluster == topology.cluster ? topology.version > own->version
                                                         : own->cluster == topology.predecessor;
    if (supersedes) cluster_learn(cluster, &topology, false);
    return own->cluster == 0 || own->cluster == topology.cluster || own->predecessor == topology.cluster;
}

static int64_t grant(struct cluster *cluster, const struct view *view, struct identity asker,
                     const Control__Heartbeat *heartbeat) {
    if (!topology_has_shard(view->topology, heartbeat->shard)) return 0;
    const struct shard *shard = &view->topology->shards[heartbeat->shard];
    if (heartbeat->epoch != shard->epoch || !heartbeat->working || cluster->refound_at.us) return 0;
    if (shard == view->shard && view_is_primary(view))
        return cluster->handover.pausing ? 0 : roster_lend(&cluster->roster, view, asker);
    if (!identity_equal(asker, shard->primary) || cluster->consensus.unsettled_replacement[heartbeat->shard])
        return 0;
    return promises_renew(&cluster->promises, view, heartbeat->shard);
}

static bool take_heartbeat(struct cluster *cluster, struct caller *caller,
                           const Control__Heartbeat *heartbeat) {
    struct view view = cluster_view(cluster);
    struct link *link = &caller->link;
    caller->has_moved =
        heartbeat->moved_to && address_parse(slice_of(heartbeat->moved_to), &caller->moved_to);
    if (heartbeat->has_switch_to && heartbeat->epoch == view.shard->epoch && view_is_primary(&view))
        handover_request(&cluster->handover, &view, heartbeat->switch_to);
    peers_note_version(link, heartbeat->version);
    /* A deposed primary should hear of it at once. */
    uint64_t epoch =
        heartbeat->shard < view.topology->shard_count ? view.topology->shards[heartbeat->shard].epoch : 0;
    if (heartbeat->wants_topology || heartbeat->epoch != epoch) peers_share_topology(link, view.topology);

    Control__Traits traits;
    Control__Answer answer = CONTROL__ANSWER__INIT;
    answer.asked_at = heartbeat->asked_at;
    answer.epoch = epoch;
    answer.version = view.topology->version;
    answer.granted_us = grant(cluster, &view, link->peer, heartbeat);
    answer.working = view_is_working(&view);
    answer.serves_elsewhere =
        heartbeat->shard != view.shard_index && cluster->report.epoch == view.shard->epoch;
    answer.has_claim = view_claim(&view) != 0;
    answer.stopping = cluster->report.stopping;
    answer.has_lease = mono_before(view.now, cluster->mandate.lease_until);
    answer.traits = traits_encode(cluster->options.traits, &traits);
    answer.history = cluster->report.history;
    answer.offset = cluster->report.offset;
    answer.founders = cluster->founders_digest;
    Control__Message message = CONTROL__MESSAGE__INIT;
    message.body_case = CONTROL__MESSAGE__BODY_ANSWER;
    message.answer = &answer;
    peers_send(link, &message);
    return true;
}

static bool take_answer(struct cluster *cluster, struct peer *peer, const Control__Answer *answer) {
    struct view view = cluster_view(cluster);
    struct mono_time asked_at = {answer->asked_at};
    if (asked_at.us < 0 || mono_before(view.now, asked_at) || answer->granted_us > GRANT_MAX) return false;
    peers_note_version(&peer->link, answer->version);
    peers_share_topology(&peer->link, view.topology); /* A voter may have missed it. */
    if (!identity_equal(peer->identity, peer->link.peer)) peer->grant_until = (struct mono_time){0};
    peer->identity = peer->link.peer;
    peer->answered_at = asked_at;
    peer->working = answer->working;
    peer->stopping = answer->stopping;
    peer->has_claim = answer->has_claim;
    peer->serves_elsewhere = answer->serves_elsewhere && answer->epoch == view.shard->epoch;
    peer->has_lease = answer->has_lease && answer->epoch == view.shard->epoch;
    peer->traits = traits_decode(answer->traits);
    peer->history = answer->history;
    peer->offset = answer->offset;
    peer->founders = answer->founders;
    if (answer->granted_us > 0 && answer->epoch == view.shard->epoch) {
        int64_t duration = answer->granted_us - answer->granted_us / LEASE_MARGIN_DIVISOR;
        peer->granted_at = asked_at;
        peer->grant_until = mono_later(peer->grant_until, mono_add(asked_at, duration));
    }
    return true;
}

static bool take_proposal(struct cluster *cluster, struct caller *caller, const Control__Proposal *message) {
    struct proposal proposal;
    if (!proposal_decode(message, &proposal)) return false;
    struct view view = cluster_view(cluster);
    peers_note_version(&caller->link, proposal.base);
    peers_share_topology(&caller->link, view.topology);
    for (size_t i = 0; !proposal.has_value && i < view.topology->shard_count; i++)
        if (proposal.deposes[i] && promises_protect(&cluster->promises, &view, i)) return true;
    consensus_take_proposal(&cluster->consensus, caller, &proposal);
    return true;
}

static bool take_petition(struct cluster *cluster, struct caller *caller, const Control__Petition *message) {
    struct view view = cluster_view(cluster);
    return petitions_take(&cluster->petitions, &view, caller, message);
}

static bool take_vote(struct cluster *cluster, struct link *link, const Control__Vote *message) {
    struct vote vote;
    if (!vote_decode(message, &vote)) return false;
    consensus_take_vote(&cluster->consensus, link->peer.node, &vote);
    return true;
}

static bool take_message(struct cluster *cluster, struct link *link, const Control__Message *message) {
    if (message->body_case == CONTROL__MESSAGE__BODY_TOPOLOGY)
        return take_topology(cluster, link, message->topology);
    /* It has yet to hear of a recovery, or it called before we had a cluster. */
    if (link->peer_cluster && cluster->endpoint.cluster && link->peer_cluster != cluster->endpoint.cluster)
        return true;
    struct peer *peer = link->dialled ? CONTAINER_OF(link, struct peer, link) : NULL;
    struct caller *caller = link->dialled ? NULL : CONTAINER_OF(link, struct caller, link);
    switch (message->body_case) {
    case CONTROL__MESSAGE__BODY_HEARTBEAT:
        return caller && take_heartbeat(cluster, caller, message->heartbeat);
    case CONTROL__MESSAGE__BODY_PROPOSAL: return caller && take_proposal(cluster, caller, message->proposal);
    case CONTROL__MESSAGE__BODY_PETITION: return caller && take_petition(cluster, caller, message->petition);
    case CONTROL__MESSAGE__BODY_ANSWER: return peer && take_answer(cluster, peer, message->answer);
    case CONTROL__MESSAGE__BODY_VOTE: return peer && take_vote(cluster, link, message->vote);
    default: return false;
    }
}

static const char *on_message(struct link *link, const void *message, struct slice payload) {
    (void)payload;
    return take_message(cluster_of(link), link, message) ? NULL : LINK_NONSENSE;
}

static void on_opened(struct link *link) {
    struct cluster *cluster = cluster_of(link);
    if (link->dialled && link->peer.node == cluster->endpoint.self.node) {
        const struct address *address = &CONTAINER_OF(link, struct peer, link)->address;
        if (identity_equal(link->peer, cluster->endpoint.self) && !cluster->peers.knows_own_address &&
            founders_include(&cluster->options.founders, address)) {
            cluster->peers.knows_own_address = true;
            cluster->peers.own_address = *address;
        }
        link_close(link, "it is this node");
        return;
    }
    if (link->dialled) cluster->heartbeat_at = cluster_view(cluster).now;
    peers_share_topology(link, &cluster->consensus.state.topology);
}

const struct link_protocol exchange_protocol = {CHANNEL_CONTROL, &control__message__descriptor, 0, on_opened,
                                                on_message};
