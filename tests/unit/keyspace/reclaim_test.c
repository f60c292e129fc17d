#include "keyspace/reclaim.h"

#include "tests/unit/keyspace/store.h"

enum {
    KEYS = 12000,
    PLENTY = 1 << 30 /* As a budget. */
};

static struct store store;
static struct keyspace *const keyspace = &store.keyspace;

static struct random begin(void) {
    struct random random = seeded_random();
    store_open(&store, &random, true);
    return random;
}

static void fill(uint16_t database, size_t first, size_t count, int64_t deadline) {
    for (size_t i = first; i < first + count; i++) store_set(&store, database, i, deadline);
}

static size_t count_stored(uint16_t database, size_t first, size_t count) {
    size_t stored = 0;
    for (size_t i = first; i < first + count; i++) stored += store_stored(&store, database, i) != NULL;
    return stored;
}

static struct memory_limit percent_of_used(size_t percent, enum eviction_policy policy) {
    return (struct memory_limit){keyspace->heap.used * percent / 100, policy, .samples = 5};
}

/* Sweeps, and checks the records against the deadlines by key number, where 0 is for an absent key. */
static void expect_exact_sweep(int64_t deadlines[KEYS], size_t budget) {
    store.records.length = 0;
    while (!reclaim_dead(keyspace, budget)) continue;
    struct change change;
    for (struct slice records = buffer_slice(&store.records); change_decode(&records, &change);) {
        assert_true(change.kind == CHANGE_DEL && change.cause == CAUSE_EXPIRED);
        assert_in_range(deadlines[key_number(change.key.name)], 1, keyspace->now.ms - 1);
        deadlines[key_number(change.key.name)] = 0;
    }
    int64_t earliest = INT64_MAX;
    for (size_t i = 0; i < KEYS; i++)
        if (deadlines[i]) earliest = MIN(earliest, deadlines[i]);
    assert_in_range(reclaim_earliest_deadline(keyspace).ms, keyspace->now.ms, earliest);
}

TEST(each_sweep_deletes_exactly_the_dead_keys_while_the_tables_grow_and_shrink) {
    struct random random = begin();
    static int64_t deadlines[KEYS];
    for (int round = 0; round < 400; round++) {
        size_t writes = round % 200 < 60 ? 500 : round % 200 < 120 ? 5 : 0;
        while (writes-- > 0) {
            size_t number = random_below(&random, KEYS);
            deadlines[number] = keyspace->now.ms + (int64_t)random_below(&random, 1000);
            store_set(&store, number % 4 ? 0 : 2, number, deadlines[number]);
        }
        keyspace->now.ms += 1 + (int64_t)random_below(&random, 30);
        expect_exact_sweep(deadlines, 1 + random_below(&random, 200));
    }
    keyspace->now.ms += 1000;
    expect_exact_sweep(deadlines, PLENTY);
    assert_int_equal(keyspace_count(keyspace), 0);
    store_close(&store);
}

TEST(a_deadline_is_kept_in_sight_when_other_segments_split) {
    begin();
    /* The key stays alone in the upper half of the hashes, so that its own segment is left as it is. */
    size_t lonely = 0;
    while (store_key(&store, 0, lonely).hash <= INT64_MAX) lonely++;
    store_set(&store, 0, lonely, STORE_START_MS + 1);
    for (size_t i = 0; i < KEYS; i++)
        if (store_key(&store, 0, i).hash <= INT64_MAX) store_set(&store, 0, i, STORE_START_MS + 2);

    keyspace->now.ms += 2;
    assert_true(reclaim_dead(keyspace, PLENTY));
    assert_null(store_stored(&store, 0, lonely));
    assert_int_equal(keyspace->counters.expired, 1);
    store_close(&store);
}

TEST(a_sweep_stops_near_its_budget_and_takes_the_earliest_first) {
    begin();
    fill(0, 0, KEYS, STORE_START_MS + 5);
    store_set(&store, 0, 77, STORE_START_MS);
    keyspace->now.ms += 10;
    assert_false(reclaim_dead(keyspace, 1));
    assert_null(store_stored(&store, 0, 77));

    size_t before = keyspace_count(keyspace);
    assert_false(reclaim_dead(keyspace, 500));
    assert_in_range(before - keyspace_count(keyspace), 400, 500 + GROUP_SLOTS);
    store_close(&store);
}

TEST(a_sweep_finds_one_dead_key_without_visiting_the_living) {
    begin();
    fill(0, 0, KEYS, STORE_START_MS + 100);
    store_set(&store, 0, KEYS, STORE_START_MS);
    keyspace->now.ms++;
    assert_true(reclaim_dead(keyspace, 2 * BUCKET_SLOTS));
    assert_int_equal(keyspace_count(keyspace), KEYS);
    assert_int_equal(reclaim_earliest_deadline(keyspace).ms, STORE_START_MS + 100);
    store_close(&store);
}

TEST(a_deadline_too_far_for_a_bound_does_not_wrap_into_the_past) {
    begin();
    store_set(&store, 0, 1, INT64_MAX);
    store_set(&store, 0, 2, (int64_t)BOUND_NEVER + 2);
    assert_int_equal(reclaim_earliest_deadline(keyspace).ms, BOUND_NEVER - 1);
    store_close(&store);
}

TEST(flushed_keys_make_room_first_then_dead_ones_and_only_then_the_living) {
    begin();
    fill(0, 0, KEYS, 0);
    fill(0, KEYS, KEYS, STORE_START_MS);
    fill(1, 0, KEYS, 0);
    keyspace_flush(keyspace, 1);
    keyspace->now.ms++;

    assert_int_equal(reclaim_room(keyspace, percent_of_used(80, EVICT_ALLKEYS_LRU), PLENTY), ROOM_ENOUGH);
    assert_int_equal(keyspace_count(keyspace), 2 * KEYS);
    assert_int_equal(reclaim_room(keyspace, percent_of_used(60, EVICT_ALLKEYS_LRU), PLENTY), ROOM_ENOUGH);
    assert_in_range(keyspace->counters.expired, 1, KEYS - 1);
    assert_int_equal(count_stored(0, 0, KEYS), KEYS);
    assert_int_equal(reclaim_room(keyspace, percent_of_used(50, EVICT_ALLKEYS_LRU), PLENTY), ROOM_ENOUGH);
    assert_int_equal(keyspace->counters.expired, KEYS);
    assert_int_equal(keyspace->counters.evicted, KEYS - count_stored(0, 0, KEYS));
    store_close(&store);
}

TEST(without_eviction_there_is_no_room_only_once_every_dead_key_is_gone) {
    begin();
    fill(0, 0, 1000, 0);
    fill(2, 0, 1000, STORE_START_MS);
    keyspace->now.ms++;
    assert_int_equal(reclaim_room(keyspace, (struct memory_limit){0}, PLENTY), ROOM_ENOUGH);
    assert_int_equal(reclaim_room(keyspace, (struct memory_limit){1, EVICT_NOTHING}, 10), ROOM_SOON);
    assert_int_equal(reclaim_room(keyspace, (struct memory_limit){1, EVICT_NOTHING}, PLENTY), ROOM_NONE);
    assert_int_equal(keyspace_count(keyspace), 1000);
    assert_int_equal(count_stored(0, 0, 1000), 1000);
    store_close(&store);
}

TEST(eviction_keeps_to_its_budget_and_gives_up_when_no_key_is_left) {
    begin();
    fill(1, 0, 2000, 0);
    struct memory_limit impossible = {1, EVICT_ALLKEYS_LRU, .samples = 5};
    assert_int_equal(reclaim_room(keyspace, impossible, 200), ROOM_SOON);
    assert_in_range(keyspace->counters.evicted, 1, 30);
    assert_int_equal(reclaim_room(keyspace, impossible, PLENTY), ROOM_NONE);
    assert_int_equal(keyspace_count(keyspace), 0);
    store_close(&store);
}

/* Of the keys in database 0 and `busy` more, only the latter are read. Then a fifth of the memory must go. */
static void expect_busy_keys_stay(uint16_t database, size_t busy) {
    begin();
    fill(database, KEYS, busy, 0);
    fill(0, 0, KEYS, 0);
    keyspace->now.ms += 1000;
    for (size_t i = 0; i < busy; i++) store_get(&store, database, KEYS + i);

    struct memory_limit limit = percent_of_used(80, EVICT_ALLKEYS_LRU);
    assert_int_equal(reclaim_room(keyspace, limit, PLENTY), ROOM_ENOUGH);
    assert_in_range(keyspace->heap.used, limit.bytes - 2 * sizeof(struct segment), limit.bytes);
    assert_in_range(count_stored(database, KEYS, busy), busy * 98 / 100, busy);
    store_close(&store);
}

TEST(eviction_prefers_idle_keys) {
    expect_busy_keys_stay(0, KEYS / 2);
}

TEST(eviction_prefers_idle_keys_to_a_whole_database_of_busy_ones) {
    expect_busy_keys_stay(1, KEYS / 2);
    expect_busy_keys_stay(2, 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sweep_deletes_exactly_the_dead_keys_while_the_tables_grow_and_shrink),
        cmocka_unit_test(a_deadline_is_kept_in_sight_when_other_segments_split),
        cmocka_unit_test(a_sweep_stops_near_its_budget_and_takes_the_earliest_first),
        cmocka_unit_test(a_sweep_finds_one_dead_key_without_visiting_the_living),
        cmocka_unit_test(a_deadline_too_far_for_a_bound_does_not_wrap_into_the_past),
        cmocka_unit_test(flushed_keys_make_room_first_then_dead_ones_and_only_then_the_living),
        cmocka_unit_test(without_eviction_there_is_no_room_only_once_every_dead_key_is_gone),
        cmocka_unit_test(eviction_keeps_to_its_budget_and_gives_up_when_no_key_is_left),
        cmocka_unit_test(eviction_prefers_idle_keys),
        cmocka_unit_test(eviction_prefers_idle_keys_to_a_whole_database_of_busy_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
