#include "tests/sim/lapses.h"
#include "tests/sim/scenarios/scenario.h"

#define HOUR_MS ((int64_t)3600 * 1000)
#define MARGIN (50 * MILLISECOND) /* Drift, and a round trip. */

static void expect_death_at(struct machine *machine, const char *key, int64_t time) {
    run_to(machine->sim, time - MARGIN);
    assert_string_equal(ask(machine, "EXISTS %s", key), "1");
    run_to(machine->sim, time + MARGIN);
    assert_string_equal(ask(machine, "EXISTS %s", key), "0");
}

TEST(a_key_is_readable_on_the_replicas_until_its_deadline_and_then_leaves_untouched) {
    struct sim *sim = scenario_found(3, "");
    expect(&sim->machines[0], "SET session alice EX 2", "OK");
    sim_run_for(sim, 1990 * MILLISECOND);
    for (EACH_MEMBER(machine, sim)) expect(machine, "GET session", "alice");
    sim_run_for(sim, 20 * MILLISECOND);
    for (EACH_MEMBER(machine, sim)) expect(machine, "DBSIZE", "0");
}

TEST(a_replica_that_hears_nothing_hides_a_dead_key_and_keeps_it) {
    struct sim *sim = scenario_found(3, "replica-serve-stale-data yes");
    struct machine *replica = &sim->machines[1];
    expect(&sim->machines[0], "SET session alice EX 2", "OK");
    network_isolate(sim, replica->index, FOREVER);
    expect_death_at(replica, "session", sim_now(sim) + 2 * SECOND);
    expect(replica, "GET session", "nil");
    expect(replica, "TYPE session", "none");
    expect(replica, "PTTL session", "-2");
    expect(replica, "SCAN 0 COUNT 1000", "0");
    expect(replica, "KEYS *", "");
    expect(replica, "DBSIZE", "1");
}

TEST(randomkey_is_nil_on_a_replica_whose_keys_are_all_dead) {
    struct sim *sim = scenario_found(3, "replica-serve-stale-data yes");
    fill(&sim->machines[0], 500, "EX 1");
    network_isolate(sim, 1, FOREVER);
    sim_run_for(sim, 2 * SECOND);
    expect(&sim->machines[1], "RANDOMKEY", "nil");
    expect(&sim->machines[1], "DBSIZE", "500");
}

TEST(a_key_that_reaches_the_replicas_late_keeps_its_deadline_through_a_failover) {
    struct sim *sim = scenario_found(3, "failure-timeout 12000");
    for (size_t i = 1; i < 3; i++) network_slow(sim, 0, i, 5 * SECOND, 0, FOREVER);
    int64_t set_at = sim_now(sim);
    expect(&sim->machines[0], "SET session alice EX 30", "OK");
    assert_true(sim_now(sim) > set_at + 5 * SECOND);
    machine_crash(&sim->machines[0], CRASH_POWER, FOREVER);
    run_until(sim, a_successor_serves);
    expect_death_at(sim_primary(sim), "session", set_at + 30 * SECOND);
}

TEST(a_replica_still_has_the_key_when_its_extension_arrives_after_the_deadline) {
    struct sim *sim = scenario_found(3, "failure-timeout 10000");
    struct machine *primary = &sim->machines[0], *replica = &sim->machines[1];
    expect(primary, "SET session alice EX 2", "OK");
    sim_run_for(sim, 1900 * MILLISECOND);
    network_slow(sim, primary->index, replica->index, SECOND, 0, FOREVER);
    tell(primary, "EXPIRE session 60");
    sim_run_for(sim, 500 * MILLISECOND);
    expect(replica, "GET session", "nil");
    assert_string_equal(await_reply(primary), "1");
    expect(replica, "GET session", "alice");
}

TEST(promotion_sweeps_the_keys_that_died_meanwhile_from_every_copy) {
    struct sim *sim = scenario_found(3, "");
    fill(&sim->machines[0], 300, "PX 500");
    expect(&sim->machines[0], "SET survivor yes EX 60", "OK");
    machine_crash(&sim->machines[0], CRASH_PROCESS, FOREVER);
    sim_run_for(sim, 700 * MILLISECOND);
    for (size_t i = 1; i < 3; i++) assert_int_equal(census_take(&sim->machines[i]).dead, 300);
    run_until(sim, a_successor_serves);
    expect(sim_primary(sim), "DBSIZE", "1");
    for (size_t i = 1; i < 3; i++) expect(&sim->machines[i], "DBSIZE", "1");
}

static bool the_third_is_in_sync(struct sim *sim) {
    return sim_counts_on(sim, &sim->machines[2]);
}

TEST(a_replica_that_was_synced_with_dead_keys_leaves_none_on_the_other_once_promoted) {
    struct sim *sim = scenario_found(3, "repl-backlog-size 64kb");
    struct machine *primary = &sim->machines[0], *first = &sim->machines[1], *second = &sim->machines[2];
    fill(primary, 300, "EX 2");
    /* With no majority that can vote, the primary has no lease and sweeps nothing. */
    network_isolate(sim, first->index, FOREVER);
    machine_crash(second, CRASH_PROCESS, 3 * SECOND);
    second->drive.failing_until = sim_now(sim) + 5 * SECOND;
    sim_run_for(sim, 4 * SECOND);
    assert_int_equal(ask_info(primary, "sync_full:"), 1);
    for (EACH_MEMBER(machine, sim)) assert_int_equal(census_take(machine).dead, 300);

    run_until(sim, the_third_is_in_sync);
    machine_crash(primary, CRASH_PROCESS, FOREVER);
    network_heal(sim);
    run_until(sim, a_successor_serves);
    assert_ptr_equal(sim_primary(sim), second);
    expect(first, "DBSIZE", "0");
}

TEST(a_lock_lasts_as_long_as_was_asked_through_a_step_of_the_wall_clock) {
    const int64_t steps_ms[] = {HOUR_MS * 24 * 365, -HOUR_MS};
    for (size_t i = 0; i < COUNT_OF(steps_ms); i++) {
        struct sim *sim = scenario_found(3, "");
        int64_t set_at = sim_now(sim);
        expect(&sim->machines[0], "SET lock mine EX 30", "OK");
        expect(&sim->machines[0], "SET brief yes EX 1", "OK");
        sim_run_for(sim, 2 * SECOND);
        for (EACH_MEMBER(machine, sim)) machine->wall_origin_ms += steps_ms[i];
        for (EACH_MEMBER(machine, sim)) expect(machine, "MGET lock brief", "mine nil");
        expect_death_at(&sim->machines[0], "lock", set_at + 30 * SECOND);
    }
}

TEST(a_lock_lasts_as_long_as_was_asked_on_a_successor_whose_clock_is_an_hour_off) {
    for (int64_t error_ms = -HOUR_MS; error_ms <= HOUR_MS; error_ms += 2 * HOUR_MS) {
        struct sim *sim = scenario_found(3, "");
        for (size_t i = 1; i < 3; i++) sim->machines[i].wall_origin_ms += error_ms;
        int64_t set_at = sim_now(sim);
        expect(&sim->machines[0], "SET lock mine EX 30", "OK");
        expect(&sim->machines[0], "SET brief yes PX 500", "OK");
        machine_crash(&sim->machines[0], CRASH_PROCESS, FOREVER);
        run_until(sim, a_successor_serves);
        expect(sim_primary(sim), "MGET lock brief", "mine nil");
        expect_death_at(sim_primary(sim), "lock", set_at + 30 * SECOND);
    }
}

TEST(dead_keys_do_not_pile_up_under_steady_writes_and_a_long_scan) {
    struct sim *sim = scenario_found(3, "");
    struct machine *primary = &sim->machines[0];
    fill(primary, 1000, "");
    uint64_t cursor = 0;
    for (int millisecond = 0; millisecond < 300; millisecond++) {
        for (int i = 0; i < 50; i++) {
            char command[64];
            snprintf(command, sizeof command, "SET brief:%d:%d x PX 10", millisecond, i);
            tell(primary, command);
        }
        cursor = strtoull(ask(primary, "SCAN %" PRIu64 " COUNT 1", cursor), NULL, 10);
        sim_run_for(sim, MILLISECOND);
        for (EACH_MEMBER(machine, sim)) assert_in_range(ask_number(machine, "DBSIZE"), 1000, 1000 + 50 * 12);
    }
}

TEST(a_key_whose_write_is_still_held_when_the_trial_ends_has_its_event) {
    struct sim *sim = scenario_found(2, LAPSES_SETTING);
    struct lapses lapses;
    machine_freeze(&sim->machines[1], TIMEOUT / 10);
    lapses_start(&lapses, sim);
    sim_run_for(sim, MILLISECOND);
    lapses_stop(&lapses);
    lapses_await_deaths(&lapses);
    lapses_check(&lapses);
    lapses_destroy(&lapses);
    expect(&sim->machines[0], "XLEN gone", "1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENARIO(a_key_is_readable_on_the_replicas_until_its_deadline_and_then_leaves_untouched),
        SCENARIO(a_replica_that_hears_nothing_hides_a_dead_key_and_keeps_it),
        SCENARIO(randomkey_is_nil_on_a_replica_whose_keys_are_all_dead),
        SCENARIO(a_key_that_reaches_the_replicas_late_keeps_its_deadline_through_a_failover),
        SCENARIO(a_replica_still_has_the_key_when_its_extension_arrives_after_the_deadline),
        SCENARIO(promotion_sweeps_the_keys_that_died_meanwhile_from_every_copy),
        SCENARIO(a_replica_that_was_synced_with_dead_keys_leaves_none_on_the_other_once_promoted),
        SCENARIO(a_lock_lasts_as_long_as_was_asked_through_a_step_of_the_wall_clock),
        SCENARIO(a_lock_lasts_as_long_as_was_asked_on_a_successor_whose_clock_is_an_hour_off),
        SCENARIO(dead_keys_do_not_pile_up_under_steady_writes_and_a_long_scan),
        SCENARIO(a_key_whose_write_is_still_held_when_the_trial_ends_has_its_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
