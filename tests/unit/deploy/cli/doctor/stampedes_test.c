#include "deploy/cli/doctor/stampedes.h"

#include "tests/unit/support.h"

static uint64_t deadlines[SPANS];
static struct stampede stampedes[STAMPEDES_MAX];

/* Evenly over the seconds from `first` to `last`. */
static void add(uint64_t keys, uint64_t first, uint64_t last) {
    for (uint64_t i = 0; i < keys; i++) deadlines[span_at(first + (last - first + 1) * i / keys)]++;
}

TEST(a_burst_stands_out_until_it_has_jitter) {
    for (uint64_t ttl = 120; ttl < 10000000; ttl += ttl / 2) {
        memset(deadlines, 0, sizeof deadlines);
        add(20000, 0, 2 * ttl); /* A steady flow, with its cliff. */
        add(5000, ttl - ttl / 10, ttl);
        assert_int_equal(stampedes_find(deadlines, stampedes), 0);
        add(5000, ttl + ttl / 2, ttl + ttl / 2);
        assert_int_equal(stampedes_find(deadlines, stampedes), 1);
        assert_int_equal(stampedes[0].first_span, span_at(ttl + ttl / 2));
        assert_int_equal(stampedes[0].last_span, stampedes[0].first_span);
    }
}

TEST(the_largest_comes_first_and_small_or_distant_ones_not_at_all) {
    memset(deadlines, 0, sizeof deadlines);
    add(999, 100, 100);
    add(2000, 200, 201);
    add(3000, 9000, 9000);
    add(9000, INT32_MAX, INT32_MAX);
    assert_int_equal(stampedes_find(deadlines, stampedes), 2);
    assert_true(stampedes[0].keys == 3000 && stampedes[1].keys == 2000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_stands_out_until_it_has_jitter),
        cmocka_unit_test(the_largest_comes_first_and_small_or_distant_ones_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
