/* tests/sim/invariants.h: the checkers that look inside the nodes, after every loop turn.
 *
 * - one-primary: no two primaries of a shard would serve at the same instant, and none after a later one has.
 * - replica-lease: a replica that would serve a read holds every confirmed write.
 * - sweep: a promoted replica stores no dead key by the time it could run a command.
 * - only-primary: a replica's data changes only by what its primary sends.
 * - digest: equal offsets of one history mean equal data, dead keys and deadlines included.
 * - topology: each version has one value.
 * - empty-start: a shard starts empty only once the copies that the settings protect are all gone, or on an
 *   operator's order.
 * - membership: a member leaves only by an order, or to the next node at its address, and then stays out. As
 *   many vote as may. One that only votes is never counted on for data. */
#pragma once

#include "cluster/topology.h"
#include "keyspace/keyspace.h"
#include "tests/sim/memo.h"
#include "tests/sim/network.h"

struct machine;
struct provenance;

/* How far ahead of another node's clock a bound on it may be, that was begun by one exchange. */
struct lead {
    uint64_t subject; /* The epoch, or the move. */
    int64_t began_at, round_trip, most;
};

/* Call it after each poll, from the one that ends that exchange on. */
void lead_update(struct lead *lead, const struct machine *machine, uint64_t subject);

/* Of one machine. */
struct watch {
    change_observer *observe; /* The node's own. */
    void *observer;
    uint16_t shard; /* These three are as of its last step. */
    uint64_t history, offset;
    struct lead lead;      /* On its primary's clock. */
    int64_t lag;           /* How far behind it the stop files may have left this clock. */
    int64_t longest_lead;  /* In any of its lives. */
    uint64_t removed_node; /* Its id, once that must stay out. */
};

/* What may take data away with no client's write of it. */
struct loss_listener {
    void (*flushed)(void *context, const struct machine *primary);
    void (*started_empty)(void *context, const struct machine *primary);
    void (*rolled_back)(void *context); /* A stale copy is served from now on. */
    void (*evicted)(void *context, struct slice key);
};

struct invariants {
    struct topology latest;
    bool has_served;
    uint64_t failovers, moves;
    struct memo digests, topologies;
    struct memo orders;    /* The removals and recoveries that an operator has asked for. */
    struct memo forebears; /* For each heir, the incarnation whose stop file it loaded. */
    struct shard_watch {
        uint64_t promoted_epoch, served_epoch;
        uint64_t empty_epoch;   /* The last that was to start empty. */
        uint64_t removed_epoch; /* The last of an earlier shard that had this number. */
        uint64_t lossy_epoch; /* Begun on a stale copy by an operator, until a node serves from that. Or 0. */
        bool wants_digest;    /* A full sync has ended. */
        struct lead intake_lead;
    } shards[SHARDS_MAX];

    /* A promotion or a move may shorten TTLs by a round trip, and a move's rounding may lengthen them. */
    int64_t clock_leaps, clock_lags;
    int64_t last_loss_at; /* Of a flush, an empty start, a rollback or the removal of a shard. */
    const struct loss_listener *listener; /* May be NULL. */
    void *context;
};

/* `inherited` is that of the stop file that it loaded, or NULL. */
void invariants_see_start(struct machine *machine, const struct provenance *inherited);
void invariants_see_topology(struct machine *machine);
void invariants_see_poll(struct machine *machine);
void invariants_see_promotion(struct machine *machine);
void invariants_see_step(struct machine *machine);
