#include "replication/clock.h"

#include "tests/unit/support.h"

#define EPOCH_MS ((int64_t)1800000000000)
#define HOUR_MS ((int64_t)3600000)

enum {
    DRIFT_PPM_MAX = 499
};

/* A machine's clocks, as functions of the true time. */
struct machine {
    int64_t booted_us, drift_ppm, wall_error_ms;
    struct shard_clock clock;
};

static int64_t true_us;

static int64_t random_within(struct random *random, int64_t reach) {
    return (int64_t)random_below(random, (uint64_t)(2 * reach + 1)) - reach;
}

static struct mono_time steady(const struct machine *machine) {
    return (struct mono_time){machine->booted_us + true_us + true_us * machine->drift_ppm / 1000000};
}

static int64_t wall_ms(const struct machine *machine) {
    return EPOCH_MS + true_us / MILLISECOND + machine->wall_error_ms;
}

static void start(struct machine *machine) {
    shard_clock_start(&machine->clock, steady(machine), wall_ms(machine));
}

static int64_t read_ms(struct machine *machine) {
    return shard_clock_read(&machine->clock, steady(machine), wall_ms(machine)).ms;
}

static void ask_the_time(struct machine *replica, const struct machine *primary, int64_t out, int64_t back,
                         bool is_first) {
    struct mono_time asked_at = steady(replica);
    true_us += out;
    int64_t shard_us = shard_clock_microseconds(&primary->clock, steady(primary));
    true_us += back;
    (is_first ? shard_clock_follow : shard_clock_tighten)(&replica->clock, asked_at, shard_us);
}

TEST(a_step_of_the_wall_clock_moves_no_deadline) {
    struct random random = seeded_random();
    struct machine primary = {SECOND};
    true_us = 0;
    start(&primary);
    for (size_t step = 0; step < 10000; step++) {
        true_us += (int64_t)random_below(&random, SECOND);
        if (one_in(&random, 3)) primary.wall_error_ms = random_within(&random, step % 2 ? HOUR_MS : 1000);
        int64_t shard_ms = read_ms(&primary);
        assert_int_equal(shard_ms, EPOCH_MS + true_us / MILLISECOND);
        assert_in_range(llabs(shard_ms + primary.clock.wall_offset_ms - wall_ms(&primary)), 0, 250);
    }
}

/* EXPIREAT subtracts the offset and EXPIRETIME adds it, so they agree as long as it stays put. */
TEST(absolute_times_are_exact_while_the_wall_clock_only_jitters) {
    struct random random = seeded_random();
    struct machine primary = {SECOND};
    true_us = 0;
    start(&primary);
    static const int64_t errors[] = {0, HOUR_MS, -HOUR_MS, 0};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        primary.wall_error_ms = errors[i];
        for (size_t step = 0; step < 1000; step++) {
            read_ms(&primary);
            assert_int_equal(primary.clock.wall_offset_ms, errors[i]);
            true_us += (int64_t)random_below(&random, SECOND);
            primary.wall_error_ms = errors[i] + random_within(&random, 200);
        }
    }
}

TEST(the_sweep_timer_fires_at_the_first_moment_past_a_deadline) {
    struct shard_clock clock;
    shard_clock_start(&clock, (struct mono_time){12345}, EPOCH_MS);
    struct mono_time passes = shard_clock_passes(&clock, (struct shard_time){EPOCH_MS + 50});
    assert_int_equal(shard_clock_read(&clock, mono_add(passes, -1), EPOCH_MS).ms, EPOCH_MS + 50);
    assert_int_equal(shard_clock_read(&clock, passes, EPOCH_MS).ms, EPOCH_MS + 51);
}

static void follow_for_a_while(struct random *random, struct machine *replica, struct machine *primary) {
    int64_t longest_leg = 1 + (int64_t)random_below(random, 20 * MILLISECOND), latest = 0;
    for (size_t step = 0; step < 100; step++) {
        ask_the_time(replica, primary, (int64_t)random_below(random, (uint64_t)longest_leg),
                     (int64_t)random_below(random, (uint64_t)longest_leg), step == 0);
        int64_t lead = read_ms(replica) - read_ms(primary);
        if (step == 0) assert_in_range(lead, 0, longest_leg / MILLISECOND + 2);
        assert_in_range(shard_clock_microseconds(&replica->clock, steady(replica)) -
                            shard_clock_microseconds(&primary->clock, steady(primary)),
                        0, longest_leg + longest_leg / 100 + 3);

        true_us += (int64_t)random_below(random, one_in(random, 10) ? 100 * SECOND : SECOND / 10);
        assert_true(read_ms(replica) >= read_ms(primary));
        assert_true(read_ms(replica) >= latest);
        latest = read_ms(replica);
    }
}

TEST(a_replica_is_never_late_and_no_failover_turns_the_clock_back) {
    struct random random = seeded_random();
    struct machine primary = {SECOND};
    true_us = 0;
    start(&primary);
    for (size_t failover = 0; failover < 200; failover++) {
        struct machine replica = {SECOND + (int64_t)random_below(&random, 1000 * SECOND),
                                  random_within(&random, DRIFT_PPM_MAX), random_within(&random, HOUR_MS)};
        start(&replica);
        read_ms(&replica); /* Its own wall clock, however far ahead, must count for nothing. */
        follow_for_a_while(&random, &replica, &primary);

        int64_t shown = read_ms(&replica);
        shard_clock_take_over(&replica.clock, steady(&replica));
        assert_int_equal(read_ms(&replica), shown);
        primary = replica;
        struct mono_time began = steady(&primary);
        true_us += 100 * SECOND;
        assert_in_range(read_ms(&primary) - shown - mono_since(steady(&primary), began) / MILLISECOND, 0, 1);
    }
}

TEST(a_tighter_bound_revives_nothing) {
    struct machine primary = {SECOND}, replica = {SECOND};
    true_us = 0;
    start(&primary);
    ask_the_time(&replica, &primary, SECOND, 0, true);
    int64_t shown = read_ms(&replica);
    assert_true(shown >= read_ms(&primary) + 1000);
    ask_the_time(&replica, &primary, 0, 0, false);
    assert_int_equal(read_ms(&replica), shown);
    shard_clock_take_over(&replica.clock, steady(&replica));
    true_us += MILLISECOND;
    assert_int_equal(read_ms(&replica), shown + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_of_the_wall_clock_moves_no_deadline),
        cmocka_unit_test(absolute_times_are_exact_while_the_wall_clock_only_jitters),
        cmocka_unit_test(the_sweep_timer_fires_at_the_first_moment_past_a_deadline),
        cmocka_unit_test(a_replica_is_never_late_and_no_failover_turns_the_clock_back),
        cmocka_unit_test(a_tighter_bound_revives_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
