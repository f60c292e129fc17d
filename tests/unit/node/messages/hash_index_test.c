#include "node/messages/hash_index.h"

#include "tests/unit/support.h"

enum {
    ITEMS = 3000
};

static bool holds(const struct hash_index *index, const struct hash_link *wanted, size_t *longest) {
    size_t length = 0;
    bool found = false;
    for (const struct hash_link *link = hash_index_chain(index, wanted->hash); link; link = link->next) {
        found |= link == wanted;
        length++;
    }
    *longest = MAX(*longest, length);
    return found;
}

TEST(it_finds_exactly_what_it_holds_on_short_chains) {
    struct random random = seeded_random();
    struct memory memory = {0};
    struct hash_index index = {.chains.memory = &memory};
    static struct hash_link links[ITEMS];
    static bool is_in[ITEMS];
    size_t longest = 0;
    for (size_t step = 0; step < (size_t)10 * ITEMS; step++) {
        size_t i = random_below(&random, ITEMS), other = random_below(&random, ITEMS);
        if (is_in[i]) {
            hash_index_remove(&index, &links[i]);
        } else {
            bool collides = is_in[other] && one_in(&random, 10);
            hash_index_add(&index, &links[i], collides ? links[other].hash : random_next(&random));
        }
        is_in[i] = !is_in[i];
        assert_int_equal(holds(&index, &links[i], &longest), is_in[i]);
        assert_int_equal(holds(&index, &links[other], &longest), is_in[other]);
    }
    assert_in_range(longest, 1, 30);
    for (size_t i = 0; i < ITEMS; i++)
        if (is_in[i]) hash_index_remove(&index, &links[i]);
    assert_int_equal(memory.used, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_finds_exactly_what_it_holds_on_short_chains)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
