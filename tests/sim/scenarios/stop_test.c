#include "tests/sim/scenarios/scenario.h"

static bool all_are_down(struct sim *sim) {
    for (EACH_MEMBER(machine, sim))
        if (machine->node) return false;
    return true;
}

static void stop_all(struct sim *sim, int64_t pause) {
    for (EACH_MEMBER(machine, sim)) machine_terminate(machine, (int64_t)machine->index * pause, FOREVER);
    run_until(sim, all_are_down);
}

static void start_all(struct sim *sim) {
    for (EACH_MEMBER(machine, sim)) machine_start(machine);
}

TEST(a_whole_cluster_comes_back_warm_and_the_downtime_counts_against_its_keys) {
    for (int64_t pause = 0; pause <= 2 * TIMEOUT; pause += TIMEOUT) {
        struct sim *sim = scenario_found(3, "");
        fill(&sim->machines[0], 200, "");
        expect(&sim->machines[0], "SET brief x EX 30", "OK");
        expect(&sim->machines[0], "SET lasting x EX 100", "OK");
        int64_t written_at = sim_now(sim);
        stop_all(sim, pause);
        run_to(sim, written_at + 40 * SECOND);
        start_all(sim);
        run_until(sim, sim_is_settled);
        run_to(sim, written_at + 60 * SECOND);
        for (EACH_MEMBER(machine, sim)) {
            expect(machine, "DBSIZE", "201");
            expect(machine, "EXISTS brief", "0");
            expect(machine, "TTL lasting", "40");
        }
    }
}

TEST(a_restored_file_is_never_served_though_no_other_copy_is_left) {
    struct sim *sim = scenario_found(3, "");
    expect(&sim->machines[0], "SET greeting stale", "OK");
    stop_all(sim, 0);
    start_all(sim);
    run_until(sim, sim_is_settled);
    expect(sim_primary(sim), "SET greeting fresh", "OK");
    for (EACH_MEMBER(machine, sim)) {
        machine_crash(machine, CRASH_PROCESS, FOREVER);
        stop_files_restore(machine);
    }
    start_all(sim);
    sim_run_for(sim, 20 * TIMEOUT);
    for (EACH_MEMBER(machine, sim)) {
        assert_true(machine_holds_a_copy(machine));
        assert_false(machine_would_serve(machine));
    }
}

/* They are a majority of the old cluster and have its copies, so only word of the recovery holds them back.
 */
TEST(members_that_a_recovery_dropped_do_not_resume_from_their_files) {
    struct sim *sim = scenario_found(3, "");
    struct machine *survivor = &sim->machines[2];
    network_isolate(sim, survivor->index, FOREVER);
    expect(&sim->machines[0], "SET greeting stale", "OK");
    for (size_t i = 0; i < 2; i++) machine_terminate(&sim->machines[i], 0, FOREVER);
    sim_run_for(sim, 5 * TIMEOUT);
    network_heal(sim);
    expect(survivor, "MAYFLY RECOVER MAJORITY", "OK");
    expect(survivor, "SET greeting fresh", "OK");
    for (size_t i = 0; i < 2; i++) {
        machine_start(&sim->machines[i]);
        assert_true(machine_holds_a_copy(&sim->machines[i]));
    }
    sim_run_for(sim, 10 * TIMEOUT);
    expect(survivor, "GET greeting", "fresh");
    for (size_t i = 0; i < 2; i++) assert_true(sim->machines[i].node->role.mandate.removed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENARIO(a_whole_cluster_comes_back_warm_and_the_downtime_counts_against_its_keys),
        SCENARIO(a_restored_file_is_never_served_though_no_other_copy_is_left),
        SCENARIO(members_that_a_recovery_dropped_do_not_resume_from_their_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
