#include "tests/sim/scenarios/scenario.h"

TEST(a_replica_takes_over_and_the_old_primary_rejoins_under_it) {
    struct sim *sim = scenario_found(3, "");
    struct machine *old = &sim->machines[0];
    expect(old, "INCR counter", "1");
    machine_crash(old, CRASH_PROCESS, 5 * SECOND);
    run_until(sim, a_successor_serves);
    expect(sim_primary(sim), "INCR counter", "2");
    assert_int_equal(ask_info(sim_primary(sim), "sync_full:"), 0);
    run_until(sim, sim_is_settled);
    expect(old, "GET counter", "2");
    expect(old, "INCR counter", "-READONLY You can't write against a read only replica.");
}

TEST(a_primary_that_restarts_at_once_wipes_nobody_with_or_without_its_directory) {
    for (int loses_directory = 0; loses_directory < 2; loses_directory++) {
        struct sim *sim = scenario_found(3, "");
        fill(&sim->machines[0], 100, "");
        machine_crash(&sim->machines[0], CRASH_PROCESS, TIMEOUT / 10);
        if (loses_directory) machine_lose_directory(&sim->machines[0]);
        run_until(sim, sim_is_settled);
        assert_ptr_not_equal(sim_primary(sim), &sim->machines[0]);
        for (EACH_MEMBER(machine, sim)) expect(machine, "DBSIZE", "100");
    }
}

TEST(a_replica_is_not_promoted_before_its_first_sync_ends) {
    struct sim *sim = scenario_found(3, "repl-backlog-size 64kb");
    struct machine *primary = &sim->machines[0], *whole = &sim->machines[1], *fresh = &sim->machines[2];
    fill(primary, 2000, "");
    network_slow(sim, primary->index, fresh->index, 0, MIB, FOREVER);
    machine_crash(fresh, CRASH_PROCESS, MILLISECOND);
    machine_lose_directory(fresh);
    run_until(sim, a_replica_is_loading);
    sim_run_for(sim, TIMEOUT);
    machine_crash(primary, CRASH_POWER, FOREVER);
    machine_freeze(whole, 5 * SECOND);
    run_until(sim, a_successor_serves);
    assert_ptr_equal(sim_primary(sim), whole);
    expect(whole, "DBSIZE", "2000");
}

TEST(a_partitioned_primary_stops_before_its_successor_starts_and_loses_nothing_acknowledged) {
    struct sim *sim = scenario_found(3, "");
    struct machine *old = &sim->machines[0];
    expect(old, "SET before yes", "OK");
    network_isolate(sim, old->index, FOREVER);
    tell(old, "SET minority yes");
    run_until(sim, a_successor_serves);
    expect(sim_primary(sim), "SET majority yes", "OK");
    assert_string_equal(await_reply(old), "(closed)");
    expect(old, "GET before", "(closed)");
    network_heal(sim);
    run_until(sim, sim_is_settled);
    for (EACH_MEMBER(machine, sim)) expect(machine, "MGET before minority majority", "yes nil yes");
}

TEST(a_primary_that_thaws_after_a_failover_serves_nothing_stale) {
    struct sim *sim = scenario_found(3, "");
    struct machine *old = &sim->machines[0];
    expect(old, "SET greeting hello", "OK");
    machine_freeze(old, 3 * SECOND);
    network_isolate(sim, old->index, FOREVER);
    run_until(sim, a_successor_serves);
    expect(sim_primary(sim), "SET greeting bye", "OK");
    expect(old, "GET greeting", "(closed)");
}

TEST(a_counter_never_goes_back_through_a_switchover_and_no_full_sync_follows) {
    struct sim *sim = scenario_found(3, "repl-backlog-size 64kb");
    fill(&sim->machines[0], 500, "");
    tell(&sim->machines[0], "FAILOVER");
    int64_t counter = 0;
    for (int64_t until = sim_now(sim) + TIMEOUT / 4, answered_at = sim_now(sim); sim_now(sim) < until;) {
        struct machine *primary = sim_primary(sim) ? sim_primary(sim) : &sim->machines[1];
        int64_t value = strtoll(ask(primary, "INCR counter"), NULL, 10);
        assert_in_range(sim_now(sim) - answered_at, 0, 50 * MILLISECOND);
        if (value == 0) continue; /* The old primary closed the connection. */
        assert_int_equal(value, ++counter);
        answered_at = sim_now(sim);
    }
    run_until(sim, sim_is_settled);
    assert_ptr_not_equal(sim_primary(sim), &sim->machines[0]);
    assert_int_equal(ask_info(sim_primary(sim), "sync_full:"), 0);
}

TEST(a_slow_command_causes_no_failover_but_a_stuck_keyspace_loop_does) {
    struct sim *sim = scenario_found(3, "");
    loop_freeze(&sim->machines[0].keyspace, 8 * SECOND);
    expect(&sim->machines[0], "SET greeting hello", "OK");
    sim_run_for(sim, 2 * TIMEOUT);
    assert_int_equal(sim->invariants.latest.version, 1);
    loop_freeze(&sim->machines[0].keyspace, FOREVER);
    run_until(sim, a_successor_serves);
    expect(sim_primary(sim), "GET greeting", "hello");
}

TEST(failover_takes_one_timeout_though_the_dead_name_is_unknown_or_never_answers) {
    for (int still_resolves = 0; still_resolves < 2; still_resolves++) {
        struct sim *sim = scenario_found(3, "");
        machine_crash(&sim->machines[0], still_resolves ? CRASH_POWER : CRASH_PROCESS, FOREVER);
        if (!still_resolves) sim->machines[0].address.host[0] = '\0';
        assert_true(sim_run_until(sim, a_successor_serves, TIMEOUT + 50 * MILLISECOND));
    }
}

TEST(a_failover_waits_for_only_one_save_on_slow_disks) {
    const int64_t slowest_save = TIMEOUT / 4;
    for (int64_t phase = 0; phase < TIMEOUT / 10; phase += TIMEOUT / 100) {
        struct sim *sim = scenario_found(3, "");
        sim_run_for(sim, TIMEOUT + phase);
        for (EACH_MEMBER(machine, sim)) machine->drive.latency = slowest_save;
        machine_crash(&sim->machines[0], CRASH_PROCESS, FOREVER);
        assert_true(sim_run_until(sim, a_successor_serves, TIMEOUT + slowest_save + 20 * MILLISECOND));
    }
}

TEST(a_replica_that_alone_is_cut_off_from_the_primary_does_not_replace_it) {
    struct sim *sim = scenario_found(3, "");
    network_separate(sim, 0, 1, FOREVER);
    sim->machines[0].drive.latency = TIMEOUT; /* So the replica's proposal would be first. */
    sim_run_for(sim, 10 * TIMEOUT);
    assert_int_equal(machine_reign(&sim->machines[0]), 1);
    expect(&sim->machines[0], "SET greeting hello", "OK");
}

TEST(a_node_that_returns_at_a_new_address_rejoins) {
    struct sim *sim = scenario_found(3, "");
    struct machine *mover = &sim->machines[0];
    expect(mover, "SET greeting hello", "OK");
    machine_crash(mover, CRASH_PROCESS, 3 * SECOND);
    snprintf(mover->address.host, sizeof mover->address.host, "elsewhere");
    run_until(sim, sim_is_settled);
    expect(mover, "GET greeting", "hello");
    assert_int_equal(sim->invariants.latest.member_count, 3);
}

TEST(nobody_follows_a_stranger_when_two_clusters_swap_addresses) {
    struct sim *sim = scenario_prepare((struct sim_options){.size = 3, .strangers = 3, .settings = ""});
    struct machine *ours = &sim->machines[0], *theirs = &sim->machines[3];
    for (size_t i = 0; i < 6; i++) machine_start(&sim->machines[i]);
    expect(ours, "SET owner us", "OK");
    expect(theirs, "SET owner them", "OK");
    machine_crash(ours, CRASH_PROCESS, MILLISECOND);
    machine_crash(theirs, CRASH_PROCESS, MILLISECOND);
    struct address address = ours->address;
    ours->address = theirs->address;
    theirs->address = address;
    sim_run_for(sim, 5 * TIMEOUT);
    assert_true(sim_is_settled(sim));
    for (size_t i = 0; i < 6; i++) expect(&sim->machines[i], "GET owner", i < 3 ? "us" : "them");
}

/* Machine 2 is left with a stale copy, and the others restart. */
static struct sim *lose_every_copy_in_sync(const char *text) {
    struct sim *sim = scenario_found(3, text);
    expect(&sim->machines[0], "SET greeting stale", "OK");
    network_isolate(sim, 2, 3 * SECOND);
    expect(&sim->machines[0], "SET greeting fresh", "OK");
    for (size_t i = 0; i < 2; i++) machine_crash(&sim->machines[i], CRASH_POWER, SECOND);
    sim_run_for(sim, 10 * SECOND);
    return sim;
}

TEST(the_shard_waits_when_only_a_stale_copy_is_left) {
    struct sim *sim = lose_every_copy_in_sync("");
    for (EACH_MEMBER(machine, sim)) expect(machine, "GET greeting", "(closed)");
}

TEST(the_shard_starts_empty_instead_if_it_is_set_to) {
    struct sim *sim = lose_every_copy_in_sync("on-total-loss empty");
    for (EACH_MEMBER(machine, sim)) expect(machine, "GET greeting", "nil");
}

static bool the_third_has_loaded(struct sim *sim) {
    return machine_holds_a_copy(&sim->machines[2]);
}

TEST(the_shard_waits_for_a_silent_member_though_it_had_no_copy_when_it_was_last_heard) {
    struct sim *sim = scenario_found(3, "repl-backlog-size 64kb");
    struct machine *primary = &sim->machines[0];
    fill(primary, 3000, "");
    for (size_t i = 1; i < 3; i++) {
        network_slow(sim, primary->index, i, 0, (int64_t)(i * MIB / 2), FOREVER);
        machine_crash(&sim->machines[i], CRASH_PROCESS, MILLISECOND);
    }
    sim_run_for(sim, 2 * TIMEOUT);
    network_separate(sim, 1, 2, FOREVER);
    run_until(sim, the_third_has_loaded);
    machine_crash(primary, CRASH_PROCESS, MILLISECOND);
    sim_run_for(sim, 10 * TIMEOUT);
    assert_null(sim_primary(sim));
}

static bool the_third_has_left(struct sim *sim) {
    return !sim_counts_on(sim, &sim->machines[2]);
}

static bool the_third_has_accepted_its_return(struct sim *sim) {
    const struct cluster *cluster = sim->machines[2].cluster;
    return shard_has_replica(&cluster->consensus.saved_vote.value.shards[0], cluster->endpoint.self);
}

TEST(a_replica_takes_over_though_its_primary_died_before_announcing_that_it_had_joined) {
    struct sim *sim = scenario_found(3, "");
    expect(&sim->machines[0], "SET greeting hello", "OK");
    network_isolate(sim, 2, 3 * SECOND);
    run_until(sim, the_third_has_left);
    run_until(sim, the_third_has_accepted_its_return);
    for (size_t i = 0; i < 2; i++) machine_crash(&sim->machines[i], CRASH_POWER, SECOND);
    run_until(sim, a_successor_serves);
    expect(&sim->machines[2], "GET greeting", "hello");
}

/* From the loss of this machine until a write is acknowledged. */
static int64_t pause_after_losing(size_t victim, enum crash how) {
    struct sim *sim = scenario_found(3, "");
    sim_run_for(sim, TIMEOUT);
    int64_t lost_at = sim_now(sim);
    machine_crash(&sim->machines[victim], how, FOREVER);
    if (victim == 0) run_until(sim, a_successor_serves);
    expect(sim_primary(sim), "INCR counter", "1");
    return sim_now(sim) - lost_at;
}

TEST(losing_a_replica_pauses_writes_no_longer_than_losing_the_primary) {
    /* Each pause runs from the last heartbeat, and two nodes do not beat in step. */
    const int64_t heartbeat = TIMEOUT / 10;
    for (enum crash how = CRASH_PROCESS; how <= CRASH_POWER; how++) {
        int64_t without_replica = pause_after_losing(2, how);
        assert_in_range(without_replica, 0, pause_after_losing(0, how) + heartbeat);
        assert_in_range(without_replica, 0, TIMEOUT + 10 * MILLISECOND);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENARIO(a_replica_takes_over_and_the_old_primary_rejoins_under_it),
        SCENARIO(a_primary_that_restarts_at_once_wipes_nobody_with_or_without_its_directory),
        SCENARIO(a_replica_is_not_promoted_before_its_first_sync_ends),
        SCENARIO(a_partitioned_primary_stops_before_its_successor_starts_and_loses_nothing_acknowledged),
        SCENARIO(a_primary_that_thaws_after_a_failover_serves_nothing_stale),
        SCENARIO(a_counter_never_goes_back_through_a_switchover_and_no_full_sync_follows),
        SCENARIO(a_slow_command_causes_no_failover_but_a_stuck_keyspace_loop_does),
        SCENARIO(failover_takes_one_timeout_though_the_dead_name_is_unknown_or_never_answers),
        SCENARIO(a_failover_waits_for_only_one_save_on_slow_disks),
        SCENARIO(a_replica_that_alone_is_cut_off_from_the_primary_does_not_replace_it),
        SCENARIO(a_node_that_returns_at_a_new_address_rejoins),
        SCENARIO(nobody_follows_a_stranger_when_two_clusters_swap_addresses),
        SCENARIO(the_shard_waits_when_only_a_stale_copy_is_left),
        SCENARIO(the_shard_starts_empty_instead_if_it_is_set_to),
        SCENARIO(the_shard_waits_for_a_silent_member_though_it_had_no_copy_when_it_was_last_heard),
        SCENARIO(a_replica_takes_over_though_its_primary_died_before_announcing_that_it_had_joined),
        SCENARIO(losing_a_replica_pauses_writes_no_longer_than_losing_the_primary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
