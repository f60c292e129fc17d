#include "node/stats/spikes.h"

#include "tests/unit/support.h"

TEST(it_keeps_the_worst_of_each_of_the_latest_seconds) {
    struct spikes spikes = {0};
    for (int64_t second = 0; second < 500; second++)
        for (int64_t i = 0; i < 3; i++)
            spikes_add(&spikes, (struct spike){second, i == 1 ? 1000 - second : 1});
    assert_int_equal(spikes_count(&spikes), SPIKES_KEPT);
    for (size_t i = 0; i < SPIKES_KEPT; i++) {
        assert_int_equal(spikes_at(&spikes, i).unix_time, 500 - SPIKES_KEPT + i);
        assert_int_equal(spikes_at(&spikes, i).milliseconds, 500 + SPIKES_KEPT - i);
    }
    assert_int_equal(spikes.worst, 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_keeps_the_worst_of_each_of_the_latest_seconds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
