/* tests/sim/invariants.h: the checkers that look inside the nodes, after every loop turn.
 *
 *   one-primary    No two primaries would serve at the same instant, and none after a later one has.
 *   replica-lease  A replica that would serve a read holds every confirmed write.
 *   sweep          A promoted replica stores no dead key by the time it could run a command.
 *   only-primary   A replica's data changes only by what its primary sends.
 *   digest         Equal offsets of one history mean equal data, dead keys and deadlines included.
 *   topology       Each version has one value.
 *   empty-start    A shard starts empty only once the copies that the settings protect are all gone, or on an
 *                  operator's order.
 *   membership     A member leaves only by an order, or to the next node at its address, and then stays out.
 *                  As many vote as may. One that only votes is never counted on for data. */
#pragma once

#include "cluster/topology.h"
#include "keyspace/keyspace.h"
#include "tests/sim/memo.h"
#include "tests/sim/network.h"

struct machine;

struct invariants {
    struct topology latest;
    uint64_t epochs, promoted_epoch, served_epoch;
    struct memo digests, topologies;
    struct memo orders;   /* The removals and recoveries that an operator has asked for. */
    uint64_t lossy_epoch; /* Begun on a stale copy by an operator, until a node serves from that. Or 0. */

    /* A promoted replica's clock may be a round trip ahead, so each promotion may shorten TTLs by that much.
     */
    int64_t clock_leaps;
    /* All three are set, or none. */
    void (*promoted)(void *listener, bool starts_empty);
    void (*rolled_back)(void *listener); /* A stale copy is served from now on. */
    void (*evicted)(void *listener, struct slice key);
    void *listener;

    struct watch {
        change_observer *observe; /* The node's own. */
        void *observer;
        uint64_t history, offset, clock_epoch;
        int64_t round_trip, followed_at; /* Its first exchange with the primary whose clock it follows. */
        int64_t lead;                    /* How far ahead of that clock its own may be by now. */
        int64_t longest_lead;            /* In any of its lives. */
        uint64_t removed_node;           /* Its id, once that must stay out. */
    } watches[MACHINES_MAX];
};

void invariants_see_start(struct machine *machine);
void invariants_see_topology(struct machine *machine);
void invariants_see_poll(struct machine *machine);
void invariants_see_promotion(struct machine *machine);
void invariants_see_step(struct machine *machine);

/* What a machine stores, by a walk that trusts none of the keyspace's own bookkeeping. */
struct census {
    uint64_t digest;
    size_t keys, dead; /* Dead by its last clock reading. */
};

struct census census_take(const struct machine *machine);
