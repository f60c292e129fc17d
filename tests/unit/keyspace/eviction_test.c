#include "keyspace/reclaim.h"
#include "tests/unit/keyspace/store.h"

enum {
    KEYS = 3000,
    ROOM = 600,
    LATER = 2 * STORE_START_MS,
    PLENTY = 1 << 24 /* As a budget. */
};

static struct store store;
static struct keyspace *const keyspace = &store.keyspace;
static struct memory_limit limit;

static void choose(enum eviction_policy policy) {
    limit = (struct memory_limit){1, policy, .samples = 5};
    usage_configure(&keyspace->usage, (struct usage_settings){10, 1, eviction_is_adaptive(policy),
                                                              eviction_is_volatile(policy)});
}

static struct random begin(enum eviction_policy policy) {
    struct random random = seeded_random();
    store_open(&store, &random, true);
    choose(policy);
    return random;
}

static void fill(uint16_t database, size_t first, size_t count, int64_t deadline) {
    for (size_t i = first; i < first + count; i++) store_set(&store, database, i, deadline);
}

static size_t count_stored(size_t first, size_t count) {
    size_t stored = 0;
    for (size_t i = first; i < first + count; i++) stored += store_stored(&store, 0, i) != NULL;
    return stored;
}

TEST(each_policy_gives_up_only_once_all_that_it_may_evict_is_gone) {
    for (enum eviction_policy policy = EVICT_ALLKEYS_ADAPTIVE; policy <= EVICT_VOLATILE_TTL; policy++) {
        begin(policy);
        fill(0, 0, 1000, LATER - 1);
        fill(0, 0, 1000, 0); /* Their bounds stay behind. */
        fill(0, 1000, 500, LATER);
        fill(2, 0, 20, INT64_MAX);
        store_set(&store, 0, 1007, LATER - 2);
        limit.spared = "1007";
        assert_int_equal(reclaim_room(keyspace, limit, PLENTY), ROOM_NONE);
        assert_int_equal(count_stored(0, 1000), eviction_is_volatile(policy) ? 1000 : 0);
        assert_non_null(store_stored(&store, 0, 1007));
        assert_int_equal(keyspace_count(keyspace), count_stored(0, 1000) + 1);
        store_close(&store);
    }
}

TEST(a_lone_key_with_a_deadline_is_found_without_visiting_the_rest) {
    begin(EVICT_NOTHING);
    fill(0, 0, 10 * (size_t)KEYS, 0);
    for (enum eviction_policy policy = EVICT_VOLATILE_ADAPTIVE; policy <= EVICT_VOLATILE_TTL; policy++) {
        choose(policy);
        for (size_t i = 0; i < KEYS; i++) {
            store_set(&store, 0, i, LATER);
            limit.bytes = keyspace->heap.used - 1;
            assert_int_equal(reclaim_room(keyspace, limit, 400), ROOM_ENOUGH);
            assert_null(store_stored(&store, 0, i));
        }
    }
    store_close(&store);
}

TEST(volatile_ttl_evicts_in_the_exact_order_of_deadlines_and_the_rest_still_expire) {
    struct random random = begin(EVICT_VOLATILE_TTL);
    static int64_t deadlines[KEYS];
    for (size_t i = 0; i < 3 * (size_t)KEYS; i++) {
        size_t number = i % KEYS;
        deadlines[number] = LATER + (int64_t)random_below(&random, 2000);
        store_set(&store, number % 3 ? 0 : 1, number, deadlines[number]);
    }
    store.records.length = 0;
    limit.bytes = keyspace->heap.used * 2 / 3;
    assert_int_equal(reclaim_room(keyspace, limit, PLENTY), ROOM_ENOUGH);
    int64_t latest = 0;
    struct change change;
    for (struct slice records = buffer_slice(&store.records); change_decode(&records, &change);) {
        assert_true(deadlines[key_number(change.key.name)] >= latest);
        latest = deadlines[key_number(change.key.name)];
    }
    keyspace->now.ms = latest;
    assert_true(reclaim_dead(keyspace, PLENTY));
    assert_int_equal(keyspace->counters.expired, 0);
    keyspace->now.ms = LATER + 2000;
    assert_true(reclaim_dead(keyspace, PLENTY));
    assert_int_equal(keyspace_count(keyspace), 0);
    store_close(&store);
}

TEST(a_volatile_policy_gives_up_if_every_key_with_a_deadline_is_in_transit) {
    begin(EVICT_NOTHING);
    struct keyspace_options options = keyspace->options;
    options.has_slots = true;
    keyspace_destroy(keyspace);
    keyspace_init(keyspace, &options);
    keyspace->may_delete = true;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        slot_map_set_state(keyspace->slots, (uint16_t)slot, slot % 2 ? SLOT_OWNED : SLOT_IN_TRANSIT);
    for (enum eviction_policy policy = EVICT_VOLATILE_ADAPTIVE; policy <= EVICT_VOLATILE_TTL; policy++) {
        choose(policy);
        fill(0, 0, 200, LATER);
        size_t hidden = keyspace->slots->hidden_keys;
        assert_int_equal(reclaim_room(keyspace, limit, PLENTY), ROOM_NONE);
        assert_int_equal(keyspace_count(keyspace), hidden);
    }
    store_close(&store);
}

TEST(what_was_seen_under_one_policy_guides_the_next) {
    static const enum eviction_policy policies[] = {EVICT_ALLKEYS_LRU, EVICT_VOLATILE_LFU,
                                                    EVICT_ALLKEYS_ADAPTIVE};
    for (size_t i = 0; i < 2 * COUNT_OF(policies); i++) {
        begin(policies[i / 2]);
        fill(0, 0, KEYS, LATER);
        keyspace->now.ms += 1000;
        for (size_t number = 0; number < KEYS / 3; number++) store_get(&store, 0, number);
        choose(policies[(i / 2 + 1 + i % 2) % COUNT_OF(policies)]);
        limit.bytes = keyspace->heap.used * 9 / 10;
        assert_int_equal(reclaim_room(keyspace, limit, PLENTY), ROOM_ENOUGH);
        assert_in_range(count_stored(0, KEYS / 3), KEYS / 3 - 10, KEYS / 3);
        store_close(&store);
    }
}

enum {
    REQUESTS = 60 * ROOM
};

static size_t loop(size_t request) {
    return request % (ROOM * 3 / 2);
}

static size_t favourites_between_scans(size_t request) {
    return request / ROOM % 3 == 0 ? request % (ROOM / 2) : ROOM + request;
}

static size_t changing_favourites(size_t request) {
    return request / (REQUESTS / 4) * ROOM + request % (ROOM * 3 / 4);
}

static size_t percent_missed(enum eviction_policy policy, size_t (*key_of)(size_t), int64_t ms_per_request) {
    begin(policy);
    size_t misses = 0;
    for (size_t request = 0; request < REQUESTS; request++) {
        keyspace->now.ms += ms_per_request;
        if (store_get(&store, 0, key_of(request))) continue;
        misses++;
        store_set(&store, 0, key_of(request), INT32_MAX);
        for (size_t effort = 0; keyspace_count(keyspace) > ROOM;) eviction_step(keyspace, limit, &effort);
        store.records.length = 0;
    }
    store_close(&store);
    return 100 * misses / REQUESTS;
}

/* At best 34%, 67% and 5% miss. The policy that each load defeats shows that the load is hard. */
TEST(the_adaptive_policies_withstand_loops_scans_and_change_at_any_request_rate) {
    assert_in_range(percent_missed(EVICT_ALLKEYS_LRU, loop, 0), 80, 100);
    assert_in_range(percent_missed(EVICT_ALLKEYS_LRU, favourites_between_scans, 0), 80, 100);
    assert_in_range(percent_missed(EVICT_ALLKEYS_LFU, changing_favourites, 0), 25, 100);
    for (int64_t ms = 0; ms <= 100; ms += 100) {
        enum eviction_policy policy = ms ? EVICT_VOLATILE_ADAPTIVE : EVICT_ALLKEYS_ADAPTIVE;
        assert_in_range(percent_missed(policy, loop, ms), 34, 55);
        assert_in_range(percent_missed(policy, favourites_between_scans, ms), 67, 72);
        assert_in_range(percent_missed(policy, changing_favourites, ms), 5, 15);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_policy_gives_up_only_once_all_that_it_may_evict_is_gone),
        cmocka_unit_test(a_lone_key_with_a_deadline_is_found_without_visiting_the_rest),
        cmocka_unit_test(volatile_ttl_evicts_in_the_exact_order_of_deadlines_and_the_rest_still_expire),
        cmocka_unit_test(a_volatile_policy_gives_up_if_every_key_with_a_deadline_is_in_transit),
        cmocka_unit_test(what_was_seen_under_one_policy_guides_the_next),
        cmocka_unit_test(the_adaptive_policies_withstand_loops_scans_and_change_at_any_request_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
