/* replication/replica.h: the replica's side of replication, for one epoch: resume or load, apply,
 * acknowledge. */
#pragma once

#include "replication/copy.h"
#include "replication/link.h"

enum replica_state {
    REPLICA_CONNECTING,
    REPLICA_LOADING,
    REPLICA_STREAMING,
};

struct replica {
    struct endpoint *endpoint;
    struct copy *copy;
    uint64_t epoch;
    struct identity primary;
    struct address address; /* The primary's. The owner may change it. */
    bool keeps_copy;        /* While the owner has this set, a full sync is refused. */

    enum replica_state state;
    struct link link;
    struct redial redial;
    bool has_clock; /* The copy's clock is a bound on this primary's. */
    bool owes_ack;
    uint64_t loaded_bytes;
    struct mono_time reported_at, stepped_at, down_since;
    struct buffer served; /* For keyspace.served, so that keys read here do not look cold to the primary. */
};

struct replica *replica_create(struct endpoint *endpoint, struct copy *copy, uint64_t epoch,
                               struct identity primary);
void replica_destroy(struct replica *replica);

/* Call it once a loop turn. Returns when it wants to be called again. */
struct mono_time replica_step(struct replica *replica, struct mono_time now);
