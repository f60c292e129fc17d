/* cluster/cluster.h: a node's control loop: heartbeats, leases and the agreed topology.
 *
 * It shares nothing with the keyspace loop but the values of cluster/mandate.h, so a slow command delays no
 * heartbeat. */
#pragma once

#include "cluster/consensus.h"
#include "cluster/handover.h"
#include "cluster/membership.h"
#include "cluster/petition.h"
#include "cluster/promises.h"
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
    struct mandate mandate; /* The owner passes it on after each step that raised its serial. */
    struct report report;   /* The owner keeps this up to date. */

    struct cluster_options options;
    uint64_t founders_digest;
    uint64_t proposed_cluster; /* Its id, should we be the one to found it. */
    struct memory memory;
    struct endpoint endpoint;
    struct peers peers;
    struct consensus consensus;
    struct promises promises;
    struct roster roster;
    struct handover handover;
    struct petitions petitions;
    uint16_t shard_index; /* Ours, or the one that was. */
    size_t heartbeat_rounds;
    struct mono_time learned_at, heartbeat_at, complain_at, had_majority_at;
    struct mono_time found_at;   /* By then, a cluster that knows this address will have called. */
    struct mono_time refound_at; /* In the recovery of a lost majority: when our grants will have ended. */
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
struct view cluster_view(const struct cluster *cluster);
bool cluster_is_adrift(const struct cluster *cluster, const struct view *view); /* Long without a majority. */
void cluster_learn(struct cluster *cluster, const struct topology *topology, bool is_own_choice);
