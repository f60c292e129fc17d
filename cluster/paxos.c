#include "cluster/paxos.h"

#include <assert.h>

static bool ballot_below(struct ballot a, struct ballot b) {
    return a.round != b.round ? a.round < b.round : a.proposer < b.proposer;
}

static bool ballot_equal(struct ballot a, struct ballot b) {
    return a.round == b.round && a.proposer == b.proposer;
}

bool vote_consider(struct vote *vote, const struct proposal *proposal) {
    if (proposal->base != vote->base || ballot_below(proposal->ballot, vote->promised)) return false;
    if (ballot_equal(proposal->ballot, proposal->has_value ? vote->accepted : vote->promised)) return false;
    vote->promised = proposal->ballot;
    if (proposal->has_value) {
        vote->accepted = proposal->ballot;
        vote->value = proposal->value;
    }
    return true;
}

void round_begin(struct round *round, uint64_t base, struct ballot ballot,
                 const struct electorate *electorate) {
    *round = (struct round){.proposal = {base, ballot}, .electorate = *electorate};
}

static unsigned voter_bit(const struct round *round, uint64_t voter) {
    for (size_t i = 0; i < round->electorate.count; i++)
        if (round->electorate.voters[i] == voter) return 1U << i;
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
        proposal->value = vote->value;
    }
}

bool round_has_quorum(const struct round *round) {
    return (size_t)__builtin_popcount(round->agreed) >= round->electorate.quorum;
}

void round_offer(struct round *round, const struct topology *wish) {
    assert(round_has_quorum(round) && !round->proposal.has_value);
    if (round->found.round == 0) {
        round->proposal.value = *wish;
        round->proposal.value.version = round->proposal.base + 1;
    }
    round->proposal.has_value = true;
    round->agreed = 0;
}
