/* cluster/cluster.h: a node's control loop: heartbeats, leases and the agreed topology.
 *
 * It shares nothing with the keyspace loop but the values of cluster/mandate.h, so a slow command delays no
 * heartbeat. */
#pragma once

#include "cluster/consensus.h"
#include "cluster/handover.h"
#include "cluster/membership.h"
#include "cluster/petition.h"
#include "cluster/roster.h"

struct cluster_options {
    struct founders founders;
    struct slice secret; /* Borrowed. */
    int64_t failure_timeout;
    bool may_drop_stale_copies;
    bool joins; /* It looks for a running cluster, and never founds one. */
    struct traits traits;
    struct legacy legacy; /* Zeros, without a stop file. */
};

struct cluster {
    struct mandate
        mandate;          /* After a step that raised its serial, the owner passes it to the keyspace loop. */
    struct report report; /* The owner keeps this up to date. */

    struct cluster_options options;
    uint64_t founders_digest;
    struct memory memory;
    struct endpoint endpoint;
    struct peers peers;
    struct consensus consensus;
    struct roster roster;
    struct handover handover;
    struct petitions petitions;
    struct mono_time
        refound_at; /* While a lost majority is being recovered: when our leases will have ended. */
    uint64_t proposed_cluster; /* Its id, should we be the one to found  it. */
    uint16_t shard_index;      /* Ours, or the one that was. */
    struct promise {
        struct mono_time until;       /* We will not help to replace that shard's primary before then. */
        struct mono_time grant_after; /* Until then, a promise to a replaced primary still binds us. */
    } promises[SHARDS_MAX];
    size_t heartbeat_rounds;
    struct mono_time learned_at, heartbeat_at, complain_at;
    struct mono_time had_majority_at;
};

/* `state` is what the state file held, or NULL if there was none. */
struct cluster *cluster_create(struct host *host, struct storage *storage,
                               const struct cluster_options *options, const struct state *state);
void cluster_destroy(struct cluster *cluster);

void cluster_accept(struct cluster *cluster, struct socket *socket);
void cluster_saved(struct cluster *cluster, bool succeeded);

/* Call it after every event, and at the time that it returns. */
struct mono_time cluster_step(struct cluster *cluster);

/* For cluster/exchange.c and cluster/wish.c. */
bool cluster_hears_primary(const struct cluster *cluster, const struct view *view, size_t shard);
struct view cluster_view(const struct cluster *cluster);
void cluster_learn(struct cluster *cluster, const struct topology *topology, bool is_own_choice);
