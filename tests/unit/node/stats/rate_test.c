#include "node/stats/rate.h"

#include "tests/unit/support.h"

static struct mono_time at_ms(int64_t ms) {
    return (struct mono_time){ms * MILLISECOND};
}

TEST(a_steady_flow_reads_as_its_rate_and_fades_without_a_call) {
    struct rate rate = {0};
    for (int64_t ms = 0; ms <= 5030; ms++) rate_note(&rate, at_ms(ms), (uint64_t)ms * 7);
    assert_in_range((uint64_t)rate_per_second(&rate, at_ms(5030)), 6990, 7010);
    assert_in_range((uint64_t)rate_per_second(&rate, at_ms(5800)), 3400, 3600);
    assert_true(rate_per_second(&rate, at_ms(6600)) == 0);
}

TEST(a_burst_after_a_long_sleep_is_not_spread_over_the_sleep) {
    struct rate rate = {0};
    rate_note(&rate, at_ms(100), 1000000);
    rate_note(&rate, at_ms(3600000), 1001500);
    assert_int_equal((uint64_t)rate_per_second(&rate, at_ms(3600000)), 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_flow_reads_as_its_rate_and_fades_without_a_call),
        cmocka_unit_test(a_burst_after_a_long_sleep_is_not_spread_over_the_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
