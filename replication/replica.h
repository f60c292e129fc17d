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

/* Messages for the primary to publish. The counts run from the start of the epoch. */
struct outbox {
    struct buffer records; /* Not sent yet. */
    uint64_t queued, sent;
    uint64_t settled;   /* These came back on the stream, or were given up. */
    bool has_lost_some; /* Some were given up, and may or may not be published. The owner clears this. */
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
    bool has_overflowed;  /* The stream outgrew the copy's capacity, so only a full sync can follow. */
    size_t primary_limit; /* Its copy's. */
    uint64_t loaded_bytes;
    struct mono_time reported_at, stepped_at, down_since;
    struct buffer served; /* For keyspace.served, so that keys read here do not look cold to the primary. */
    struct outbox outbox;
};

struct replica *replica_create(struct endpoint *endpoint, struct copy *copy, uint64_t epoch,
                               struct identity primary);
void replica_destroy(struct replica *replica);

/* Queues a CHANGE_PUBLISH or CHANGE_SPUBLISH. Returns false if too much is waiting already. */
MUST_USE bool replica_forward(struct replica *replica, const struct change *message);

/* Publishers should wait. */
static inline bool replica_is_backed_up(const struct replica *replica) {
    return replica->outbox.records.length >= MIB;
}

/* Call it once a loop turn. Returns when it wants to be called again. */
struct mono_time replica_step(struct replica *replica, struct mono_time now);
