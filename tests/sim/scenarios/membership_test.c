#include "tests/sim/scenarios/scenario.h"

static struct machine *join(struct sim *sim) {
    struct machine *joiner = sim_add_machine(sim);
    machine_start(joiner);
    run_until(sim, sim_is_settled);
    return joiner;
}

TEST(a_node_that_joins_gets_the_data_and_can_take_over) {
    struct sim *sim = scenario_found(2, "");
    expect(&sim->machines[0], "SET greeting hello", "OK");
    struct machine *joiner = join(sim);
    machine_crash(&sim->machines[1], CRASH_PROCESS, MILLISECOND);
    machine_crash(&sim->machines[0], CRASH_PROCESS, FOREVER);
    run_until(sim, a_successor_serves);
    assert_ptr_equal(sim_primary(sim), joiner);
    expect(joiner, "GET greeting", "hello");
}

TEST(the_sixth_member_has_no_vote_until_a_voter_is_removed) {
    struct sim *sim = scenario_found(5, "");
    const struct topology *latest = &sim->invariants.latest;
    uint64_t sixth = machine_state(join(sim))->node;
    assert_false(topology_member(latest, sixth)->voter);
    expect(&sim->machines[0], "MAYFLY REMOVE m1 6379", "OK");
    assert_true(topology_member(latest, sixth)->voter);
}

TEST(a_removed_member_stays_out_until_its_directory_is_emptied_whether_it_was_alive_or_dead) {
    for (int is_dead = 0; is_dead < 2; is_dead++) {
        struct sim *sim = scenario_found(3, "");
        struct machine *primary = &sim->machines[0], *leaver = &sim->machines[2];
        expect(primary, "SET greeting hello", "OK");
        if (is_dead) machine_crash(leaver, CRASH_POWER, FOREVER);
        expect(primary, "MAYFLY REMOVE m2 6379", "OK");
        expect(primary, "SET greeting bye", "OK");
        network_heal(sim);
        machine_crash(leaver, CRASH_PROCESS, MILLISECOND);
        sim_run_for(sim, 10 * TIMEOUT);
        assert_int_equal(sim->invariants.latest.member_count, 2);
        assert_non_null(strstr(ask(leaver, "GET greeting"), "-MASTERDOWN"));

        machine_crash(leaver, CRASH_PROCESS, MILLISECOND);
        machine_lose_directory(leaver);
        run_until(sim, sim_is_settled);
        expect(leaver, "GET greeting", "bye");
    }
}

TEST(a_removal_that_would_leave_no_majority_is_refused) {
    struct sim *sim = scenario_found(3, "");
    machine_crash(&sim->machines[1], CRASH_PROCESS, FOREVER);
    sim_run_for(sim, 2 * TIMEOUT);
    expect(&sim->machines[0], "MAYFLY REMOVE m2 6379",
           "-ERR a majority of the voters must answer, both with that member and without it");
}

TEST(two_data_nodes_fail_over_with_a_third_that_only_votes) {
    struct sim *sim = scenario_found_with_voters(2, 1, "");
    expect(&sim->machines[0], "SET greeting hello", "OK");
    machine_crash(&sim->machines[0], CRASH_POWER, FOREVER);
    run_until(sim, a_successor_serves);
    expect(&sim->machines[1], "GET greeting", "hello");
    assert_int_equal(census_take(&sim->machines[2]).keys, 0);
}

TEST(founders_that_all_lose_their_directories_find_the_members_that_joined_later) {
    struct sim *sim = scenario_found(3, "");
    expect(&sim->machines[0], "SET greeting hello", "OK");
    struct machine *joiner = join(sim);
    for (struct machine *founder = sim->machines; founder < joiner; founder++) {
        machine_crash(founder, CRASH_PROCESS, 2 * TIMEOUT);
        machine_lose_directory(founder);
        founder->peer_count = 3;
    }
    sim_run_for(sim, 5 * TIMEOUT);
    expect(&sim->machines[0], "GET greeting", "(closed)");
    expect(joiner, "MAYFLY RECOVER MAJORITY", "OK");
    run_until(sim, sim_is_settled);
    for (EACH_MEMBER(machine, sim)) expect(machine, "GET greeting", "hello");
}

TEST(removed_members_do_not_stand_in_for_a_last_member_that_loses_its_directory) {
    struct sim *sim = scenario_found(3, "");
    struct machine *last = &sim->machines[0];
    expect(last, "MAYFLY REMOVE m2 6379", "OK");
    expect(last, "MAYFLY REMOVE m1 6379", "OK");
    assert_true(sim_has_member_left(sim));
    machine_crash(last, CRASH_POWER, TIMEOUT);
    machine_lose_directory(last);
    sim_run_for(sim, 10 * TIMEOUT);
    assert_false(sim_has_member_left(sim));
    for (EACH_MEMBER(machine, sim)) assert_false(machine_would_serve(machine));
}

TEST(voters_that_all_move_at_once_find_each_other_through_the_member_that_they_join) {
    struct sim *sim = scenario_found(5, "");
    expect(&sim->machines[0], "SET greeting hello", "OK");
    for (size_t i = 1; i < sim->size; i++) {
        struct machine *mover = &sim->machines[i];
        machine_crash(mover, CRASH_PROCESS, TIMEOUT);
        snprintf(mover->address.host, sizeof mover->address.host, "elsewhere%zu", i);
        mover->contact = &sim->machines[0];
    }
    run_until(sim, sim_is_settled);
    for (EACH_MEMBER(machine, sim)) expect(machine, "GET greeting", "hello");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENARIO(a_node_that_joins_gets_the_data_and_can_take_over),
        SCENARIO(the_sixth_member_has_no_vote_until_a_voter_is_removed),
        SCENARIO(a_removed_member_stays_out_until_its_directory_is_emptied_whether_it_was_alive_or_dead),
        SCENARIO(a_removal_that_would_leave_no_majority_is_refused),
        SCENARIO(two_data_nodes_fail_over_with_a_third_that_only_votes),
        SCENARIO(founders_that_all_lose_their_directories_find_the_members_that_joined_later),
        SCENARIO(removed_members_do_not_stand_in_for_a_last_member_that_loses_its_directory),
        SCENARIO(voters_that_all_move_at_once_find_each_other_through_the_member_that_they_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
