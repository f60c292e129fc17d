#include "keyspace/base/stow.h"

#include "tests/unit/support.h"

TEST(it_does_what_memcpy_does_at_any_alignment) {
    static char source[STOW_LENGTH_MIN + 256], target[sizeof source], expected[sizeof source];
    struct random random = seeded_random();
    for (int round = 0; round < 40; round++) {
        random_bytes(&random, source, sizeof source);
        struct slice from = {source + random_below(&random, 64),
                             STOW_LENGTH_MIN - 8 + random_below(&random, 128)};
        size_t at = random_below(&random, 128);
        memcpy(expected + at, from.data, from.length);
        stow(target + at, from);
        assert_memory_equal(target, expected, sizeof target);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_does_what_memcpy_does_at_any_alignment)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
