#include "tests/sim/scenarios/scenario.h"

/* Machine 0 is cut off from the other copies, and goes on alone with the voters. */
static struct sim *leave_the_primary_alone(size_t copies, size_t voters) {
    struct sim *sim = scenario_found_with_voters(copies, voters, "repl-backlog-size 64kb");
    expect(&sim->machines[0], "SET greeting stale", "OK");
    for (size_t i = 1; i < copies; i++) network_separate(sim, 0, i, FOREVER);
    sim_run_for(sim, 2 * TIMEOUT);
    expect(&sim->machines[0], "SET greeting fresh", "OK");
    return sim;
}

static void stop_from(struct sim *sim, size_t first) {
    for (size_t i = first; i < sim->size; i++) machine_crash(&sim->machines[i], CRASH_PROCESS, FOREVER);
    sim_run_for(sim, 2 * TIMEOUT);
}

static bool the_first_serves(struct sim *sim) {
    return machine_would_serve(&sim->machines[0]);
}

static bool the_second_is_in_sync(struct sim *sim) {
    return sim_counts_on(sim, &sim->machines[1]);
}

static bool the_voter_has_prepared(struct sim *sim) {
    return sim->machines[2].cluster->consensus.saved_vote.promised.proposer ==
           sim->machines[1].cluster->endpoint.self.incarnation;
}

static bool the_second_has_made_its_offer(struct sim *sim) {
    return sim->machines[1].cluster->consensus.unsettled;
}

TEST(a_stale_copy_serves_once_the_operator_has_chosen_it) {
    struct sim *sim = leave_the_primary_alone(2, 1);
    machine_crash(&sim->machines[0], CRASH_POWER, FOREVER);
    sim_run_for(sim, 5 * TIMEOUT);
    expect(&sim->machines[1], "GET greeting", "(closed)");
    expect(&sim->machines[1], "MAYFLY RECOVER COPY", "OK");
    network_heal(sim);
    machine_start(&sim->machines[0]);
    run_until(sim, sim_is_settled);
    for (size_t i = 0; i < 2; i++) expect(&sim->machines[i], "GET greeting", "stale");
}

TEST(a_promise_that_a_voter_renews_in_the_middle_of_a_recovery_is_kept) {
    struct sim *sim = leave_the_primary_alone(2, 1);
    struct machine *chosen = &sim->machines[1];
    network_separate(sim, 0, 2, FOREVER);
    tell(chosen, "MAYFLY RECOVER COPY");
    run_until(sim, the_voter_has_prepared);
    machine_freeze(chosen, FOREVER);
    sim_run_for(sim, TIMEOUT / 10);
    assert_false(the_first_serves(sim));
    network_reunite(sim, 0, 2);
    run_until(sim, the_first_serves);
    sim_run_for(sim, TIMEOUT / 4);
    network_separate(sim, 0, 2, FOREVER);
    machine_freeze(chosen, 0);
    assert_string_equal(await_reply(chosen), "OK");
    assert_true(the_first_serves(sim));
    run_until(sim, a_successor_serves);
    assert_false(the_first_serves(sim));
}

TEST(a_recovery_lapses_when_the_primary_gains_a_replica) {
    struct sim *sim = leave_the_primary_alone(3, 2);
    tell(&sim->machines[2], "MAYFLY RECOVER COPY");
    sim_run_for(sim, TIMEOUT / 10);
    network_reunite(sim, 0, 1);
    run_until(sim, the_second_is_in_sync);
    sim_run_for(sim, TIMEOUT / 10);
    for (size_t i = 0; i < 2; i++)
        for (size_t other = 2; other < sim->size; other++) network_separate(sim, i, other, FOREVER);
    sim_run_for(sim, 10 * TIMEOUT);
    assert_non_null(strstr(await_reply(&sim->machines[2]), "-ERR the change was not completed"));
    expect(&sim->machines[0], "GET greeting", "fresh");
}

TEST(the_chosen_copy_is_not_given_up_for_a_full_sync_from_the_primary_that_it_replaces) {
    struct sim *sim = leave_the_primary_alone(2, 1);
    struct machine *old = &sim->machines[0], *chosen = &sim->machines[1];
    sim_run_for(sim, 20 * TIMEOUT); /* Until its link has ended, the backlog keeps what a replica lacks. */
    fill(old, 4000, "");
    machine_freeze(old, FOREVER);
    tell(chosen, "MAYFLY RECOVER COPY");
    run_until(sim, the_second_has_made_its_offer);
    loop_freeze(&chosen->control, TIMEOUT);
    machine_freeze(old, 0);
    network_reunite(sim, 0, 1);
    network_slow(sim, old->index, chosen->index, 0, MIB, FOREVER);
    assert_string_equal(await_reply(chosen), "OK");
    run_until(sim, sim_is_settled);
    expect(old, "GET greeting", "stale");
}

TEST(a_lapsed_recovery_that_is_chosen_during_a_full_sync_can_be_followed_by_another) {
    struct sim *sim = leave_the_primary_alone(2, 1);
    struct machine *old = &sim->machines[0], *chosen = &sim->machines[1];
    sim_run_for(sim, 20 * TIMEOUT);
    fill(old, 4000, "");
    machine_freeze(old, FOREVER);
    tell(chosen, "MAYFLY RECOVER COPY");
    run_until(sim, the_voter_has_prepared);
    network_cut(sim, chosen->index, 2, FOREVER);
    run_until(sim, the_second_has_made_its_offer);
    loop_freeze(&chosen->control, FOREVER);
    machine_freeze(old, 0);
    network_reunite(sim, 0, 1);
    network_slow(sim, old->index, chosen->index, 0, MIB / 4, FOREVER);
    run_until(sim, a_replica_is_loading);
    network_reunite(sim, 1, 2);
    loop_freeze(&chosen->control, 0);
    sim_run_for(sim, 5 * TIMEOUT);
    assert_null(sim_primary(sim));

    network_heal(sim);
    expect(old, "MAYFLY RECOVER COPY", "OK");
    run_until(sim, sim_is_settled);
    expect(chosen, "GET greeting", "fresh");
}

TEST(a_lost_majority_that_may_start_empty_does_not_if_it_can_reach_the_survivor) {
    struct sim *sim = scenario_found(3, "on-total-loss empty");
    struct machine *survivor = &sim->machines[0];
    expect(survivor, "SET greeting hello", "OK");
    network_isolate(sim, survivor->index, FOREVER);
    run_until(sim, a_successor_serves);
    stop_from(sim, 1);
    expect(survivor, "MAYFLY RECOVER MAJORITY", "OK");
    network_heal(sim);
    for (EACH_MEMBER(machine, sim)) machine_start(machine);
    sim_run_for(sim, 5 * TIMEOUT);
    expect(survivor, "GET greeting", "hello");
    for (size_t i = 1; i < 3; i++) assert_true(sim->machines[i].node->role.mandate.removed);
}

TEST(a_survivor_in_sync_loses_nothing_and_the_lost_majority_returns_to_find_itself_removed) {
    struct sim *sim = scenario_found(3, "");
    struct machine *survivor = &sim->machines[0];
    expect(survivor, "SET greeting hello", "OK");
    stop_from(sim, 1);
    expect(survivor, "GET greeting", "(closed)");
    expect(survivor, "MAYFLY RECOVER MAJORITY", "OK");
    for (EACH_MEMBER(machine, sim)) machine_start(machine);
    sim_run_for(sim, 5 * TIMEOUT);
    expect(survivor, "GET greeting", "hello");
    for (size_t i = 1; i < 3; i++) assert_true(sim->machines[i].node->role.mandate.removed);
}

TEST(a_recovered_cluster_reuses_no_epoch_that_the_lost_majority_reached) {
    struct sim *sim = scenario_found(3, "");
    network_isolate(sim, 0, FOREVER);
    run_until(sim, a_successor_serves);
    uint64_t reached = machine_reign(sim_primary(sim));
    stop_from(sim, 1);
    expect(&sim->machines[0], "MAYFLY RECOVER MAJORITY", "OK");
    assert_true(machine_reign(&sim->machines[0]) > reached);
}

TEST(a_recovery_that_was_reported_done_outlasts_a_crash) {
    struct sim *sim = scenario_found(3, "");
    struct machine *survivor = &sim->machines[0];
    stop_from(sim, 1);
    survivor->drive.latency = TIMEOUT;
    expect(survivor, "MAYFLY RECOVER MAJORITY", "OK");
    assert_int_equal(drive_read(&survivor->drive)->topology.member_count, 1);
    machine_crash(survivor, CRASH_POWER, TIMEOUT);
    run_until(sim, sim_is_settled);
}

TEST(a_recovery_drops_only_the_members_that_the_operator_saw_missing) {
    struct sim *sim = scenario_found(5, "");
    stop_from(sim, 2);
    tell(&sim->machines[0], "MAYFLY RECOVER MAJORITY");
    network_isolate(sim, 1, 3 * TIMEOUT);
    assert_string_equal(await_reply(&sim->machines[0]), "OK");
    run_until(sim, sim_is_settled);
    assert_int_equal(sim->invariants.latest.member_count, 2);
}

TEST(a_sole_member_that_is_stuck_loses_its_lease_like_any_other) {
    struct sim *sim = scenario_found(2, "");
    struct machine *survivor = &sim->machines[0];
    stop_from(sim, 1);
    expect(survivor, "MAYFLY RECOVER MAJORITY", "OK");
    expect(survivor, "SET greeting hello", "OK");
    machine_freeze(survivor, FOREVER);
    sim_run_for(sim, TIMEOUT);
    assert_false(machine_would_serve(survivor));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENARIO(a_stale_copy_serves_once_the_operator_has_chosen_it),
        SCENARIO(a_promise_that_a_voter_renews_in_the_middle_of_a_recovery_is_kept),
        SCENARIO(a_recovery_lapses_when_the_primary_gains_a_replica),
        SCENARIO(the_chosen_copy_is_not_given_up_for_a_full_sync_from_the_primary_that_it_replaces),
        SCENARIO(a_lapsed_recovery_that_is_chosen_during_a_full_sync_can_be_followed_by_another),
        SCENARIO(a_lost_majority_that_may_start_empty_does_not_if_it_can_reach_the_survivor),
        SCENARIO(a_survivor_in_sync_loses_nothing_and_the_lost_majority_returns_to_find_itself_removed),
        SCENARIO(a_recovered_cluster_reuses_no_epoch_that_the_lost_majority_reached),
        SCENARIO(a_recovery_that_was_reported_done_outlasts_a_crash),
        SCENARIO(a_recovery_drops_only_the_members_that_the_operator_saw_missing),
        SCENARIO(a_sole_member_that_is_stuck_loses_its_lease_like_any_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
