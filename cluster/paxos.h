/* cluster/paxos.h: how the next topology is chosen.
 *
 * Each version is one instance of single-decree Paxos, whose acceptors are the voters of the version before.
 * That is compare-and-swap on a single value: there is no log, since each version supersedes the last; no
 * leader to elect first; and any change of voters is safe, since no instance has two sets of them.
 *
 * This file holds the rules alone. cluster/consensus.h adds the disk, the network and the timers. */
#pragma once

#include "cluster/topology.h"

struct ballot {
    uint64_t round;    /* 0: none. */
    uint64_t proposer; /* An incarnation, so a restarted node never reuses a ballot. */
};

/* An acceptor's state in one instance. It is also the acceptor's only reply, sent once it is on disk. */
struct vote {
    uint64_t base; /* The version that this instance follows. */
    struct ballot promised, accepted;
    struct topology value; /* Of `accepted`. */
};

struct proposal {
    uint64_t base;
    struct ballot ballot;
    /* The shards whose primaries it replaces without their consent. A voter that hears one ignores it. */
    bool deposes[SHARDS_MAX];
    bool has_value; /* False to prepare, true to accept. */
    struct topology value;
};

void vote_clear(struct vote *vote, uint64_t base);
void vote_copy(struct vote *to, const struct vote *from);
void proposal_clear(struct proposal *proposal, uint64_t base, struct ballot ballot);

/* Returns whether the vote changed. */
bool vote_consider(struct vote *vote, const struct proposal *proposal);

struct electorate {
    uint64_t voters[FOUNDERS_MAX];
    size_t count, quorum;
};

/* One proposer's attempt, under one ballot. */
struct round {
    struct proposal proposal; /* What to send to the voters who have not yet agreed to it. */
    struct electorate electorate;
    uint64_t agreed;      /* A bit for each voter. */
    struct ballot found;  /* The highest under which a value was accepted; that is in `proposal.value`. */
    uint64_t rival_round; /* The highest that outbid this one. */
};

void round_begin(struct round *round, uint64_t base, struct ballot ballot,
                 const struct electorate *electorate);
void round_count(struct round *round, uint64_t voter, const struct vote *vote);
bool round_awaits(const struct round *round, uint64_t voter);

/* Once prepared, call round_offer. Once that too has a quorum, `proposal.value` is chosen. */
bool round_has_quorum(const struct round *round);
/* `wish` is used only if no earlier value may have been chosen. */
void round_offer(struct round *round, const struct topology *wish);
