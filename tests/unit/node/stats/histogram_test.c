#include "node/stats/histogram.h"

#include "tests/unit/support.h"

enum {
    SAMPLES = 2000,
    TICK_NS = 16, /* Rounded up. */
};

static int compare(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

TEST(it_agrees_with_a_sorted_list) {
    struct random random = seeded_random();
    struct histogram histogram = {0};
    uint64_t durations[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        uint64_t power = UINT64_C(1000) << random_below(&random, 26);
        durations[i] = one_in(&random, 2) ? random_below(&random, power) : power + random_below(&random, 2);
        histogram_add(&histogram, histogram_sample(durations[i]), 3);
    }
    qsort(durations, SAMPLES, sizeof durations[0], compare);
    for (unsigned thousandths = 1; thousandths <= 1000; thousandths++) {
        uint64_t exact = durations[SAMPLES / 1000 * thousandths - 1];
        assert_in_range(histogram_quantile(&histogram, thousandths), exact, exact + exact / 8 + TICK_NS);
    }
    size_t within = 0;
    for (uint64_t microseconds = 1; within < SAMPLES; microseconds *= 2) {
        while (within < SAMPLES && durations[within] <= microseconds * 1000) within++;
        assert_int_equal(histogram_count_within(&histogram, microseconds), 3 * within);
    }
}

TEST(the_last_bucket_takes_what_is_too_long) {
    struct histogram histogram = {0};
    assert_int_equal(histogram_quantile(&histogram, 500), 0);
    histogram_add(&histogram, histogram_sample(UINT64_C(86400) * 1000 * 1000 * 1000), 1);
    assert_int_equal(histogram_count_within(&histogram, UINT64_C(1) << 26), 0);
    assert_int_equal(histogram_count_within(&histogram, UINT64_C(1) << 27), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_a_sorted_list),
        cmocka_unit_test(the_last_bucket_takes_what_is_too_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
