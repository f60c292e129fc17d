#include "keyspace/types/tree.h"

#include "tests/unit/keyspace/draining.h"
#include "tests/unit/support.h"

#include <endian.h>

enum {
    PLACES = 12000 /* Enough for three levels. */
};

/* The model is an array of places. Both order and key rise with the place, and `ties` places share an order.
 */
static struct {
    struct random random;
    struct heap heap;
    struct tree tree;
    uint32_t ties;
    struct entry *entries[PLACES];
    uint32_t key;
} world;

static uint64_t order_of(uint32_t place) {
    return UINT64_MAX - (PLACES - 1) / world.ties + place / world.ties;
}

/* Each order starts again with the empty key. It lasts until the next call. */
static struct slice key_of(uint32_t place) {
    world.key = htobe32(place % world.ties);
    return (struct slice){(const char *)&world.key, world.key ? sizeof world.key : 0};
}

static void begin(uint32_t ties) {
    memset(&world, 0, sizeof world);
    world.random = seeded_random();
    world.ties = ties;
    heap_init(&world.heap, &heap_source_libc);
}

/* The heap asserts that nothing leaked. Returns how many steps it took. */
static size_t finish(void) {
    size_t steps = 1;
    while (!tree_free_some(&world.tree, &world.heap, true)) steps++;
    heap_destroy(&world.heap);
    return steps;
}

static uint32_t any_place(void) {
    return (uint32_t)random_below(&world.random, PLACES);
}

static void make_present(uint32_t place, bool present) {
    struct entry **entry = &world.entries[place];
    if (present && !*entry) {
        *entry = entry_create(&world.heap, key_of(place), VALUE_STRING);
        tree_insert(&world.tree, &world.heap, order_of(place), *entry);
    } else if (!present) {
        assert_ptr_equal(tree_remove(&world.tree, &world.heap, order_of(place), key_of(place)), *entry);
        if (*entry) entry_free(&world.heap, *entry);
        *entry = NULL;
    }
}

static void replace(uint32_t place) {
    struct entry *old = world.entries[place];
    if (!old) return;
    world.entries[place] = entry_create(&world.heap, key_of(place), VALUE_STRING);
    entry_free(&world.heap, old);
    tree_repoint(&world.tree, order_of(place), old, world.entries[place]);
}

static void check(void) {
    size_t rank = 0;
    struct tree_cursor cursor = tree_at(&world.tree, 0);
    for (uint32_t place = 0; place < PLACES; place++) {
        if (one_in(&world.random, 16)) {
            struct tree_cursor sought = tree_seek(&world.tree, order_of(place), key_of(place));
            assert_ptr_equal(sought.entry, cursor.entry);
            assert_int_equal(sought.rank, rank);
            assert_int_equal(tree_rank(&world.tree, order_of(place), key_of(place)), rank);
            assert_ptr_equal(tree_at(&world.tree, rank).entry, cursor.entry);
        }
        if (!world.entries[place]) continue;
        assert_ptr_equal(cursor.entry, world.entries[place]);
        assert_int_equal(cursor.order, order_of(place));
        tree_next(&cursor);
        rank++;
    }
    assert_null(cursor.entry);
    assert_int_equal(world.tree.count, rank);

    cursor = tree_at(&world.tree, rank - 1);
    for (uint32_t place = PLACES; place-- > 0;) {
        if (!world.entries[place]) continue;
        assert_ptr_equal(cursor.entry, world.entries[place]);
        tree_previous(&cursor);
    }
    assert_null(cursor.entry);
}

static size_t node_bytes(void) {
    size_t bytes = world.heap.used;
    for (uint32_t place = 0; place < PLACES; place++)
        if (world.entries[place]) bytes -= entry_footprint(world.entries[place]);
    return bytes;
}

TEST(it_agrees_with_an_array_however_many_orders_tie) {
    static const uint32_t ties[] = {1, 100, PLACES};
    for (size_t i = 0; i < COUNT_OF(ties); i++) {
        begin(ties[i]);
        for (unsigned round = 0; round < 24; round++) {
            uint32_t start = any_place(), length = any_place() / 2;
            uint32_t stride = (uint32_t[]){1, PLACES - 1, 7919}[random_below(&world.random, 3)];
            for (uint32_t step = 0; step < length; step++) {
                make_present((start + step * stride) % PLACES, round % 12 < 7);
                if (one_in(&world.random, 8)) replace(any_place());
            }
            check();
        }
        for (uint32_t step = 0; step < PLACES; step++) make_present(step * 7919 % PLACES, false);
        check();
        assert_int_equal(world.heap.used, 0);
        finish();
    }
}

TEST(its_last_entry_may_come_and_go_at_every_size) {
    begin(3);
    for (uint32_t place = 0; place < PLACES; place++) {
        make_present(place, true);
        make_present(place, false);
        make_present(place, true);
    }
    check();
    for (uint32_t place = PLACES; place-- > 0;) make_present(place, false);
    assert_int_equal(world.heap.used, 0);
    finish();
}

TEST(its_memory_follows_its_size) {
    begin(1);
    make_present(0, true);
    assert_in_range(node_bytes(), 1, 24);
    for (uint32_t place = 0; place < PLACES; place++) make_present(place, true);
    assert_in_range(node_bytes(), 1, 17 * PLACES + 2048);
    for (uint32_t place = 0; place < PLACES; place++) make_present(place, place % 50 == 0);
    assert_in_range(node_bytes(), 1, 60 * PLACES / 50);
    for (uint32_t place = 1; place < PLACES; place++) make_present(place, false);
    assert_in_range(node_bytes(), 1, 56);
    finish();
}

TEST(it_is_compacted_and_freed_in_steps) {
    begin(PLACES);
    for (uint32_t step = 0; step < PLACES; step++) make_present(step * 7919 % PLACES, true);
    for (uint32_t place = 0; place < PLACES; place += 3) make_present(place, false);

    set_all_draining(&world.heap, true);
    size_t steps = 1, moved = 0;
    for (uint64_t rank = 0; !tree_compact_some(&world.tree, &world.heap, true, &rank);) steps++;
    set_all_draining(&world.heap, false);
    assert_in_range(steps, 5, 20);

    for (uint32_t place = 0; place < PLACES; place++) {
        if (!world.entries[place]) continue;
        struct entry *entry = tree_seek(&world.tree, order_of(place), key_of(place)).entry;
        assert_slice_equal(entry_key(entry), key_of(place));
        moved += entry != world.entries[place];
        world.entries[place] = entry;
    }
    assert_int_equal(moved, world.tree.count);
    check();
    assert_in_range(finish(), 5, 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_an_array_however_many_orders_tie),
        cmocka_unit_test(its_last_entry_may_come_and_go_at_every_size),
        cmocka_unit_test(its_memory_follows_its_size),
        cmocka_unit_test(it_is_compacted_and_freed_in_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
