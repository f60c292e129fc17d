#include "replication/throttle.h"

#include "tests/unit/support.h"

#define THRESHOLD (16 * MIB)

static const struct debt_marks marks = {THRESHOLD, 64 * KIB};

/* Writers and one replica, with their rates in bytes a millisecond. */
struct race {
    uint64_t write_rate, apply_rate;
    struct throttle throttle;
    struct mono_time now;
    uint64_t end, acked, peak_debt, slowed_ms;
};

/* Returns false if the replica was given up on. */
static bool run(struct race *race, int64_t duration) {
    for (struct mono_time until = mono_add(race->now, duration); mono_before(race->now, until);) {
        uint64_t applied = MIN(race->apply_rate, race->end - race->acked);
        race->acked += applied;
        race->throttle.progress += applied;
        if (!throttle_update(&race->throttle, race->end - race->acked, marks, race->end, race->now))
            return false;
        /* A writer that is admitted at the limit goes past it. */
        uint64_t room = race->throttle.write_limit + 1 - MIN(race->end, race->throttle.write_limit + 1);
        race->slowed_ms += room < race->write_rate;
        race->end += MIN(room, race->write_rate);
        race->peak_debt = MAX(race->peak_debt, race->end - race->acked);
        race->now.us += MILLISECOND;
    }
    return true;
}

TEST(a_replica_that_keeps_up_slows_nobody) {
    struct race race = {MIB, MIB};
    assert_true(run(&race, 60 * SECOND));
    assert_int_equal(race.slowed_ms, 0);
}

TEST(a_slower_replica_sets_the_pace_and_its_debt_stays_bounded) {
    struct random random = seeded_random();
    for (size_t trial = 0; trial < 20; trial++) {
        uint64_t apply_rate = 4 * KIB + random_below(&random, MIB);
        struct race race = {2 * apply_rate + random_below(&random, MIB), apply_rate};
        assert_true(run(&race, 100 * SECOND));
        assert_in_range(race.peak_debt, 0, THRESHOLD + 1);
        assert_in_range(race.end, 99000 * apply_rate, 100000 * apply_rate + THRESHOLD + 1);
    }
}

TEST(a_replica_that_is_far_behind_gains_three_bytes_in_four) {
    struct race race = {MIB, 100 * KIB, .end = 10 * THRESHOLD};
    assert_true(run(&race, SECOND));
    assert_in_range(race.end - 10 * THRESHOLD, race.acked / 4 - 100 * KIB, race.acked / 4 + 1);
    assert_true(run(&race, 2 * SECOND));
    assert_in_range(race.end - race.acked, 0, THRESHOLD + 1);
}

TEST(writers_stay_slowed_until_the_replica_has_all_but_caught_up) {
    struct race race = {MIB, 10 * KIB, .end = 2 * THRESHOLD};
    uint64_t debt;
    do {
        debt = race.end - race.acked;
        assert_true(run(&race, MILLISECOND));
    } while (race.throttle.pressing);
    assert_in_range(debt, 0, marks.low + race.apply_rate);
}

TEST(a_stuck_replica_leaves_writers_the_floor_and_is_given_up_on) {
    struct race race = {MIB, 0, .end = THRESHOLD + 1};
    assert_true(run(&race, THROTTLE_PATIENCE));
    uint64_t floor = THROTTLE_FLOOR * (THROTTLE_PATIENCE / SECOND);
    assert_in_range(race.end - THRESHOLD, floor - floor / 100, floor);
    assert_false(run(&race, MILLISECOND));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replica_that_keeps_up_slows_nobody),
        cmocka_unit_test(a_slower_replica_sets_the_pace_and_its_debt_stays_bounded),
        cmocka_unit_test(a_replica_that_is_far_behind_gains_three_bytes_in_four),
        cmocka_unit_test(writers_stay_slowed_until_the_replica_has_all_but_caught_up),
        cmocka_unit_test(a_stuck_replica_leaves_writers_the_floor_and_is_given_up_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
