#include "keyspace/ghosts.h"

#include "tests/unit/support.h"

enum {
    KEYS = 20000,
    RECENT = 1000
};

static size_t count_recalled(struct ghosts *ghosts, struct random hashes) {
    size_t recalled = 0;
    for (unsigned i = 0, number; i < RECENT; i++)
        recalled += ghosts_take(ghosts, random_next(&hashes), &number) && number == i % 8;
    return recalled;
}

TEST(ghosts_grow_gently_to_two_bytes_a_key_and_are_recalled_once) {
    struct random random = seeded_random(), recent;
    struct heap heap;
    heap_init(&heap, &heap_source_libc);
    struct ghosts ghosts = {&heap};
    ghosts_fit(&ghosts, KEYS);
    for (size_t round = 1; round <= 6; round++) {
        recent = random;
        for (unsigned i = 0; i < RECENT; i++) ghosts_add(&ghosts, random_next(&random), i % 8);
        assert_in_range(heap.used, 1, round * RECENT * 9);
        if (round < 3) continue;
        assert_in_range(count_recalled(&ghosts, recent), RECENT * 9 / 10, RECENT);
        assert_in_range(count_recalled(&ghosts, recent), 0, RECENT / 100);
    }
    assert_in_range(heap.used, 2 * KEYS - GHOSTS_PAGE_BYTES, 2 * KEYS + GHOSTS_PAGE_BYTES);
    ghosts_fit(&ghosts, KEYS / 10);
    assert_in_range(heap.used, 1, 3 * KEYS / 10);
    ghosts_release(&ghosts);
    assert_int_equal(heap.used, 0);
    heap_destroy(&heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ghosts_grow_gently_to_two_bytes_a_key_and_are_recalled_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
