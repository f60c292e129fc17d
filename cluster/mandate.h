/* cluster/mandate.h: the two values that a node's loops exchange.
 *
 * Each is the whole of what one loop needs from the other, so only the latest matters, and either may be
 * delayed or skipped without harm. */
#pragma once

#include "cluster/order.h"
#include "replication/primary.h"

/* A keyspace loop that has made no report for this long is given up. */
#define STUCK_AFTER (10 * SECOND)

/* From the control loop: what the keyspace loop is to be. */
struct mandate {
    uint64_t serial;
    struct identity self;
    uint16_t shard_index;         /* This node's. */
    struct mono_time lease_until; /* In the role, and the epoch, that the topology gives. */
    size_t awaited_count;         /* For a primary: the in-sync set, and those joining or leaving it. */
    struct identity awaited[REPLICAS_MAX];
    bool removed; /* This node was a member, and is no longer. */
    /* Until then the primary may be taken to hold a lease. It guides clients, and is not for safety. */
    struct mono_time primary_serves_until;
    uint64_t present[MEMBERS_MAX]; /* Beside the members: the incarnation that answers there, or 0. */
    bool is_asked[MEMBERS_MAX];    /* In a large cluster only some are. */
    struct topology topology;
};

void mandate_copy(struct mandate *to, const struct mandate *from);

static inline const struct shard *mandate_shard(const struct mandate *mandate) {
    return &mandate->topology.shards[mandate->shard_index];
}

/* The incarnation that answers as this member, or 0. */
uint64_t mandate_incarnation_of(const struct mandate *mandate, uint64_t node);
/* Whether this very incarnation answers. */
bool mandate_reaches(const struct mandate *mandate, struct identity identity);
/* Whether a majority of the voters answers, leaving out the member `without` if that is not 0. */
bool mandate_reaches_majority(const struct mandate *mandate, uint64_t without);

/* From the keyspace loop: how it is doing. */
struct report {
    struct mono_time made_at;
    uint64_t mandate_serial; /* The latest that it obeys. */
    uint64_t epoch;          /* Of that mandate. */
    uint64_t history, offset;
    size_t progress_count;
    struct progress progress[REPLICAS_MAX];
    struct order order;
    /* The id of our shard's move, once the target holds everything and nobody here serves the slots; and of a
     * move from or to our shard that has failed. The keyspace loop does not serve them again until the
     * topology has no such move. */
    uint64_t move_ready, move_failed;
    bool stopping; /* For good. As a replica it has stopped serving. */
};
