#include "cluster/sharding.h"
#include "tests/sim/scale.h"
#include "tests/sim/scenarios/scenario.h"

/* The even machines are shard 0, which has the slot of the tag {2} at first. The odd ones are shard 1. */
#define TWO_SHARDS "cluster-enabled yes\nshards 2\n"
#define MOVE "MAYFLY MOVE-SLOTS 5649 5649 1"
#define MOVED_TO_TARGET "-MOVED 5649 m1:6379"

enum {
    SLOT = 5649,
    HUGE_ELEMENTS = 40000,
    ELEMENTS_AT_ONCE = 500,
};

static uint16_t owner(const struct sim *sim) {
    return sharding_owner(&sim->invariants.latest, SLOT);
}

static void move_and_settle(struct sim *sim) {
    expect(sim_primary_of(sim, 0), MOVE, "OK");
    run_until(sim, sim_is_settled);
    assert_int_equal(owner(sim), 1);
}

static void expect_no_keys_in(struct sim *sim, uint16_t shard) {
    run_until(sim, sim_is_settled);
    for (EACH_MEMBER(machine, sim))
        if (machine_shard(machine) == shard) assert_int_equal(census_take(machine).keys, 0);
}

static bool the_target_has_a_part(struct sim *sim) {
    return keyspace_count(&sim->machines[3].node->copy.keyspace) > 0;
}

/* Leaves the move of a set of five megabytes under way, over a link that needs seconds for it. */
static struct sim *begin_long_move(void) {
    struct sim *sim = scenario_found(6, TWO_SHARDS);
    struct buffer command = {.memory = &(struct memory){0}};
    for (int element = 0; element < HUGE_ELEMENTS; command.length = 0) {
        buffer_printf(&command, "SADD {2}huge");
        for (int i = 0; i < ELEMENTS_AT_ONCE; i++) buffer_printf(&command, " e%0120d", element++);
        tell(&sim->machines[0], command.data);
    }
    buffer_release(&command);
    assert_int_equal(ask_number(&sim->machines[0], "SCARD {2}huge"), HUGE_ELEMENTS);
    network_slow(sim, 0, 1, 0, 2 * MIB, FOREVER);
    expect(&sim->machines[0], MOVE, "OK");
    run_until(sim, the_target_has_a_part);
    return sim;
}

static void break_the_link(struct sim *sim) {
    network_sever(end_of(sim->machines[1].node->migration.intake->link.socket)->connection);
}

static void kill_the_source(struct sim *sim) {
    machine_crash(&sim->machines[0], CRASH_PROCESS, TIMEOUT);
}

static void kill_the_target(struct sim *sim) {
    machine_crash(&sim->machines[1], CRASH_PROCESS, TIMEOUT);
}

static void flush_the_target(struct sim *sim) {
    expect(&sim->machines[1], "FLUSHALL", "OK");
}

TEST(an_interrupted_move_of_a_huge_collection_leaves_no_copy_and_a_retry_works) {
    static const struct {
        void (*interrupt)(struct sim *sim);
        uint64_t failovers;
    } cases[] = {{break_the_link, 0}, {flush_the_target, 0}, {kill_the_source, 1}, {kill_the_target, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sim *sim = begin_long_move();
        cases[i].interrupt(sim);
        expect_no_keys_in(sim, 1);
        assert_int_equal(owner(sim), 0);

        network_heal(sim);
        move_and_settle(sim);
        assert_int_equal(ask_number(sim_primary_of(sim, 1), "SCARD {2}huge"), HUGE_ELEMENTS);
        expect_no_keys_in(sim, 0);
        assert_int_equal(sim->invariants.failovers, cases[i].failovers);
    }
}

TEST(keys_that_are_flushed_in_the_midst_of_their_move_stay_gone) {
    struct sim *sim = begin_long_move();
    expect(&sim->machines[0], "FLUSHALL", "OK");
    expect_no_keys_in(sim, 1);
    move_and_settle(sim);
    expect(&sim->machines[1], "EXISTS {2}huge", "0");
}

TEST(strays_that_are_still_there_when_their_slot_returns_do_not_come_back) {
    struct sim *sim = scenario_found(6, TWO_SHARDS);
    expect(&sim->machines[0], "SET {2}greeting hello", "OK");
    expect(&sim->machines[0], "CLIENT PAUSE 5000 WRITE", "OK"); /* It may delete nothing meanwhile. */
    move_and_settle(sim);
    expect(&sim->machines[1], "DEL {2}greeting", "1");
    assert_int_equal(census_take(&sim->machines[0]).strays, 1);
    expect(&sim->machines[1], "MAYFLY MOVE-SLOTS 5649 5649 0", "OK");
    run_until(sim, sim_is_settled);
    expect(&sim->machines[0], "GET {2}greeting", "nil");
}

static bool the_target_is_sealed(struct sim *sim) {
    return migration_is_switching(sim->machines[1].node);
}

TEST(a_flush_during_the_switch_waits_and_applies_to_the_slots_that_the_shard_then_has) {
    static const char *const flushes[] = {"FLUSHALL", "MULTI;FLUSHDB;EXEC",
                                          "EVAL return(redis.call('flushall')) 0"};
    for (size_t i = 0; i < 2 * COUNT_OF(flushes); i++) {
        struct sim *sim = scenario_found(6, TWO_SHARDS);
        expect(&sim->machines[0], "SET {2}greeting hello", "OK");
        for (EACH_MEMBER(machine, sim)) machine->drive.latency = 20 * MILLISECOND;
        expect(&sim->machines[0], MOVE, "OK");
        run_until(sim, the_target_is_sealed);
        expect(&sim->machines[i % 2], flushes[i / 2], "OK");
        assert_int_equal(owner(sim), 1);
        expect(&sim->machines[1], "GET {2}greeting", i % 2 == 0 ? "hello" : "nil");
    }
}

TEST(a_move_pauses_writers_briefly_and_they_see_only_moved) {
    struct sim *sim = scenario_found(6, TWO_SHARDS);
    tell(&sim->machines[0], "SET {2}counter 0");
    expect(&sim->machines[0], MOVE, "OK");
    int64_t count = 0;
    for (const char *reply = ""; strcmp(reply, MOVED_TO_TARGET) != 0; count++) {
        assert_int_not_equal(reply[0], '-');
        int64_t sent_at = sim_now(sim);
        reply = ask(&sim->machines[0], "INCR {2}counter");
        assert_in_range(sim_now(sim) - sent_at, 0, 10 * MILLISECOND);
    }
    assert_int_equal(ask_number(&sim->machines[1], "INCR {2}counter"), count);
}

static struct sim *found_with_target_ahead_by(int64_t ms) {
    struct sim *sim = scenario_prepare((struct sim_options){.size = 6, .settings = TWO_SHARDS});
    sim->machines[1].wall_origin_ms += ms;
    for (EACH_MEMBER(machine, sim)) machine_start(machine);
    run_until(sim, sim_is_settled);
    return sim;
}

TEST(every_kind_of_time_is_converted_between_the_shards_clocks) {
    for (int64_t hours = -1; hours <= 1; hours += 2) {
        struct sim *sim = found_with_target_ahead_by(hours * 3600 * 1000);
        struct machine *source = &sim->machines[0], *target = &sim->machines[1];
        int64_t began_at = sim_now(sim);
        tell(source, "SET {2}lock x PX 30000;RPUSH {2}list x;PEXPIRE {2}list 30000");
        tell(source, "HSETEX {2}hash PX 30000 FIELDS 1 brief 0;XADD {2}stream 1 f v");
        tell(source, "XGROUP CREATE {2}stream g 0;XREADGROUP GROUP g c STREAMS {2}stream >");
        expect(source, MOVE, "OK");
        sim_run_for(sim, TIMEOUT / 2);
        tell(source, "HINCRBY {2}hash brief 1;HINCRBY {2}hash lasting 1");
        run_until(sim, sim_is_settled);

        run_to(sim, began_at + 10 * SECOND);
        assert_in_range(ask_number(target, "PTTL {2}lock"), 19980, 20010);
        assert_in_range(ask_number(target, "PTTL {2}list"), 19980, 20010);
        assert_in_range(ask_number(target, "HPTTL {2}hash FIELDS 1 brief"), 19980, 20010);
        expect(target, "HPTTL {2}hash FIELDS 1 lasting", "-1");
        expect(target, "XCLAIM {2}stream g d 10100 1 JUSTID", "");
        expect(target, "XCLAIM {2}stream g d 9900 1 JUSTID", "1-0");
        const char *idle = strstr(ask(target, "XINFO CONSUMERS {2}stream g"), "idle ");
        assert_in_range(strtol(idle + strlen("idle "), NULL, 10), 9900, 10100);
    }
}

TEST(a_slow_link_does_not_hide_that_the_targets_clock_is_behind) {
    struct sim *sim = found_with_target_ahead_by(-100);
    expect(&sim->machines[0], "SET {2}lock x PX 10000", "OK");
    int64_t set_at = sim_now(sim);
    network_slow(sim, 0, 1, 150 * MILLISECOND, 0, FOREVER);
    move_and_settle(sim);
    run_to(sim, set_at + 9950 * MILLISECOND);
    expect(&sim->machines[1], "GET {2}lock", "x");
    run_to(sim, set_at + 10010 * MILLISECOND);
    expect(&sim->machines[1], "GET {2}lock", "nil");
}

TEST(a_replica_that_is_promoted_during_a_move_takes_none_of_its_keys_for_strays) {
    struct sim *sim = scenario_found(6, TWO_SHARDS "expiry-stream gone 10");
    tell(&sim->machines[0],
         "HSET {2}hash lasting x;HSETEX {2}hash PX 500 FIELDS 1 brief x;SET {2}lock x PX 500");
    expect(&sim->machines[0], MOVE, "OK");
    sim_run_for(sim, 100 * MILLISECOND);
    kill_the_source(sim);
    run_until(sim, sim_is_settled);
    expect(sim_primary_of(sim, 0), "HKEYS {2}hash", "lasting");
    expect(sim_primary_of(sim, 0), "XLEN gone", "1");
}

TEST(a_target_without_room_gives_the_move_up_at_once) {
    struct sim *sim = scenario_found(6, TWO_SHARDS);
    expect(&sim->machines[1], "SETRANGE {1}big 2000000 x", "2000001");
    expect(&sim->machines[1], "CONFIG SET maxmemory 1mb", "OK");
    expect(&sim->machines[0], MOVE, "OK");
    assert_true(sim_run_until(sim, sim_is_settled, TIMEOUT));
    assert_int_equal(owner(sim), 0);
}

TEST(a_cluster_of_one_shard_grows_and_shrinks_again) {
    struct sim *sim = scenario_found(4, "cluster-enabled yes");
    struct machine *first = &sim->machines[0];
    expect(first, "SET {2}greeting hello", "OK");
    expect(first, "MAYFLY ADD-SHARD m1 6379 m3 6379", "OK");
    move_and_settle(sim);
    expect(first, "GET {2}greeting", MOVED_TO_TARGET);
    expect(first, "MAYFLY REMOVE-SHARD 1", "-ERR that shard has slots, or is being given some");
    expect(&sim->machines[1], "MAYFLY MOVE-SLOTS 5649 5649 0", "OK");
    run_until(sim, sim_is_settled);
    expect(first, "MAYFLY REMOVE-SHARD 1", "OK");
    expect(first, "GET {2}greeting", "hello");
    assert_int_equal(sim->invariants.latest.member_count, 2);
}

TEST(no_shard_is_made_of_anothers_last_copies) {
    struct sim *sim = scenario_found(6, TWO_SHARDS);
    expect(&sim->machines[0], "SET {2}greeting hello", "OK");
    kill_the_source(sim);
    sim_run_for(sim, 10 * MILLISECOND);
    expect(&sim->machines[1], "MAYFLY ADD-SHARD m2 6379 m4 6379",
           "-ERR a member may leave its shard only while that shard's primary answers this node");
    run_until(sim, sim_is_settled);
    expect(sim_primary_of(sim, 0), "GET {2}greeting", "hello");
}

TEST(a_shard_is_not_added_if_another_change_comes_first_and_the_reply_says_so) {
    struct sim *sim = scenario_found(5, "cluster-enabled yes");
    struct machine *recruit = &sim->machines[1];
    loop_freeze(&recruit->control, TIMEOUT / 4);
    tell(recruit, "MAYFLY ADD-SHARD m1 6379 m3 6379");
    machine_terminate(&sim->machines[4], 0, FOREVER);
    assert_string_equal(await_reply(recruit), "-ERR " ORDER_OVERTAKEN);
    assert_int_equal(sim->invariants.latest.shard_count, 1);
    expect(&sim->machines[0], "MAYFLY ADD-SHARD m1 6379 m3 6379", "OK");
}

TEST(no_shard_is_removed_whose_votes_are_needed) {
    struct sim *sim = scenario_found(4, "cluster-enabled yes");
    expect(&sim->machines[0], "MAYFLY ADD-SHARD m1 6379 m3 6379", "OK");
    machine_crash(&sim->machines[2], CRASH_PROCESS, FOREVER);
    sim_run_for(sim, 2 * TIMEOUT);
    expect(&sim->machines[0], "MAYFLY REMOVE-SHARD 1",
           "-ERR a majority of the voters that would be left does not answer");
}

TEST(the_shards_of_a_lost_host_recover_together) {
    const size_t shards = 20;
    struct sim *sim =
        scenario_prepare((struct sim_options){.size = 3 * shards, .settings = "cluster-enabled yes"});
    scale_found(sim);
    struct scale_figures figures = scale_measure(sim);
    assert_in_range(figures.host_loss, TIMEOUT / 2, TIMEOUT + TIMEOUT / 5);
    assert_in_range(figures.host_loss_versions, 1, shards * 3 / 4);
    /* It asks its two fellows and the five voters, and only the fellows ask it. */
    assert_in_range(figures.other.messages, 1, 2 * (7 + 2) * 11);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENARIO(an_interrupted_move_of_a_huge_collection_leaves_no_copy_and_a_retry_works),
        SCENARIO(keys_that_are_flushed_in_the_midst_of_their_move_stay_gone),
        SCENARIO(strays_that_are_still_there_when_their_slot_returns_do_not_come_back),
        SCENARIO(a_flush_during_the_switch_waits_and_applies_to_the_slots_that_the_shard_then_has),
        SCENARIO(a_move_pauses_writers_briefly_and_they_see_only_moved),
        SCENARIO(every_kind_of_time_is_converted_between_the_shards_clocks),
        SCENARIO(a_slow_link_does_not_hide_that_the_targets_clock_is_behind),
        SCENARIO(a_replica_that_is_promoted_during_a_move_takes_none_of_its_keys_for_strays),
        SCENARIO(a_target_without_room_gives_the_move_up_at_once),
        SCENARIO(a_cluster_of_one_shard_grows_and_shrinks_again),
        SCENARIO(no_shard_is_made_of_anothers_last_copies),
        SCENARIO(a_shard_is_not_added_if_another_change_comes_first_and_the_reply_says_so),
        SCENARIO(no_shard_is_removed_whose_votes_are_needed),
        SCENARIO(the_shards_of_a_lost_host_recover_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
