#include "deploy/cli/balance.h"

#include "tests/unit/support.h"

TEST(shards_come_and_go_and_each_time_the_fewest_slots_move) {
    struct random random = seeded_random();
    uint8_t owners[SLOT_COUNT] = {0}, before[SLOT_COUNT];
    bool sharing[SHARDS_MAX] = {true};
    int sharers = 1;
    for (size_t step = 0; step < 40; step++) {
        size_t shard = random_below(&random, 9);
        if (sharing[shard] && sharers == 1) continue;
        sharing[shard] = !sharing[shard];
        sharers += sharing[shard] ? 1 : -1;
        memcpy(before, owners, sizeof owners);

        int moved = 0, counts[SHARDS_MAX] = {0}, old_counts[SHARDS_MAX] = {0};
        for (struct transfer transfer; balance_next(owners, sharing, &transfer);) {
            for (unsigned slot = transfer.slots.first; slot <= transfer.slots.last; slot++, moved++)
                assert_true(before[slot] == transfer.source && owners[slot] == transfer.target);
        }
        for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
            counts[owners[slot]]++;
            old_counts[before[slot]]++;
        }
        assert_int_equal(moved, sharing[shard] ? counts[shard] : old_counts[shard]);
        for (size_t i = 0; i < SHARDS_MAX; i++)
            assert_in_range(counts[i], sharing[i] ? SLOT_COUNT / sharers : 0,
                            sharing[i] ? (SLOT_COUNT + sharers - 1) / sharers : 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_come_and_go_and_each_time_the_fewest_slots_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
