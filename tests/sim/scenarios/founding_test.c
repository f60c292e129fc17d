#include "tests/sim/scenarios/scenario.h"

TEST(the_first_listed_peer_becomes_the_primary) {
    struct machine *machines = scenario_found(3, "")->machines;
    expect(&machines[0], "SET greeting hello", "OK");
    expect(&machines[1], "GET greeting", "hello");
    expect(&machines[2], "SET greeting bye", "-READONLY You can't write against a read only replica.");
}

TEST(founding_waits_for_every_listed_peer) {
    struct sim *sim = scenario_prepare((struct sim_options){.size = 3, .settings = ""});
    machine_start(&sim->machines[0]);
    machine_start(&sim->machines[1]);
    sim_run_for(sim, 10 * SECOND);
    expect(&sim->machines[0], "SET greeting hello", "(closed)");
    machine_start(&sim->machines[2]);
    run_until(sim, sim_is_settled);
    expect(&sim->machines[0], "SET greeting hello", "OK");
}

static bool a_founder_has_promised(struct sim *sim) {
    for (EACH_MEMBER(machine, sim))
        if (machine->cluster->consensus.state.vote.promised.round > 0) return true;
    return false;
}

TEST(founding_resumes_whoever_crashes_in_the_middle_of_it) {
    for (unsigned victims = 1; victims < 8; victims++) {
        for (int64_t delay = 0; delay < 6 * MILLISECOND; delay += 500) {
            struct sim *sim = scenario_prepare((struct sim_options){victims, .size = 3, .settings = ""});
            for (EACH_MEMBER(machine, sim)) machine_start(machine);
            run_until(sim, a_founder_has_promised);
            sim_run_for(sim, delay);
            for (EACH_MEMBER(machine, sim))
                if (victims >> machine->index & 1) machine_crash(machine, CRASH_POWER, 100 * MILLISECOND);
            run_until(sim, sim_is_settled);
            expect(sim_primary(sim), "SET greeting hello", "OK");
        }
    }
}

TEST(founders_do_not_follow_a_cluster_that_once_had_only_one_of_their_addresses) {
    struct sim *sim = scenario_prepare((struct sim_options){.size = 3, .strangers = 3, .settings = ""});
    struct machine *ours = &sim->machines[0], *theirs = &sim->machines[3];
    for (size_t i = 3; i < 6; i++) machine_start(&sim->machines[i]);
    expect(theirs, "SET owner them", "OK");
    machine_crash(theirs, CRASH_PROCESS, FOREVER);
    struct address address = ours->address;
    ours->address = theirs->address;
    theirs->address = address;
    for (EACH_MEMBER(machine, sim)) machine_start(machine);
    run_until(sim, sim_is_settled);
    expect(ours, "GET owner", "nil");
}

TEST(an_idle_cluster_keeps_its_first_topology) {
    struct sim *sim = scenario_found(3, "");
    sim_run_for(sim, 120 * SECOND);
    assert_true(sim_is_settled(sim));
    assert_int_equal(sim->invariants.latest.version, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENARIO(the_first_listed_peer_becomes_the_primary),
        SCENARIO(founding_waits_for_every_listed_peer),
        SCENARIO(founding_resumes_whoever_crashes_in_the_middle_of_it),
        SCENARIO(founders_do_not_follow_a_cluster_that_once_had_only_one_of_their_addresses),
        SCENARIO(an_idle_cluster_keeps_its_first_topology),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
