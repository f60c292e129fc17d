#include "cluster/cluster.h"

#include "cluster/exchange.h"
#include "cluster/wish.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct topology *topology_of(const struct cluster *cluster) {
    return &cluster->consensus.state.topology;
}

struct view cluster_view(const struct cluster *cluster) {
    struct host *host = cluster->endpoint.host;
    return (struct view){host->now(host),     &cluster->endpoint, topology_of(cluster),
                         cluster->learned_at, &cluster->peers,    &cluster->report};
}

static void begin_epoch(struct cluster *cluster, struct mono_time now) {
    const struct topology *topology = topology_of(cluster);
    const struct shard *shard = &topology->shard;
    host_log(cluster->endpoint.host, LOG_NOTICE, "Epoch %" PRIu64 ": the primary is %s%s", shard->epoch,
             topology_name(topology, shard->primary.node).text,
             identity_equal(shard->primary, cluster->endpoint.self) ? ", this node" : "");
    /* The last primary's lease, and so all that it lent, ends with our promise to it. */
    cluster->roster = (struct roster){.inherited_until = cluster->promised_until};
    cluster->handover = (struct handover){0};
    for (size_t i = 0; i < cluster->peers.count; i++)
        cluster->peers.dialled[i]->grant_until = (struct mono_time){0};
    /* The new primary gets as long to be heard from as if it had just asked. */
    cluster->promised_until = mono_add(now, cluster->endpoint.failure_timeout);
}

/* The primary counts as one of its own voters, for as long as its lease runs. */
static struct mono_time bound_until(const struct cluster *cluster) {
    struct view view = cluster_view(cluster);
    return view_is_primary(&view) ? mono_add(view.now, cluster->endpoint.failure_timeout)
                                  : cluster->promised_until;
}

void cluster_learn(struct cluster *cluster, const struct topology *topology) {
    struct mono_time now = cluster_view(cluster).now;
    bool is_new_epoch = topology->shard.epoch != topology_of(cluster)->shard.epoch ||
                        topology->cluster != topology_of(cluster)->cluster;
    /* An in-sync successor has seen the last primary's lease end. Any other relies on the voters. */
    const struct shard *old = &topology_of(cluster)->shard;
    if (is_new_epoch && old->epoch > 0 && !shard_has_replica(old, topology->shard.primary))
        cluster->grant_after = bound_until(cluster);
    consensus_learn(&cluster->consensus, topology);
    cluster->endpoint.cluster = topology_of(cluster)->cluster;
    cluster->endpoint.predecessor = topology_of(cluster)->predecessor;
    cluster->learned_at = cluster->heartbeat_at = now;
    if (is_new_epoch) begin_epoch(cluster, now);

    exchange_send_topology(cluster);
}

struct cluster *cluster_create(struct host *host, struct storage *storage,
                               const struct cluster_options *options, const struct state *state) {
    struct cluster *cluster = memory_or_abort(calloc(1, sizeof *cluster));
    struct state fresh = {.node = host_secret_number(host)};
    if (!state) state = &fresh;
    struct identity self = {state->node, host_secret_number(host)};
    struct mono_time now = host->now(host);

    cluster->options = *options;
    cluster->endpoint = (struct endpoint){.host = host,
                                          .memory = &cluster->memory,
                                          .secret = options->secret,
                                          .cluster = state->topology.cluster,
                                          .self = self,
                                          .failure_timeout = options->failure_timeout,
                                          .predecessor = state->topology.predecessor};
    peers_init(&cluster->peers, &cluster->endpoint, &exchange_protocol);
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
    consensus_saved(&cluster->consensus, succeeded, cluster_view(cluster).now);
}

/* With no majority to ask, we grant nothing until what we have granted has run out, and then decide alone. */
static void recover_majority(struct cluster *cluster, const struct view *view) {
    struct host *host = cluster->endpoint.host;
    if (cluster->consensus.decree.version) return;
    if (!view_has_order(view, ORDER_RECOVER_MAJORITY) ||
        !topology_member(view->topology, cluster->endpoint.self.node)) {
        cluster->refound_at = (struct mono_time){0};
    } else if (!cluster->refound_at.us) {
        cluster->refound_at = mono_add(view->now, cluster->endpoint.failure_timeout);
    } else if (!mono_before(view->now, cluster->refound_at)) {
        struct topology recovered;
        membership_refound(view, host_secret_number(host), &recovered);
        consensus_decree(&cluster->consensus, &recovered);
        host_log(host, LOG_WARNING, "Recovering from a lost majority, as a new cluster of %zu members",
                 recovered.member_count);
    }
}

static struct mono_time lease_of(const struct cluster *cluster, const struct view *view) {
    if (view_is_primary(view))
        return cluster->handover.pausing ? (struct mono_time){0} : roster_lease(&cluster->roster, view);
    const struct peer *primary = peers_find(&cluster->peers, view->topology->shard.primary);
    return primary ? primary->grant_until : (struct mono_time){0};
}

static void draft_mandate(const struct cluster *cluster, const struct view *view, struct mandate *mandate) {
    const struct topology *topology = view->topology;
    struct identity self = cluster->endpoint.self;
    *mandate = (struct mandate){.serial = cluster->mandate.serial + 1,
                                .self = self,
                                .topology = *topology,
                                .lease_until = lease_of(cluster, view),
                                .awaited_count = cluster->roster.count,
                                .removed = state_was_removed(&cluster->consensus.state)};
    for (size_t i = 0; i < cluster->roster.count; i++) mandate->awaited[i] = cluster->roster.seats[i].replica;
    for (size_t i = 0; i < topology->member_count; i++) {
        const struct peer *peer = view_present_peer(view, topology->members[i].id);
        mandate->present[i] = topology->members[i].id == self.node ? self.incarnation
                              : peer                               ? peer->identity.incarnation
                                                                   : 0;
    }
    const struct peer *primary = view_present_peer(view, topology->shard.primary.node);
    if (!topology_member(topology, topology->shard.primary.node)) return;
    if (view_is_primary(view)) {
        mandate->primary_serves_until = mandate->lease_until;
    } else if (primary && primary->has_lease && identity_equal(primary->identity, topology->shard.primary)) {
        mandate->primary_serves_until = mono_add(primary->answered_at, view->endpoint->failure_timeout);
    }
}

static void issue_mandate(struct cluster *cluster, const struct view *view) {
    const struct mandate *last = &cluster->mandate;
    struct mandate next;
    draft_mandate(cluster, view, &next);
    bool changed = last->serial == 0 || next.topology.version != last->topology.version ||
                   next.topology.cluster != last->topology.cluster ||
                   next.lease_until.us != last->lease_until.us || next.awaited_count != last->awaited_count ||
                   next.primary_serves_until.us != last->primary_serves_until.us ||
                   memcmp(next.present, last->present, sizeof next.present) != 0;
    /* These wait for a report from the next mandate, so there has to be one. */
    changed |= cluster->handover.first_mandate == next.serial;
    for (size_t i = 0; i < cluster->roster.count; i++)
        changed |= cluster->roster.seats[i].first_mandate == next.serial;
    if (changed) cluster->mandate = next;
}

struct mono_time cluster_step(struct cluster *cluster) {
    const struct founders *founders = &cluster->options.founders;
    for (;;) {
        struct view view = cluster_view(cluster);
        struct mono_time wake_at =
            peers_step(&cluster->peers, view.topology, founders->addresses, founders->count, view.now);
        if (!mono_before(view.now, cluster->heartbeat_at)) exchange_send_heartbeats(cluster, &view);
        if (view_is_primary(&view)) {
            uint64_t next_mandate = cluster->mandate.serial + 1;
            roster_update(&cluster->roster, &view, next_mandate, cluster->consensus.unsettled);
            handover_update(&cluster->handover, &cluster->roster, &view, next_mandate,
                            cluster->consensus.unsettled);
        }

        recover_majority(cluster, &view);
        struct topology wish;
        bool has_wish = wish_form(cluster, &view, &wish);
        const struct topology *chosen =
            consensus_step(&cluster->consensus, has_wish ? &wish : NULL, view.now, &wake_at);
        if (chosen) {
            cluster_learn(cluster, chosen);
            continue;
        }

        issue_mandate(cluster, &view);
        if (mono_before(view.now, cluster->promised_until))
            wake_at = mono_earlier(wake_at, cluster->promised_until);
        wake_at = mono_earlier(wake_at, roster_next_deadline(&cluster->roster, &view));
        return mono_earlier(wake_at, cluster->heartbeat_at);
    }
}
