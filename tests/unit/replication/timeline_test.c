#include "replication/timeline.h"

#include "tests/unit/support.h"

enum {
    WRITES = 100000,
    WRITE_BYTES = 10
};

static struct mono_time written_at[WRITES];

/* Makes all the writes, and checks random ones among the latest `needed` against the times noted here. */
static void check_ages(size_t needed, int64_t tolerance) {
    struct random random = seeded_random();
    struct memory memory = {0};
    struct timeline timeline = {.marks.memory = &memory};
    struct mono_time now = {SECOND};
    for (size_t write = 0; write < WRITES; write++) {
        size_t oldest = write - MIN(write, needed);
        now.us += (int64_t)random_below(&random, 3 * MILLISECOND);
        written_at[write] = now;
        timeline_mark(&timeline, (write + 1) * WRITE_BYTES, now, oldest * WRITE_BYTES);

        size_t asked = oldest + random_below(&random, write - oldest + 1);
        int64_t age = timeline_age(&timeline, asked * WRITE_BYTES + random_below(&random, WRITE_BYTES), now);
        assert_in_range(age - mono_since(now, written_at[asked]), 0, tolerance);
        assert_int_equal(timeline_age(&timeline, (write + 1) * WRITE_BYTES, mono_add(now, SECOND)), 0);
    }
    assert_true(memory.used <= 512 * KIB);
    buffer_release(&timeline.marks);
}

TEST(an_age_is_true_to_a_millisecond) {
    check_ages(5000, MILLISECOND);
}

TEST(a_long_lag_takes_bounded_memory_and_errs_on_the_old_side) {
    check_ages(WRITES, 10 * SECOND);
}

TEST(an_idle_spell_does_not_age_the_write_after_it) {
    struct timeline timeline = {.marks.memory = &(struct memory){0}};
    assert_int_equal(timeline_age(&timeline, 0, (struct mono_time){SECOND}), 0);
    timeline_mark(&timeline, 10, (struct mono_time){SECOND}, 0);
    timeline_mark(&timeline, 10, (struct mono_time){30 * SECOND}, 0);
    timeline_mark(&timeline, 20, (struct mono_time){60 * SECOND}, 0);
    assert_int_equal(timeline_age(&timeline, 9, (struct mono_time){61 * SECOND}), 60 * SECOND);
    assert_int_equal(timeline_age(&timeline, 10, (struct mono_time){61 * SECOND}), SECOND);
    assert_int_equal(timeline_age(&timeline, 10, (struct mono_time){59 * SECOND}), 0);
    buffer_release(&timeline.marks);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_age_is_true_to_a_millisecond),
        cmocka_unit_test(a_long_lag_takes_bounded_memory_and_errs_on_the_old_side),
        cmocka_unit_test(an_idle_spell_does_not_age_the_write_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
