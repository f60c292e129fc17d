#include "cluster/cluster.h"

#include "cluster/encoding.h"
#include "cluster/failover.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LEASE_MARGIN_DIVISOR = 8
}; /* A holder's clock may run an eighth slower than its grantor's. */
#define COMPLAINT_INTERVAL (10 * SECOND)
#define GRANT_MAX (3600 * SECOND)

static const struct topology *topology_of(const struct cluster *cluster) {
    return &cluster->consensus.state.topology;
}

static struct view view_of(const struct cluster *cluster) {
    struct host *host = cluster->endpoint.host;
    return (struct view){host->now(host),     &cluster->endpoint, topology_of(cluster),
                         cluster->learned_at, &cluster->peers,    &cluster->report};
}

static struct cluster *cluster_of(struct link *link) {
    return CONTAINER_OF(peers_of(link), struct cluster, peers);
}

static Control__Message topology_message(const struct cluster *cluster, struct encoded_topology *encoded) {
    Control__Message message = CONTROL__MESSAGE__INIT;
    message.body_case = CONTROL__MESSAGE__BODY_TOPOLOGY;
    message.topology = topology_encode(topology_of(cluster), encoded);
    return message;
}

static void begin_epoch(struct cluster *cluster, struct mono_time now) {
    const struct topology *topology = topology_of(cluster);
    const struct shard *shard = &topology->shard;
    host_log(cluster->endpoint.host, LOG_NOTICE, "Epoch %" PRIu64 ": the primary is %s%s", shard->epoch,
             topology_name(topology, shard->primary.node).text,
             identity_equal(shard->primary, cluster->endpoint.self) ? ", this node" : "");
    cluster->roster = (struct roster){0};
    for (size_t i = 0; i < cluster->peers.count; i++)
        cluster->peers.dialled[i]->grant_until = (struct mono_time){0};
    /* The new primary gets as long to be heard from as if it had just asked. */
    cluster->promised_until = mono_add(now, cluster->endpoint.failure_timeout);
}

static void learn(struct cluster *cluster, const struct topology *topology) {
    struct mono_time now = view_of(cluster).now;
    bool is_new_epoch = topology->shard.epoch != topology_of(cluster)->shard.epoch;
    consensus_learn(&cluster->consensus, topology);
    cluster->endpoint.cluster = topology_of(cluster)->cluster;
    cluster->learned_at = cluster->heartbeat_at = now;
    if (is_new_epoch) begin_epoch(cluster, now);

    struct encoded_topology encoded;
    Control__Message message = topology_message(cluster, &encoded);
    peers_send_to_all(&cluster->peers, &message);
}

static bool take_topology(struct cluster *cluster, struct link *link, const Control__Topology *message) {
    struct topology topology;
    if (!topology_decode(message, &topology)) return false;
    link->peer_cluster = topology.cluster;
    /* A new node joins the cluster of the peers that it was given, not that of whoever calls. */
    bool is_ours = cluster->endpoint.cluster ? topology.cluster == cluster->endpoint.cluster : link->dialled;
    if (is_ours && topology.version > topology_of(cluster)->version) learn(cluster, &topology);
    return true;
}

static int64_t grant(struct cluster *cluster, const struct view *view, struct identity asker,
                     const Control__Heartbeat *heartbeat) {
    const struct shard *shard = &view->topology->shard;
    if (heartbeat->epoch != shard->epoch || !heartbeat->working) return 0;
    if (view_is_primary(view)) return roster_lend(&cluster->roster, view, asker);
    if (!identity_equal(asker, shard->primary) || cluster->consensus.unsettled_replacement) return 0;
    cluster->promised_until = mono_add(view->now, cluster->endpoint.failure_timeout);
    return cluster->endpoint.failure_timeout;
}

static bool take_heartbeat(struct cluster *cluster, struct link *link, const Control__Heartbeat *heartbeat) {
    struct view view = view_of(cluster);
    Control__Answer answer = CONTROL__ANSWER__INIT;
    answer.asked_at = heartbeat->asked_at;
    answer.epoch = view.topology->shard.epoch;
    answer.granted_us = grant(cluster, &view, link->peer, heartbeat);
    answer.working = view_is_working(&view);
    answer.history = cluster->report.history;
    answer.offset = cluster->report.offset;
    answer.founders = founders_digest(&cluster->options.founders);
    Control__Message message = CONTROL__MESSAGE__INIT;
    message.body_case = CONTROL__MESSAGE__BODY_ANSWER;
    message.answer = &answer;
    peers_send(link, &message);
    return true;
}

static bool take_answer(struct cluster *cluster, struct peer *peer, const Control__Answer *answer) {
    struct mono_time asked_at = {answer->asked_at};
    if (asked_at.us < 0 || mono_before(view_of(cluster).now, asked_at) || answer->granted_us > GRANT_MAX)
        return false;
    if (!identity_equal(peer->identity, peer->link.peer)) peer->grant_until = (struct mono_time){0};
    peer->identity = peer->link.peer;
    peer->answered_at = asked_at;
    peer->working = answer->working;
    peer->history = answer->history;
    peer->offset = answer->offset;
    peer->founders = answer->founders;
    if (answer->granted_us > 0 && answer->epoch == topology_of(cluster)->shard.epoch) {
        int64_t duration = answer->granted_us - answer->granted_us / LEASE_MARGIN_DIVISOR;
        peer->granted_at = asked_at;
        peer->grant_until = mono_later(peer->grant_until, mono_add(asked_at, duration));
    }
    return true;
}

static bool take_proposal(struct cluster *cluster, struct caller *caller, const Control__Proposal *message) {
    struct proposal proposal;
    if (!proposal_decode(message, &proposal)) return false;
    struct view view = view_of(cluster);
    bool hears_primary =
        view_is_primary(&view) ? view_is_working(&view) : mono_before(view.now, cluster->promised_until);
    if (!(proposal.replaces_primary && !proposal.has_value && hears_primary))
        consensus_take_proposal(&cluster->consensus, caller, &proposal);
    return true;
}

static bool take_vote(struct cluster *cluster, struct link *link, const Control__Vote *message) {
    struct vote vote;
    if (!vote_decode(message, &vote)) return false;
    consensus_take_vote(&cluster->consensus, link->peer.node, &vote);
    return true;
}

static bool take_message(struct cluster *cluster, struct link *link, const Control__Message *message) {
    if (link->peer_cluster && cluster->endpoint.cluster && link->peer_cluster != cluster->endpoint.cluster)
        return false;
    switch (message->body_case) {
    case CONTROL__MESSAGE__BODY_TOPOLOGY: return take_topology(cluster, link, message->topology);
    case CONTROL__MESSAGE__BODY_HEARTBEAT:
        return !link->dialled && take_heartbeat(cluster, link, message->heartbeat);
    case CONTROL__MESSAGE__BODY_ANSWER:
        return link->dialled && take_answer(cluster, CONTAINER_OF(link, struct peer, link), message->answer);
    case CONTROL__MESSAGE__BODY_PROPOSAL:
        return !link->dialled &&
               take_proposal(cluster, CONTAINER_OF(link, struct caller, link), message->proposal);
    case CONTROL__MESSAGE__BODY_VOTE: return link->dialled && take_vote(cluster, link, message->vote);
    default: return false;
    }
}

static void on_message(struct link *link, const void *message, struct slice payload) {
    (void)payload;
    if (!take_message(cluster_of(link), link, message))
        link_close(link, "it sent a message that made no sense");
}

static bool is_founder(const struct cluster *cluster, const struct address *address) {
    for (size_t i = 0; i < cluster->options.founders.count; i++)
        if (address_compare(&cluster->options.founders.addresses[i], address) == 0) return true;
    return false;
}

static void on_opened(struct link *link) {
    struct cluster *cluster = cluster_of(link);
    if (link->dialled && link->peer.node == cluster->endpoint.self.node) {
        const struct address *address = &CONTAINER_OF(link, struct peer, link)->address;
        if (identity_equal(link->peer, cluster->endpoint.self) && !cluster->peers.knows_own_address &&
            is_founder(cluster, address)) {
            cluster->peers.knows_own_address = true;
            cluster->peers.own_address = *address;
        }
        link_close(link, "it is this node");
        return;
    }
    if (link->dialled) cluster->heartbeat_at = view_of(cluster).now;
    if (topology_of(cluster)->version == 0) return;
    struct encoded_topology encoded;
    Control__Message message = topology_message(cluster, &encoded);
    peers_send(link, &message);
}

static const struct link_protocol protocol = {CHANNEL_CONTROL, &control__message__descriptor, 0, on_opened,
                                              on_message};

struct cluster *cluster_create(struct host *host, struct storage *storage,
                               const struct cluster_options *options, const struct state *state) {
    struct cluster *cluster = memory_or_abort(calloc(1, sizeof *cluster));
    struct state fresh = {.node = host_secret_number(host)};
    if (!state) state = &fresh;
    struct identity self = {state->node, host_secret_number(host)};
    struct mono_time now = host->now(host);

    cluster->options = *options;
    cluster->endpoint = (struct endpoint){
        host, &cluster->memory, options->secret, state->topology.cluster, self, options->failure_timeout};
    peers_init(&cluster->peers, &cluster->endpoint, &protocol);
    consensus_init(&cluster->consensus, &cluster->peers, storage, state);
    cluster->proposed_cluster = host_secret_number(host);
    cluster->learned_at = cluster->report.made_at = now;
    /* Our last incarnation may have made a promise just before it died. */
    cluster->promised_until = mono_add(now, options->failure_timeout);
    cluster->complain_at = mono_add(now, 3 * SECOND);
    host_log(host, LOG_NOTICE, "This is node %016" PRIx64, self.node);
    return cluster;
}

void cluster_destroy(struct cluster *cluster) {
    consensus_destroy(&cluster->consensus);
    peers_destroy(&cluster->peers);
    free(cluster);
}

void cluster_accept(struct cluster *cluster, struct socket *socket) {
    peers_accept(&cluster->peers, socket);
}

void cluster_saved(struct cluster *cluster, bool succeeded) {
    consensus_saved(&cluster->consensus, succeeded, view_of(cluster).now);
}

static void send_heartbeats(struct cluster *cluster, const struct view *view) {
    Control__Heartbeat heartbeat = CONTROL__HEARTBEAT__INIT;
    heartbeat.asked_at = view->now.us;
    heartbeat.epoch = view->topology->shard.epoch;
    heartbeat.working = view_is_working(view);
    Control__Message message = CONTROL__MESSAGE__INIT;
    message.body_case = CONTROL__MESSAGE__BODY_HEARTBEAT;
    message.heartbeat = &heartbeat;
    peers_send_to_dialled(&cluster->peers, &message);
    cluster->heartbeat_at = mono_add(view->now, heartbeat_interval(&cluster->endpoint));
}

static bool may_complain(struct cluster *cluster, const struct view *view) {
    if (mono_before(view->now, cluster->complain_at)) return false;
    cluster->complain_at = mono_add(view->now, COMPLAINT_INTERVAL);
    return true;
}

static bool wish_founding(struct cluster *cluster, const struct view *view, struct topology *wish) {
    const struct address *obstacle;
    if (membership_found(view, &cluster->options.founders, cluster->proposed_cluster, wish, &obstacle))
        return true;
    const struct peer *peer = peers_find_address(&cluster->peers, obstacle);
    if (may_complain(cluster, view))
        host_log(cluster->endpoint.host, LOG_WARNING, "Waiting for %s to found the cluster: %s",
                 address_format(obstacle).text,
                 peer && peer->link.state == LINK_OPEN
                     ? "its peers setting differs from ours, or names one node twice"
                     : "it does not answer");
    return false;
}

static bool wish_failover(struct cluster *cluster, const struct view *view, struct shard *shard) {
    switch (failover_decide(view, cluster->promised_until, cluster->options.may_drop_stale_copies)) {
    case FAILOVER_TAKE_OVER: shard_promote(shard, cluster->endpoint.self); return true;
    case FAILOVER_START_EMPTY: shard_start_empty(shard, cluster->endpoint.self); return true;
    case FAILOVER_STUCK:
        if (may_complain(cluster, view))
            host_log(cluster->endpoint.host, LOG_WARNING,
                     "Every in-sync copy is lost, and a stale one may be left: not serving. To start empty, "
                     "restart every "
                     "node, or one with on-total-loss empty");
        break;
    case FAILOVER_NONE: break;
    }
    return false;
}

/* Fills in what the topology should be. Returns false if it is that already. */
static bool form_wish(struct cluster *cluster, const struct view *view, struct topology *wish) {
    if (view->topology->version == 0) return wish_founding(cluster, view, wish);
    *wish = *view->topology;
    bool changed = membership_enter(view, wish);
    if (view_is_primary(view)) return roster_wish(&cluster->roster, view, &wish->shard) || changed;
    return wish_failover(cluster, view, &wish->shard) || changed;
}

static void issue_mandate(struct cluster *cluster, const struct view *view) {
    struct mandate *mandate = &cluster->mandate;
    const struct roster *roster = &cluster->roster;
    const struct peer *primary = peers_find(&cluster->peers, view->topology->shard.primary);
    struct mono_time lease = primary ? primary->grant_until : (struct mono_time){0};
    if (view_is_primary(view)) lease = roster_lease(roster, view);

    bool changed = mandate->serial == 0 || mandate->topology.version != view->topology->version ||
                   mandate->lease_until.us != lease.us || mandate->awaited_count != roster->count;
    for (size_t i = 0; i < roster->count; i++) {
        changed |= roster->seats[i].first_mandate > mandate->serial;
        mandate->awaited[i] = roster->seats[i].replica;
    }
    if (!changed) return;
    mandate->serial++;
    mandate->self = cluster->endpoint.self;
    mandate->topology = *view->topology;
    mandate->lease_until = lease;
    mandate->awaited_count = roster->count;
}

struct mono_time cluster_step(struct cluster *cluster) {
    const struct founders *founders = &cluster->options.founders;
    for (;;) {
        struct view view = view_of(cluster);
        struct mono_time wake_at =
            peers_step(&cluster->peers, view.topology, founders->addresses, founders->count, view.now);
        if (!mono_before(view.now, cluster->heartbeat_at)) send_heartbeats(cluster, &view);
        if (view_is_primary(&view))
            roster_update(&cluster->roster, &view, cluster->mandate.serial + 1, cluster->consensus.unsettled);

        struct topology wish;
        bool has_wish = form_wish(cluster, &view, &wish);
        const struct topology *chosen =
            consensus_step(&cluster->consensus, has_wish ? &wish : NULL, view.now, &wake_at);
        if (chosen) {
            learn(cluster, chosen);
            continue;
        }

        issue_mandate(cluster, &view);
        if (mono_before(view.now, cluster->promised_until))
            wake_at = mono_earlier(wake_at, cluster->promised_until);
        wake_at = mono_earlier(wake_at, roster_next_deadline(&cluster->roster, &view));
        return mono_earlier(wake_at, cluster->heartbeat_at);
    }
}
