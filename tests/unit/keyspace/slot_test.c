#include "keyspace/slot.h"

#include "keyspace/reclaim.h"
#include "tests/unit/keyspace/store.h"

enum {
    KEYS = 4000,
    HALF = SLOT_COUNT / 2,
};

static struct store store;

static struct slot_map *open_with_slots(struct random *random) {
    struct keyspace_options options = store_open(&store, random, true)->options;
    keyspace_destroy(&store.keyspace);
    options.has_slots = true;
    keyspace_init(&store.keyspace, &options);
    store.keyspace.may_delete = true;
    store.keyspace.now.ms = STORE_START_MS;
    return store.keyspace.slots;
}

static void set_states(unsigned first, unsigned end, enum slot_state state) {
    for (unsigned slot = first; slot < end; slot++)
        slot_map_set_state(store.keyspace.slots, (uint16_t)slot, state);
}

static unsigned naive_crc(struct slice text) {
    unsigned crc = 0;
    for (size_t bit = 0; bit < 8 * text.length; bit++) {
        unsigned incoming = (unsigned char)text.data[bit / 8] >> (7 - bit % 8) & 1;
        crc = (crc << 1 & 0xffff) ^ ((crc >> 15 ^ incoming) ? 0x1021 : 0);
    }
    return crc;
}

TEST(a_slot_is_the_crc_of_the_name_or_of_its_tag) {
    struct random random = seeded_random();
    const struct slot_map *map = open_with_slots(&random);
    assert_int_equal(slot_of_name(map, SLICE("123456789")), 0x31c3);
    for (size_t trial = 0; trial < 2000; trial++) {
        char bytes[40];
        struct slice name = random_bytes(&random, bytes, random_below(&random, sizeof bytes));
        if (memchr(bytes, '{', name.length)) continue;
        assert_int_equal(slot_of_name(map, name), naive_crc(name) % SLOT_COUNT);
        if (name.length < 3) continue;
        memcpy(bytes + random_below(&random, name.length - 2), (char[]){'{', 't', '}'}, 3);
        assert_int_equal(slot_of_name(map, name), naive_crc(SLICE("t")) % SLOT_COUNT);
    }
    static const char *const hashed_parts[][2] = {
        {"a{b}c", "b"}, {"{}{b}", "{}{b}"}, {"a{{b}}", "{b"}, {"{a}{b}", "a"}, {"}a{", "}a{"}};
    for (size_t i = 0; i < COUNT_OF(hashed_parts); i++)
        assert_int_equal(slot_of_name(map, slice_of(hashed_parts[i][0])),
                         naive_crc(slice_of(hashed_parts[i][1])) % SLOT_COUNT);
    store_close(&store);
}

static void count_key(void *count, struct entry *entry) {
    (void)entry;
    ++*(size_t *)count;
}

static size_t count_shown(void) {
    size_t count = 0;
    for (uint64_t cursor = 0; (cursor = keyspace_scan(&store.keyspace, 0, cursor, 9, count_key, &count));)
        continue;
    return count;
}

/* Returns how many of them are in the lower half of the slots. */
static size_t fill(int64_t deadline) {
    size_t lower = 0;
    for (size_t i = 0; i < KEYS; i++) {
        store_set(&store, 0, i, deadline);
        lower += slot_of_name(store.keyspace.slots, slice_of(store.name)) < HALF;
    }
    return lower;
}

TEST(strays_are_hidden_and_then_deleted_but_the_local_key_stays) {
    struct random random = seeded_random();
    const struct slot_map *map = open_with_slots(&random);
    set_states(0, SLOT_COUNT, SLOT_OWNED);
    size_t lower = fill(0);
    assert_true(slot_of_name(map, SLICE("1")) >= HALF);
    keyspace_set_local_key(&store.keyspace, SLICE("1"));
    set_states(HALF, SLOT_COUNT, SLOT_FOREIGN);
    assert_int_equal(count_shown(), lower + 1);
    assert_int_equal(map->stray_keys, KEYS - lower - 1);
    while (!reclaim_strays(&store.keyspace, 100)) continue;
    assert_int_equal(keyspace_count(&store.keyspace), lower + 1);

    keyspace_set_local_key(&store.keyspace, SLICE(""));
    assert_int_equal(map->stray_keys, 1);
    store_close(&store);
}

TEST(keys_in_transit_neither_expire_nor_are_evicted_until_they_are_owned) {
    struct random random = seeded_random();
    open_with_slots(&random);
    set_states(0, HALF, SLOT_OWNED);
    set_states(HALF, SLOT_COUNT, SLOT_IN_TRANSIT);
    size_t lower = fill(STORE_START_MS);
    store.keyspace.now.ms++;
    assert_int_equal(reclaim_room(&store.keyspace, (struct memory_limit){1, EVICT_ALLKEYS_LRU}, SIZE_MAX),
                     ROOM_NONE);
    assert_int_equal(keyspace_count(&store.keyspace), KEYS - lower);

    set_states(HALF, SLOT_COUNT, SLOT_OWNED);
    while (!reclaim_strays(&store.keyspace, 100)) continue;
    assert_int_equal(keyspace_count(&store.keyspace), 0);
    assert_int_equal(store.keyspace.counters.expired, KEYS);
    store_close(&store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slot_is_the_crc_of_the_name_or_of_its_tag),
        cmocka_unit_test(strays_are_hidden_and_then_deleted_but_the_local_key_stays),
        cmocka_unit_test(keys_in_transit_neither_expire_nor_are_evicted_until_they_are_owned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
