#include "tests/sim/trial.h"
#include "tests/unit/support.h"

enum {
    SEEDS = 12
};

TEST(a_seed_gives_the_same_trace_whatever_ran_before_it) {
    uint64_t digests[SEEDS];
    for (size_t i = 0; i < SEEDS; i++) digests[i] = trial_run(i + 1, false).trace_digest;
    for (size_t i = SEEDS; i-- > 0;) {
        assert_int_equal(trial_run(i + 1, false).trace_digest, digests[i]);
        assert_int_not_equal(digests[i], digests[(i + 1) % SEEDS]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_gives_the_same_trace_whatever_ran_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
