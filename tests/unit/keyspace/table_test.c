#include "keyspace/table.h"

#include "tests/unit/support.h"

enum {
    KEYS = 20000
};

/* A key is the four bytes of its number. The model is an array of entries by that number. */
static struct {
    struct random random;
    struct heap heap;
    struct table table;
    size_t count;
    struct key_model {
        struct entry *entry;
        uint64_t hash;
        unsigned visits;
        bool stayed; /* Present since the scan began. */
    } keys[KEYS];
} world;

static struct slice name_of(const uint32_t *number) {
    return (struct slice){(const char *)number, sizeof *number};
}

static void begin(void) {
    memset(&world, 0, sizeof world);
    world.random = seeded_random();
    struct siphash_key secret = {random_next(&world.random), random_next(&world.random)};
    heap_init(&world.heap, &heap_source_libc);
    table_init(&world.table, &world.heap, secret);
    for (uint32_t i = 0; i < KEYS; i++) world.keys[i].hash = siphash(secret, name_of(&i));
}

static void finish(void) {
    for (uint64_t cursor = 0; (cursor = table_dismantle(&world.table, cursor)) != 0;) continue;
    assert_int_equal(world.heap.used, 0);
    heap_destroy(&world.heap);
}

/* Looks the key up, and then inserts or removes it if that is needed. */
static void make_present(uint32_t number, bool present) {
    struct key_model *key = &world.keys[number];
    struct place place;
    assert_ptr_equal(table_find(&world.table, name_of(&number), key->hash, &place), key->entry);
    if (present && !key->entry) {
        key->entry = entry_set_string(&world.heap, NULL, name_of(&number), SLICE(""), NO_DEADLINE);
        place = table_insert(&world.table, key->hash, key->entry);
        assert_ptr_equal(bucket_entry(place.bucket, place.slot), key->entry);
        world.count++;
    } else if (!present && key->entry) {
        table_remove(&world.table, key->hash, &place);
        entry_free(&world.heap, key->entry);
        key->entry = NULL;
        key->stayed = false;
        world.count--;
    }
    assert_int_equal(world.table.count, world.count);
}

static void make_all_present(bool present) {
    for (uint32_t i = 0; i < KEYS; i++) make_present(i, present);
}

/* Fills or drains a random range of hashes, so that segments come to differ in depth. */
static void reshape(void) {
    uint64_t start = random_next(&world.random), width = UINT64_MAX >> random_below(&world.random, 3);
    uint64_t percent = one_in(&world.random, 2) ? 95 : 3;
    for (uint32_t i = 0; i < KEYS; i++)
        if (world.keys[i].hash - start <= width) make_present(i, random_below(&world.random, 100) < percent);
}

static struct key_model *model_of(const struct entry *entry) {
    uint32_t number;
    memcpy(&number, entry_key(entry).data, sizeof number);
    assert_ptr_equal(world.keys[number].entry, entry);
    return &world.keys[number];
}

static void count_visit(void *context, struct entry *entry) {
    (void)context;
    model_of(entry)->visits++;
}

/* Scans from `start` to the end, with a reshaping before one in `calm` of the steps, or none for 0. */
static void expect_exact_scan(uint64_t start, size_t buckets, uint64_t calm) {
    for (size_t i = 0; i < KEYS; i++) {
        world.keys[i].visits = 0;
        world.keys[i].stayed = world.keys[i].entry;
    }
    uint64_t cursor = start;
    do {
        if (calm > 0 && one_in(&world.random, calm)) reshape();
        uint64_t next = table_scan(&world.table, cursor, buckets, count_visit, NULL);
        assert_true(next == 0 || next > cursor);
        cursor = next;
    } while (cursor != 0);
    for (const struct key_model *key = world.keys; key < world.keys + KEYS; key++)
        assert_in_range(key->visits, key->hash >= start && key->stayed, key->hash >= start);
}

TEST(a_table_grows_and_shrinks_back_to_its_first_size) {
    begin();
    size_t used_when_empty = world.heap.used;
    make_all_present(true);
    assert_in_range(world.table.depth, 5, 6);
    make_all_present(false);
    assert_int_equal(world.heap.used, used_when_empty);
    finish();
}

TEST(a_table_that_was_given_room_holds_its_keys_and_shrinks_back) {
    begin();
    size_t used_when_empty = world.heap.used;
    table_reserve(&world.table, KEYS);
    assert_in_range(world.table.depth, 5, 6);
    make_all_present(true);
    make_all_present(false);
    assert_int_equal(world.heap.used, used_when_empty);
    finish();
}

static size_t bytes_after_expecting(uint64_t count) {
    begin();
    table_expect(&world.table, count);
    make_all_present(true);
    size_t bytes = world.heap.used;
    reshape();
    expect_exact_scan(0, SEGMENT_BUCKETS, 0);
    finish();
    return bytes;
}

TEST(a_true_forecast_costs_no_room_and_a_false_one_a_bounded_amount) {
    size_t usual = bytes_after_expecting(0);
    assert_int_equal(bytes_after_expecting(KEYS), usual);
    assert_in_range(bytes_after_expecting(UINT64_MAX), 2 * usual, 32 * usual);
}

TEST(removals_leave_no_trace_that_would_lengthen_searches) {
    begin();
    for (uint32_t i = 0; i < 800; i++) make_present(i, true);
    assert_int_equal(world.table.depth, 0);
    make_all_present(false);
    for (size_t i = 0; i < SEGMENT_BUCKETS; i++)
        assert_int_equal(route_segment(world.table.directory[0])->buckets[i].overflow, 0);
    finish();
}

TEST(every_key_is_found_through_uneven_splits_and_merges) {
    begin();
    for (int round = 0; round < 40; round++) {
        reshape();
        for (uint32_t i = 0; i < KEYS; i++) make_present(i, world.keys[i].entry);
    }
    finish();
}

TEST(a_scan_from_any_cursor_visits_the_keys_after_it_once) {
    begin();
    const size_t steps[] = {1, 7, SEGMENT_BUCKETS, SIZE_MAX};
    for (size_t round = 0; round < 16; round++) {
        reshape();
        uint64_t at_a_key = world.keys[random_below(&world.random, KEYS)].hash;
        expect_exact_scan(0, steps[round % COUNT_OF(steps)], 0);
        expect_exact_scan(at_a_key + round / 8, steps[round % COUNT_OF(steps)], 0);
    }
    expect_exact_scan(UINT64_MAX, 1, 0);
    finish();
}

TEST(a_scan_visits_each_key_that_stays_once_while_the_table_resizes) {
    begin();
    for (int round = 0; round < 12; round++) {
        make_all_present(true);
        expect_exact_scan(round % 2 ? random_next(&world.random) : 0, 1 + random_below(&world.random, 20),
                          30);
    }
    finish();
}

TEST(sampling_can_reach_every_key) {
    begin();
    struct entry *sample[1 + BUCKET_SLOTS];
    assert_int_equal(table_sample(&world.table, &world.random, sample, 1), 0);
    for (uint32_t i = 0; i < 2000; i++) make_present(i, true);
    for (int round = 0; round < 20000; round++)
        for (size_t count = table_sample(&world.table, &world.random, sample, 1); count-- > 0;)
            count_visit(NULL, sample[count]);
    for (size_t i = 0; i < 2000; i++) assert_int_not_equal(world.keys[i].visits, 0);
    finish();
}

static int by_hash(const void *left, const void *right) {
    uint64_t a = world.keys[*(const uint32_t *)left].hash, b = world.keys[*(const uint32_t *)right].hash;
    return (a > b) - (a < b);
}

TEST(keys_that_come_in_hash_order_do_not_pile_up) {
    begin();
    static uint32_t numbers[KEYS];
    for (uint32_t i = 0; i < KEYS; i++) numbers[i] = i;
    qsort(numbers, KEYS, sizeof *numbers, by_hash);
    size_t crowded = 0;
    for (size_t i = 0; i < KEYS; i++) {
        crowded += table_home(&world.table, world.keys[numbers[i]].hash).bucket->overflow > 40;
        make_present(numbers[i], true);
    }
    assert_in_range(crowded, 0, KEYS / 10);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_grows_and_shrinks_back_to_its_first_size),
        cmocka_unit_test(a_table_that_was_given_room_holds_its_keys_and_shrinks_back),
        cmocka_unit_test(a_true_forecast_costs_no_room_and_a_false_one_a_bounded_amount),
        cmocka_unit_test(removals_leave_no_trace_that_would_lengthen_searches),
        cmocka_unit_test(every_key_is_found_through_uneven_splits_and_merges),
        cmocka_unit_test(a_scan_from_any_cursor_visits_the_keys_after_it_once),
        cmocka_unit_test(a_scan_visits_each_key_that_stays_once_while_the_table_resizes),
        cmocka_unit_test(keys_that_come_in_hash_order_do_not_pile_up),
        cmocka_unit_test(sampling_can_reach_every_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
