#include "replication/feed.h"
#include "tests/sim/scenarios/scenario.h"

static void expect_equal_copies(struct sim *sim) {
    run_until(sim, sim_is_settled);
    for (EACH_MEMBER(machine, sim))
        assert_int_equal(census_take(machine).digest, census_take(sim_primary(sim)).digest);
}

TEST(a_reply_waits_until_every_replica_in_sync_has_the_write) {
    struct sim *sim = scenario_found(3, "");
    network_cut(sim, 0, 2, 300 * MILLISECOND);
    tell(&sim->machines[0], "SET greeting hello");
    sim_run_for(sim, 290 * MILLISECOND);
    assert_false(has_replied(&sim->machines[0]));
    assert_string_equal(await_reply(&sim->machines[0]), "OK");
    expect(&sim->machines[2], "GET greeting", "hello");
}

TEST(a_replica_that_was_away_briefly_resumes_from_its_offset) {
    struct sim *sim = scenario_found(3, "");
    struct machine *primary = &sim->machines[0], *replica = &sim->machines[2];
    fill(primary, 100, "");
    network_isolate(sim, replica->index, 8 * SECOND);
    expect(primary, "SET greeting hello", "OK");
    assert_int_equal(ask_info(primary, "in_sync_replicas:"), 1);
    expect(replica, "GET greeting", "(closed)");
    expect_equal_copies(sim);
    expect(replica, "GET greeting", "hello");
    assert_int_equal(ask_info(primary, "sync_full:"), 0);
    assert_int_equal(ask_info(primary, "sync_partial_ok:"), 3);
}

static bool the_third_streams(struct sim *sim) {
    const struct node *node = sim->machines[2].node;
    return node && node->role.replica && node->role.replica->state == REPLICA_STREAMING;
}

TEST(a_sync_over_a_slow_link_finishes_though_writes_outrun_the_backlog) {
    struct sim *sim = scenario_found(3, "repl-backlog-size 64kb");
    struct machine *primary = &sim->machines[0], *replica = &sim->machines[2];
    fill(primary, 6000, "");
    network_slow(sim, primary->index, replica->index, 0, 2 * MIB, FOREVER);
    machine_crash(replica, CRASH_PROCESS, MILLISECOND);
    run_until(sim, a_replica_is_loading);
    /* As fast as the primary takes them, which would be ten times the link's speed if unslowed. */
    for (int megabytes = 0; !the_third_streams(sim); megabytes++) {
        assert_in_range(megabytes, 0, 50);
        fill(primary, 1000, "");
    }
    expect_equal_copies(sim);
    assert_int_equal(ask_info(primary, "sync_full:"), 1);
}

TEST(a_long_sync_of_huge_values_finishes) {
    struct sim *sim = scenario_found(3, "repl-backlog-size 64kb");
    struct machine *primary = &sim->machines[0];
    fill(primary, 200, ""); /* Past the backlog. */
    for (int i = 0; i < 3; i++)
        assert_string_equal(ask(primary, "SETRANGE huge%d 17000000 x", i), "17000001");
    network_slow(sim, 0, 2, 0, MIB, FOREVER);
    machine_crash(&sim->machines[2], CRASH_PROCESS, MILLISECOND);
    run_until(sim, a_replica_is_loading);
    run_until(sim, sim_is_settled);
    assert_int_equal(ask_info(primary, "sync_full:"), 1);
}

static bool only_one_large_key_is_left_to_sync(struct sim *sim) {
    const struct node *node = sim->machines[0].node;
    LIST_EACH(sibling, &node->role.primary->feeds) {
        const struct feed *feed = CONTAINER_OF(sibling, struct feed, sibling);
        if (feed_is_walking(feed) && feed->snapshot.database == node->config.databases) return true;
    }
    return false;
}

TEST(a_sync_repeats_no_write_when_the_last_large_key_is_replaced_half_sent) {
    struct sim *sim = scenario_found(3, "repl-backlog-size 64kb");
    struct machine *primary = &sim->machines[0];
    expect(primary, "SELECT 1", "OK");
    for (int i = 0; i < 200; i++) ask(primary, "EVAL redis.call('RPUSH','large',string.rep('x',50000)) 0");
    network_slow(sim, 0, 2, 0, 2 * MIB, FOREVER);
    machine_crash(&sim->machines[2], CRASH_PROCESS, MILLISECOND);
    sim_run_for(sim, 2 * TIMEOUT);
    run_until(sim, only_one_large_key_is_left_to_sync);
    tell(primary, "RPUSH small once");
    expect(primary, "SET large gone", "OK");
    expect_equal_copies(sim);
    assert_int_equal(ask_info(primary, "sync_full:"), 1);
}

TEST(a_huge_write_that_takes_longer_than_the_timeout_costs_no_replica_its_place) {
    struct sim *sim = scenario_found(3, "failure-timeout 100");
    for (size_t i = 1; i < 3; i++) network_slow(sim, 0, i, 0, 60 * MIB, FOREVER);
    uint64_t version = sim->invariants.latest.version;
    struct buffer command = {.memory = &(struct memory){0}};
    buffer_printf(&command, "SET huge %020000000d", 0);
    tell(&sim->machines[0], command.data);
    buffer_release(&command);
    assert_string_equal(await_reply(&sim->machines[0]), "OK");
    assert_int_equal(sim->invariants.latest.version, version);
}

TEST(clients_are_served_while_all_the_replicas_sync_at_once) {
    struct sim *sim = scenario_found(3, "repl-backlog-size 64kb");
    struct machine *primary = &sim->machines[0];
    /* Only their keyspace loops stop, so they still vote, and the primary may go on alone. */
    for (size_t i = 1; i < 3; i++) loop_freeze(&sim->machines[i].keyspace, 9 * SECOND);
    fill(primary, 6000, "");
    run_until(sim, a_replica_is_loading);
    assert_int_equal(ask_info(primary, "in_sync_replicas:"), 0);
    for (int64_t count = 1; !sim_is_settled(sim); count++) {
        int64_t sent_at = sim_now(sim);
        assert_int_equal(ask_number(primary, "INCR counter"), count);
        assert_in_range(sim_now(sim) - sent_at, 0, 50 * MILLISECOND);
        assert_in_range(count, 0, 10000);
    }
    assert_int_equal(ask_info(primary, "sync_full:"), 2);
}

TEST(lag_is_the_age_of_the_oldest_unapplied_write_though_acknowledgements_flow) {
    struct sim *sim = scenario_found(2, "failure-timeout 20000\nwrite-ack async");
    network_slow(sim, 0, 1, 5 * SECOND, 0, FOREVER);
    for (int i = 0; i < 100; i++) {
        expect(&sim->machines[0], "SET greeting hello", "OK");
        sim_run_for(sim, 100 * MILLISECOND);
    }
    assert_in_range(ask_info(&sim->machines[0], "lag_ms="), 4890, 5010);
}

TEST(a_replica_that_restarts_while_it_is_joining_does_not_stall_the_primary) {
    struct sim *sim = scenario_found(3, "");
    struct machine *primary = &sim->machines[0], *joiner = &sim->machines[2];
    machine_crash(joiner, CRASH_PROCESS, 3 * SECOND);
    sim_run_for(sim, 2 * SECOND);
    /* No vote can pass, so it is awaited but not yet in sync. */
    for (EACH_MEMBER(machine, sim)) machine->drive.failing_until = sim_now(sim) + 3 * SECOND;
    run_until(sim, the_third_streams);
    sim_run_for(sim, TIMEOUT / 2);
    assert_int_equal(primary->node->role.primary->ledger.awaited_count, 2);
    machine_crash(joiner, CRASH_PROCESS, MILLISECOND);
    run_until(sim, sim_is_settled);
    expect(primary, "SET greeting hello", "OK");
}

TEST(evicted_keys_leave_every_copy_and_no_failover_brings_them_back) {
    struct sim *sim = scenario_found(3, "maxmemory 1mb\nmaxmemory-policy allkeys-lru");
    fill(&sim->machines[0], 3000, "");
    expect_equal_copies(sim);
    struct census left = census_take(&sim->machines[0]);
    assert_in_range(left.keys, 1, 1100);
    machine_crash(&sim->machines[0], CRASH_POWER, FOREVER);
    run_until(sim, a_successor_serves);
    assert_int_equal(census_take(sim_primary(sim)).digest, left.digest);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENARIO(a_reply_waits_until_every_replica_in_sync_has_the_write),
        SCENARIO(a_replica_that_was_away_briefly_resumes_from_its_offset),
        SCENARIO(a_sync_over_a_slow_link_finishes_though_writes_outrun_the_backlog),
        SCENARIO(a_long_sync_of_huge_values_finishes),
        SCENARIO(a_sync_repeats_no_write_when_the_last_large_key_is_replaced_half_sent),
        SCENARIO(a_huge_write_that_takes_longer_than_the_timeout_costs_no_replica_its_place),
        SCENARIO(clients_are_served_while_all_the_replicas_sync_at_once),
        SCENARIO(lag_is_the_age_of_the_oldest_unapplied_write_though_acknowledgements_flow),
        SCENARIO(a_replica_that_restarts_while_it_is_joining_does_not_stall_the_primary),
        SCENARIO(evicted_keys_leave_every_copy_and_no_failover_brings_them_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
