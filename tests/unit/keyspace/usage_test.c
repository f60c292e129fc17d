#include "tests/unit/keyspace/store.h"

enum {
    MINUTE_MS = 60000
};

static struct store store;
static struct keyspace *const keyspace = &store.keyspace;

static struct random begin(struct usage_settings settings) {
    struct random random = seeded_random();
    store_open(&store, &random, true);
    usage_configure(&keyspace->usage, settings);
    return random;
}

static unsigned frequency(size_t number) {
    return usage_frequency(keyspace, store_stored(&store, 0, number));
}

static void read_often(size_t number, size_t times) {
    while (times-- > 0) store_get(&store, 0, number);
}

TEST(a_write_is_one_use_on_the_primary_and_on_a_replica) {
    struct random random = begin((struct usage_settings){0});
    static struct store replica;
    usage_configure(&store_open(&replica, &random, false)->usage, (struct usage_settings){0});
    for (unsigned uses = 0; uses < 300; uses++) {
        store_set(&store, 0, 1, uses % 2 ? 0 : INT32_MAX);
        store_replicate(&store, &replica);
        assert_int_equal(frequency(1), MIN(USAGE_COUNT_NEW + uses, USAGE_COUNT_MAX));
        assert_int_equal(usage_frequency(&replica.keyspace, store_stored(&replica, 0, 1)), frequency(1));
    }
    store_close(&replica);
    store_close(&store);
}

TEST(the_count_grows_as_in_the_table_of_the_redis_manual) {
    begin((struct usage_settings){.log_factor = 10});
    store_set(&store, 0, 1, 0);
    read_often(1, 1000);
    assert_in_range(frequency(1), 12, 28);
    read_often(1, 99000);
    assert_in_range(frequency(1), 120, 175);
    store_close(&store);
}

TEST(the_count_decays_and_a_use_does_not_bring_it_back) {
    begin((struct usage_settings){.decay_minutes = 2});
    store_set(&store, 0, 1, 0);
    read_often(1, 15);
    keyspace->now.ms += (int64_t)6 * MINUTE_MS;
    assert_int_equal(frequency(1), 17);
    read_often(1, 1);
    assert_int_equal(frequency(1), 18);
    keyspace->now.ms += (int64_t)100 * MINUTE_MS;
    assert_int_equal(frequency(1), 0);
    store_close(&store);
}

TEST(under_an_adaptive_policy_a_burst_counts_once_and_a_quiet_day_erases_nothing) {
    begin((struct usage_settings){10, 1, .is_adaptive = true});
    store_set(&store, 0, 1, 0);
    for (unsigned day = 1; day < FORECAST_CLASSES; day++) {
        keyspace->now.ms += (int64_t)1440 * MINUTE_MS;
        read_often(1, 10);
        assert_int_equal(usage_class(store_stored(&store, 0, 1)), day);
    }
    store_close(&store);
}

/* Long enough for the stamps to wrap twice, and for the marks to be thinned many times. */
TEST(ages_and_idle_times_match_a_model_through_bursts_pauses_and_swaps) {
    enum {
        KEYS = 1500,
        TICKS = 300000
    };
    struct random random = begin((struct usage_settings){0});
    static struct usage_mark used[KEYS];
    uint16_t database = 0;
    for (size_t step = 0, keys = 0; step < TICKS; step++) {
        keyspace->now.ms += (int64_t)random_below(&random, step / 20000 % 2 ? 5000 : 4);
        usage_advance(keyspace);
        if (step % (TICKS / KEYS) == 0) {
            store_set(&store, database, keys, 0);
            used[keys++] = (struct usage_mark){keyspace->usage.tick, keyspace->now.ms / 1000};
        }
        if (step % 9973 != 0) continue;
        keyspace_swap(keyspace, 0, 1);
        database ^= 1;
        for (size_t i = 0; i < keys; i++) {
            const struct entry *entry = store_stored(&store, database, i);
            uint64_t age = keyspace->usage.tick - used[i].tick;
            int64_t idle = keyspace->now.ms / 1000 - used[i].second;
            assert_in_range(usage_age(&keyspace->usage, entry), age, age + age / 128);
            assert_in_range(usage_idle_seconds(keyspace, entry), idle, idle + idle / 16);
        }
    }
    store_close(&store);
}

TEST(a_clock_that_steps_back_leaves_idle_times_sane) {
    begin((struct usage_settings){0});
    store_set(&store, 0, 1, 0);
    keyspace->now.ms -= 500000;
    store_set(&store, 0, 2, 0);
    keyspace->now.ms += 7000;
    for (size_t i = 1; i <= 2; i++)
        assert_int_equal(usage_idle_seconds(keyspace, store_stored(&store, 0, i)), 7);
    store_close(&store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_is_one_use_on_the_primary_and_on_a_replica),
        cmocka_unit_test(the_count_grows_as_in_the_table_of_the_redis_manual),
        cmocka_unit_test(the_count_decays_and_a_use_does_not_bring_it_back),
        cmocka_unit_test(under_an_adaptive_policy_a_burst_counts_once_and_a_quiet_day_erases_nothing),
        cmocka_unit_test(ages_and_idle_times_match_a_model_through_bursts_pauses_and_swaps),
        cmocka_unit_test(a_clock_that_steps_back_leaves_idle_times_sane),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
