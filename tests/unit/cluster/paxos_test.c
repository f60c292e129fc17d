#include "cluster/paxos.h"

#include "tests/unit/support.h"

enum {
    BASE = 7,
    ACCEPTORS = 6, /* The last is never a voter. */
    PROPOSERS = 3,
    POOL = 24
};

/* Values differ only in their cluster id. */
struct world {
    struct random random;
    struct electorate electorate;
    struct vote votes[ACCEPTORS], saved_votes[ACCEPTORS];
    struct round rounds[PROPOSERS];
    uint64_t wishes, chosen;

    /* The network: a message may arrive any number of times, until a newer one takes its place. */
    struct proposal proposals[POOL];
    struct vote replies[POOL];
    size_t repliers[POOL];
};

static struct world world;

static size_t pick(size_t count) {
    return random_below(&world.random, count);
}

static void begin_round(size_t proposer, uint64_t number) {
    uint64_t incarnation = random_next(&world.random);
    round_begin(&world.rounds[proposer], BASE, (struct ballot){number, incarnation}, &world.electorate);
}

static void begin(size_t voters) {
    world.electorate = (struct electorate){{1, 2, 3, 4, 5}, voters, voters / 2 + 1};
    world.wishes = world.chosen = 0;
    for (size_t i = 0; i < ACCEPTORS; i++) world.votes[i] = world.saved_votes[i] = (struct vote){BASE};
    for (size_t i = 0; i < PROPOSERS; i++) begin_round(i, 1);
    for (size_t i = 0; i < POOL; i++) world.proposals[i].base = world.replies[i].base = 0;
}

static void advance(struct round *round) {
    if (!round_has_quorum(round)) return;
    if (!round->proposal.has_value) {
        round_offer(round, &(struct topology){++world.wishes});
        return;
    }
    if (!world.chosen) world.chosen = round->proposal.value.cluster;
    assert_int_equal(round->proposal.value.cluster, world.chosen);
    assert_in_range(world.chosen, 1, world.wishes);
    assert_int_equal(round->proposal.value.version, BASE + 1);
}

static void take_random_step(bool forgetful) {
    size_t acceptor = pick(ACCEPTORS), proposer = pick(PROPOSERS), slot = pick(POOL), kind = pick(100);
    struct round *round = &world.rounds[proposer];
    if (kind < 10) {
        world.proposals[slot] = round->proposal;
    } else if (kind < 35) {
        vote_consider(&world.votes[acceptor], &world.proposals[slot]);
    } else if (kind < 50) {
        world.replies[slot] = world.saved_votes[acceptor] = world.votes[acceptor];
        world.repliers[slot] = acceptor;
    } else if (kind < 96) {
        round_count(round, world.repliers[slot] + 1, &world.replies[slot]);
        if (one_in(&world.random, 2)) advance(round);
    } else if (kind < 99) {
        world.votes[acceptor] = world.saved_votes[acceptor];
    } else if (one_in(&world.random, 2)) {
        /* One that has restarted no longer knows how high the bidding went. */
        begin_round(proposer,
                    1 + (forgetful ? pick(4) : MAX(round->rival_round, round->proposal.ballot.round)));
    }
}

static void run_undisturbed(struct round *round) {
    for (size_t phase = 0; phase < 2; phase++) {
        for (size_t i = 0; i < ACCEPTORS; i++) {
            vote_consider(&world.votes[i], &round->proposal);
            round_count(round, i + 1, &world.votes[i]);
        }
        assert_true(round_has_quorum(round));
        advance(round);
    }
}

TEST(any_schedule_chooses_one_value_and_a_quiet_spell_finds_it) {
    world.random = seeded_random();
    size_t chosen_amid_faults = 0;
    for (size_t trial = 0; trial < 500; trial++) {
        begin(1 + trial % 5);
        for (size_t steps = pick(3000); steps > 0; steps--) take_random_step(trial % 2);
        chosen_amid_faults += world.chosen != 0;
        begin_round(0, 10000);
        run_undisturbed(&world.rounds[0]);
        assert_int_not_equal(world.chosen, 0);
    }
    assert_in_range(chosen_amid_faults, 100, 499);
}

TEST(a_vote_changes_only_for_news_in_its_own_instance) {
    struct vote vote = {BASE};
    struct proposal proposal = {BASE, {2, 50}};
    assert_true(vote_consider(&vote, &proposal));
    assert_false(vote_consider(&vote, &proposal));
    assert_false(vote_consider(&vote, &(struct proposal){BASE, {2, 49}, .has_value = true}));
    assert_false(vote_consider(&vote, &(struct proposal){BASE, {1, 99}}));
    assert_false(vote_consider(&vote, &(struct proposal){BASE + 1, {9, 9}}));
    proposal.has_value = true;
    assert_true(vote_consider(&vote, &proposal));
    assert_false(vote_consider(&vote, &proposal));
}

TEST(each_voter_counts_once_and_nobody_else_does) {
    struct round round;
    round_begin(&round, BASE, (struct ballot){1, 1}, &(struct electorate){{1, 2, 3}, 3, 2});
    struct vote promise = {BASE, {1, 1}};
    round_count(&round, 1, &promise);
    round_count(&round, 1, &promise);
    round_count(&round, 4, &promise);
    round_count(&round, 2, &(struct vote){BASE - 1, {1, 1}});
    round_count(&round, 3, &(struct vote){BASE, {5, 1}});
    assert_false(round_has_quorum(&round));
    assert_int_equal(round.rival_round, 5);
    assert_false(round_awaits(&round, 1));
    assert_true(round_awaits(&round, 2));

    round_count(&round, 2, &promise);
    round_offer(&round, &(struct topology){0});
    round_count(&round, 1, &promise);
    round_count(&round, 2, &promise);
    assert_false(round_has_quorum(&round)); /* A promise is no acceptance. */
}

TEST(the_value_of_the_highest_ballot_is_offered_in_place_of_the_wish) {
    struct round round;
    round_begin(&round, BASE, (struct ballot){9, 1}, &(struct electorate){{1, 2, 3, 4, 5}, 5, 3});
    round_count(&round, 1, &(struct vote){BASE, {9, 1}, {3, 1}, {.cluster = 31}});
    round_count(&round, 2, &(struct vote){BASE, {9, 1}, {3, 2}, {.cluster = 32}});
    round_count(&round, 3, &(struct vote){BASE, {9, 1}, {2, 7}, {.cluster = 27}});
    round_offer(&round, &(struct topology){99});
    assert_int_equal(round.proposal.value.cluster, 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_schedule_chooses_one_value_and_a_quiet_spell_finds_it),
        cmocka_unit_test(a_vote_changes_only_for_news_in_its_own_instance),
        cmocka_unit_test(each_voter_counts_once_and_nobody_else_does),
        cmocka_unit_test(the_value_of_the_highest_ballot_is_offered_in_place_of_the_wish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
