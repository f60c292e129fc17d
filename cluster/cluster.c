#include "cluster/cluster.h"

#include "cluster/exchange.h"
#include "cluster/failover.h"
#include "cluster/wish.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ADRIFT_TIMEOUTS = 3
};

static const struct topology *topology_of(const struct cluster *cluster) {
    return &cluster->consensus.state.topology;
}

struct view cluster_view(const struct cluster *cluster) {
    struct host *host = cluster->endpoint.host;
    const struct topology *topology = topology_of(cluster);
    return (struct view){host->now(host),
                         &cluster->endpoint,
                         topology,
                         cluster->shard_index,
                         &topology->shards[cluster->shard_index],
                         cluster->learned_at,
                         &cluster->peers,
                         &cluster->report,
                         &cluster->options.legacy};
}

static void find_own_shard(struct cluster *cluster) {
    const struct member *member = topology_member(topology_of(cluster), cluster->endpoint.self.node);
    if (member) cluster->shard_index = member->shard;
    if (cluster->shard_index >= topology_of(cluster)->shard_count) cluster->shard_index = 0;
}

static void log_epoch(const struct view *view, struct identity old_primary) {
    const struct peer *old = peers_find(view->peers, old_primary);
    char succession[sizeof(struct address_text) + 64] = "";
    if (old && old->answered_at.us && old_primary.node != view->shard->primary.node &&
        old_primary.node != view->endpoint->self.node)
        snprintf(succession, sizeof succession, ", in place of %s, last heard %" PRId64 " ms ago",
                 topology_name(view->topology, old_primary.node).text,
                 mono_since(view->now, old->answered_at) / MILLISECOND);
    host_log(view->endpoint->host, LOG_NOTICE, "Epoch %" PRIu64 ": the primary is %s%s%s", view->shard->epoch,
             topology_name(view->topology, view->shard->primary.node).text,
             view_is_primary(view) ? ", this node" : "", succession);
}

static void begin_epoch(struct cluster *cluster, struct mono_time promised_until) {
    /* The last primary's lease, and so all that it lent, ends with our promise to it. */
    cluster->roster = (struct roster){.inherited_until = promised_until};
    cluster->handover = (struct handover){0};
    for (size_t i = 0; i < cluster->peers.count; i++)
        cluster->peers.dialled[i]->grant_until = (struct mono_time){0};
}

void cluster_learn(struct cluster *cluster, const struct topology *topology, bool is_own_choice) {
    struct view before = cluster_view(cluster);
    struct shard old = *before.shard;
    struct mono_time promised_until = promises_to_own_shard(&cluster->promises, &before);
    bool is_new_cluster = topology->cluster != before.topology->cluster;
    promises_transfer(&cluster->promises, &before, topology);
    petitions_clear(&cluster->petitions, before.topology);
    consensus_learn(&cluster->consensus, topology);
    find_own_shard(cluster);
    cluster->endpoint.cluster = topology_of(cluster)->cluster;
    cluster->endpoint.predecessor = topology_of(cluster)->predecessor;

    struct view view = cluster_view(cluster);
    /* Otherwise each change in a large cluster would set off a flurry of heartbeats everywhere. */
    if (is_new_cluster || !topology_is_large(view.topology) || !shard_equal(&old, view.shard))
        cluster->learned_at = cluster->heartbeat_at = before.now;
    if (view.shard->epoch != old.epoch) {
        log_epoch(&view, old.primary);
        begin_epoch(cluster, promised_until);
    }
    if (is_new_cluster) exchange_announce_cluster(cluster);
    exchange_spread_topology(cluster, &view, is_own_choice);
}

struct cluster *cluster_create(struct host *host, struct storage *storage,
                               const struct cluster_options *options, const struct state *state) {
    struct cluster *cluster = memory_or_abort(calloc(1, sizeof *cluster));
    struct state fresh;
    state_clear(&fresh, host_secret_number(host));
    if (!state) state = &fresh;
    struct identity self = {state->node, host_secret_number(host)};
    struct mono_time now = host->now(host);

    cluster->options = *options;
    cluster->founders_digest = founders_digest(&options->founders);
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
    cluster->report.history = options->legacy.history;
    cluster->report.offset = options->legacy.offset;
    find_own_shard(cluster);
    cluster->learned_at = cluster->report.made_at = cluster->had_majority_at = now;
    promises_init(&cluster->promises, mono_add(now, options->failure_timeout));
    cluster->found_at = mono_add(now, peers_redial_max(&cluster->endpoint) * 5 / 4);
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

/* A node that has lost the voters turns to everyone, since anyone may know where they have gone, and a
 * recovery must know who is left. */
bool cluster_is_adrift(const struct cluster *cluster, const struct view *view) {
    return mono_since(view->now, cluster->had_majority_at) >
           ADRIFT_TIMEOUTS * cluster->endpoint.failure_timeout;
}

static bool is_worth_asking(const struct cluster *cluster, const struct view *view,
                            const struct member *member) {
    for (size_t i = 0; i < cluster->roster.count; i++)
        if (cluster->roster.seats[i].replica.node == member->id) return true;
    return member->voter || view_is_near(view, member) || cluster_is_adrift(cluster, view);
}

static struct mono_time keep_links(struct cluster *cluster, const struct view *view) {
    const struct topology *topology = view->topology;
    const struct founders *founders = &cluster->options.founders;
    const struct address *wanted[PEERS_MAX];
    size_t count = 0;
    if (view_reaches_majority(view)) cluster->had_majority_at = view->now;
    for (const struct member *member = topology->members; member < topology->members + topology->member_count;
         member++)
        if (member->id != view->endpoint->self.node && is_worth_asking(cluster, view, member))
            wanted[count++] = &member->address;
    bool is_settled = topology_is_large(topology) && cluster->peers.knows_own_address &&
                      topology_member(topology, view->endpoint->self.node) &&
                      !cluster_is_adrift(cluster, view);
    for (size_t i = 0; !is_settled && i < founders->count; i++) wanted[count++] = &founders->addresses[i];
    LIST_EACH(sibling, &cluster->peers.callers)
        if (caller_at(sibling)->has_moved && count < PEERS_MAX)
            wanted[count++] = &caller_at(sibling)->moved_to;
    return peers_step(&cluster->peers, wanted, count, view->now);
}

/* A sole voter needs nobody's promise. Its lease must end all the same, since others may join and replace it
 * while its keyspace loop is stuck with this mandate. */
static struct mono_time lease_as_primary(const struct cluster *cluster, const struct view *view) {
    struct mono_time until = roster_lease(&cluster->roster, view);
    return mono_before(until, MONO_NEVER)
               ? until
               : mono_add(cluster->heartbeat_at, view->endpoint->failure_timeout * 3 / 4);
}

static struct mono_time lease_of(const struct cluster *cluster, const struct view *view) {
    if (view_is_primary(view))
        return cluster->handover.pausing ? (struct mono_time){0} : lease_as_primary(cluster, view);
    const struct peer *primary = peers_find(&cluster->peers, view->shard->primary);
    return primary ? primary->grant_until : (struct mono_time){0};
}

/* All but its topology. */
static void draft_mandate(const struct cluster *cluster, const struct view *view, struct mandate *mandate) {
    const struct topology *topology = view->topology;
    struct identity self = cluster->endpoint.self;
    mandate->serial = cluster->mandate.serial + 1;
    mandate->self = self;
    mandate->shard_index = view->shard_index;
    mandate->lease_until = lease_of(cluster, view);
    mandate->awaited_count = cluster->roster.count;
    mandate->removed = state_was_removed(&cluster->consensus.state);
    mandate->primary_serves_until = (struct mono_time){0};
    for (size_t i = 0; i < cluster->roster.count; i++) mandate->awaited[i] = cluster->roster.seats[i].replica;
    for (size_t i = 0; i < topology->member_count; i++) {
        mandate->is_asked[i] = is_worth_asking(cluster, view, &topology->members[i]);
        const struct peer *peer =
            mandate->is_asked[i] ? view_present_peer(view, topology->members[i].id) : NULL;
        mandate->present[i] = topology->members[i].id == self.node ? self.incarnation
                              : peer                               ? peer->identity.incarnation
                                                                   : 0;
    }
    const struct peer *primary = view_present_peer(view, view->shard->primary.node);
    if (!topology_member(topology, view->shard->primary.node)) return;
    if (view_is_primary(view)) {
        mandate->primary_serves_until = mandate->lease_until;
    } else if (primary && primary->has_lease && identity_equal(primary->identity, view->shard->primary)) {
        mandate->primary_serves_until = mono_add(primary->answered_at, view->endpoint->failure_timeout);
    }
}

static void issue_mandate(struct cluster *cluster, const struct view *view) {
    const struct topology *topology = view->topology;
    const struct mandate *last = &cluster->mandate;
    struct mandate next;
    draft_mandate(cluster, view, &next);
    bool changed =
        last->serial == 0 || topology->version != last->topology.version ||
        topology->cluster != last->topology.cluster || next.lease_until.us != last->lease_until.us ||
        next.awaited_count != last->awaited_count ||
        next.primary_serves_until.us != last->primary_serves_until.us ||
        memcmp(next.present, last->present, topology->member_count * sizeof next.present[0]) != 0 ||
        memcmp(next.is_asked, last->is_asked, topology->member_count * sizeof next.is_asked[0]) != 0;
    /* These wait for a report from the next mandate, so there has to be one. */
    changed |= cluster->handover.first_mandate == next.serial;
    for (size_t i = 0; i < cluster->roster.count; i++)
        changed |= cluster->roster.seats[i].first_mandate == next.serial;
    if (!changed) return;
    topology_copy(&next.topology, topology);
    mandate_copy(&cluster->mandate, &next);
}

struct mono_time cluster_step(struct cluster *cluster) {
    for (;;) {
        struct view view = cluster_view(cluster);
        struct mono_time wake_at = keep_links(cluster, &view);
        if (!mono_before(view.now, cluster->heartbeat_at)) exchange_send_heartbeats(cluster, &view);
        if (view_is_primary(&view)) {
            uint64_t next_mandate = cluster->mandate.serial + 1;
            roster_update(&cluster->roster, &view, next_mandate, cluster->consensus.unsettled);
            handover_update(&cluster->handover, &cluster->roster, &view, next_mandate,
                            cluster->consensus.unsettled);
        }

        recover_majority(cluster, &view);
        struct mono_time promised_until = promises_to_own_shard(&cluster->promises, &view);
        cluster->consensus.expects_wish = failover_is_near(&view, promised_until);
        struct topology wish;
        enum wish_kind kind = wish_form(cluster, &view, &wish);
        petitions_send(&cluster->petitions, &cluster->consensus, &view,
                       kind == WISH_OF_SHARD ? &wish.shards[view.shard_index] : NULL);
        bool has_wish = wish_for_others(cluster, &view, kind, &wish) || kind != WISH_NONE;
        const struct topology *chosen =
            consensus_step(&cluster->consensus, has_wish ? &wish : NULL, view.now, &wake_at);
        if (chosen) {
            cluster_learn(cluster, chosen, true);
            continue;
        }

        issue_mandate(cluster, &view);
        if (mono_before(view.now, promised_until)) wake_at = mono_earlier(wake_at, promised_until);
        if (mono_before(view.now, cluster->found_at)) wake_at = mono_earlier(wake_at, cluster->found_at);
        wake_at = mono_earlier(wake_at, roster_next_deadline(&cluster->roster, &view));
        return mono_earlier(wake_at, cluster->heartbeat_at);
    }
}
