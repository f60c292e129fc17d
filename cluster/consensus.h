/* cluster/consensus.h: runs cluster/paxos.h over the control links and the state file. Every node is an
 * acceptor and, whenever it wishes the topology were different, a proposer. */
#pragma once

#include "cluster/peers.h"
#include "cluster/state.h"
#include "keyspace/base/random.h"

/* The disk. One save runs at a time. Its outcome comes later, and the bytes last until then. */
struct storage {
    void (*save)(struct storage *storage, struct slice file);
};

struct consensus {
    struct peers *peers;
    struct storage *storage;
    struct random random;

    struct state state;
    bool dirty, saving;
    struct buffer file;
    struct vote saving_vote, saved_vote; /* Only the saved one may be told. */
    struct mono_time save_after, save_began_at, quiet_until;
    struct topology decree; /* While its version is not 0, it is saved in place of the state's. */

    bool stands_back;  /* The voters propose for us: see cluster/petition.h. */
    bool expects_wish; /* The owner sets it, and the voters' promise of a ballot is saved ahead of time. */
    bool has_reserved; /* That is the ballot of `round`, under which nothing has been counted or offered. */
    bool proposing;
    bool unsettled;                         /* We offered a value, and it may yet be chosen. */
    bool unsettled_replacement[SHARDS_MAX]; /* It names a new primary for that shard. */
    struct mono_time settle_at; /* When we take up a value that we accepted and heard no more of. */
    struct round round;
    uint64_t highest_round;
    struct mono_time resend_at, retry_at;
    int64_t resend_delay, retry_delay;
};

/* `consensus` starts zeroed. */
void consensus_init(struct consensus *consensus, struct peers *peers, struct storage *storage,
                    const struct state *state);
void consensus_destroy(struct consensus *consensus);

/* Takes in a chosen topology, which must be newer. */
void consensus_learn(struct consensus *consensus, const struct topology *topology);

/* Chooses a topology without a vote. No voter will remember it, so it counts only once it is on our disk. */
void consensus_decree(struct consensus *consensus, const struct topology *topology);

void consensus_take_proposal(struct consensus *consensus, struct caller *caller,
                             const struct proposal *proposal);
void consensus_take_vote(struct consensus *consensus, uint64_t voter, const struct vote *vote);
void consensus_saved(struct consensus *consensus, bool succeeded, struct mono_time now);

/* Works toward `wish`, which is NULL if the topology is as it should be. Only the wish given when a quorum
 * has prepared is ever offered. Returns a topology that was just chosen, or NULL. */
const struct topology *consensus_step(struct consensus *consensus, const struct topology *wish,
                                      struct mono_time now, struct mono_time *wake_at);
