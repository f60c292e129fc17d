#include "cluster/paxos.h"

#include <assert.h>

static bool ballot_below(struct ballot a, struct ballot b) {
    return a.round != b.round ? a.round < b.round : a.proposer < b.proposer;
}

static bool ballot_equal(struct ballot a, struct ballot b) {
    return a.round == b.round && a.proposer == b.proposer;
}

void vote_clear(struct vote *vote, uint64_t base) {
    vote->base = base;
    vote->promised = vote->accepted = (struct ballot){0};
    topology_clear(&vote->value);
}

void vote_copy(struct vote *to, const struct vote *from) {
    memcpy(to, from, offsetof(struct vote, value));
    topology_copy(&to->value, &from->value);
}

void proposal_clear(struct proposal *proposal, uint64_t base, struct ballot ballot) {
    memset(proposal, 0, offsetof(struct proposal, value));
    proposal->base = base;
    proposal->ballot = ballot;
    topology_clear(&proposal->value);
}

bool vote_consider(struct vote *vote, const struct proposal *proposal) {
    if (proposal->base != vote->base || ballot_below(proposal->ballot, vote->promised)) return false;
    if (ballot_equal(proposal->ballot, proposal->has_value ? vote->accepted : vote->promised)) return false;
    vote->promised = proposal->ballot;
    if (proposal->has_value) {
        vote->accepted = proposal->ballot;
        topology_copy(&vote->value, &proposal->value);
    }
    return true;
}

void round_begin(struct round *round, uint64_t base, struct ballot ballot,
                 const struct electorate *electorate) {
    proposal_clear(&round->proposal, base, ballot);
    round->electorate = *electorate;
    round->agreed = round->rival_round = 0;
    round->found = (struct ballot){0};
}

static uint64_t voter_bit(const struct round *round, uint64_t voter) {
    for (size_t i = 0; i < round->electorate.count; i++)
        if (round->electorate.voters[i] == voter) return (uint64_t)1 << i;
    return 0;
}

bool round_awaits(const struct round *round, uint64_t voter) {
    return voter_bit(round, voter) & ~round->agreed;
}

void round_count(struct round *round, uint64_t voter, const struct vote *vote) {
    struct proposal *proposal = &round->proposal;
    if (vote->base != proposal->base || !round_awaits(round, voter)) return;
    if (!ballot_equal(proposal->ballot, proposal->has_value ? vote->accepted : vote->promised)) {
        if (ballot_below(proposal->ballot, vote->promised))
            round->rival_round = MAX(round->rival_round, vote->promised.round);
        return;
    }
    round->agreed |= voter_bit(round, voter);
    if (!proposal->has_value && ballot_below(round->found, vote->accepted)) {
        round->found = vote->accepted;
        topology_copy(&proposal->value, &vote->value);
    }
}

bool round_has_quorum(const struct round *round) {
    return (size_t)__builtin_popcountll(round->agreed) >= round->electorate.quorum;
}

void round_offer(struct round *round, const struct topology *wish) {
    assert(round_has_quorum(round) && !round->proposal.has_value);
    if (round->found.round == 0) {
        topology_copy(&round->proposal.value, wish);
        round->proposal.value.version = round->proposal.base + 1;
    }
    round->proposal.has_value = true;
    round->agreed = 0;
}
