#include "keyspace/compaction.h"

#include "keyspace/base/pack.h"
#include "keyspace/types/score.h"
#include "tests/unit/keyspace/store.h"

#define LIMIT (16 * MIB)

static struct world {
    struct random random;
    struct store store;
    struct keyspace *keyspace;
    struct heap *heap;
    struct compaction compaction;
    struct mono_time now;
    size_t limit, next_key, peak;
} world;

static const char filler[300 * KIB];

static void open_world(size_t limit) {
    world = (struct world){seeded_random(), .limit = limit, .now = {SECOND}};
    world.keyspace = store_open(&world.store, &world.random, true);
    world.heap = &world.keyspace->heap;
    compaction_init(&world.compaction);
}

static struct mono_time step(void) {
    world.store.records.length = 0;
    struct mono_time due_at = compaction_step(&world.compaction, world.keyspace, world.limit, world.now);
    world.peak = MAX(world.peak, world.heap->reserved);
    return due_at;
}

static void settle(void) {
    size_t steps = 0;
    for (struct mono_time due_at; mono_before(due_at = step(), MONO_NEVER); world.now = due_at)
        assert_true(++steps < 100000);
}

static struct item find(size_t number) {
    struct item item;
    keyspace_find(world.keyspace, store_key(&world.store, (uint16_t)(number % STORE_DATABASES), number),
                  ACCESS_WRITE, &item);
    world.store.records.length = 0;
    return item;
}

static void add(size_t size) {
    struct item item = find(world.next_key++);
    keyspace_set(world.keyspace, &item, (struct slice){filler, size}, NO_DEADLINE, CAUSE_COMMAND);
    world.peak = MAX(world.peak, world.heap->reserved);
}

static void drop(size_t number) {
    struct item item = find(number);
    if (item.entry) keyspace_delete(world.keyspace, &item, CAUSE_COMMAND);
}

/* The fastest writer there can be: compaction gets a slice only when it has to wait. */
static void write_evicting_at_random(size_t bytes, size_t smallest, size_t largest) {
    for (size_t written = 0; written < bytes;) {
        while (world.heap->used > world.limit) drop(random_below(&world.random, world.next_key));
        for (size_t steps = 0; compaction_is_behind(&world.compaction, world.heap); steps++) {
            assert_true(steps < 10000);
            step();
        }
        size_t size = smallest + random_below(&world.random, largest - smallest + 1);
        add(size);
        written += size;
    }
}

TEST(the_heap_follows_the_limit_as_sizes_shift_under_a_fast_writer) {
    static const size_t sizes[][2] = {{200, 200},     {3000, 3000}, {70000, 250000}, {400, 900},
                                      {20000, 60000}, {100, 500},   {5000, 9000}};
    open_world(LIMIT);
    step();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) write_evicting_at_random(LIMIT, sizes[i][0], sizes[i][1]);
    assert_in_range(world.peak, LIMIT, LIMIT + compaction_slack(LIMIT));
    assert_true(world.compaction.moved_blocks > 0);
    settle();
    store_close(&world.store);
}

TEST(holes_too_small_for_any_block_are_gathered_too) {
    open_world(0);
    while (world.heap->used < 48 * MIB) add(world.next_key % 2 ? 4000 : 1000);
    for (size_t i = 0; i < world.next_key; i += 2) drop(i);
    world.limit = world.heap->used;
    settle();
    assert_in_range(world.heap->reserved, 0, world.limit + compaction_slack(world.limit));
    store_close(&world.store);
}

TEST(a_heap_that_is_steady_or_cannot_gain_is_left_alone) {
    open_world(LIMIT);
    step();
    write_evicting_at_random(2 * LIMIT, 1000, 1000);
    assert_int_equal(world.compaction.passes, 0);
    world.compaction.is_requested = true;
    settle();
    assert_false(world.compaction.is_requested);
    assert_int_equal(world.compaction.moved_blocks, 0);
    store_close(&world.store);
}

static void edit_member(size_t key, enum change_kind kind, size_t member) {
    struct buffer words = {.memory = &world.store.memory};
    char name[200] = "";
    snprintf(name, sizeof name, "%zu", member);
    pack_append(&words, (struct slice){name, sizeof name});
    if (kind == CHANGE_ZADD) pack_append_number(&words, score_to_order((double)member));
    struct item item = find(key);
    keyspace_edit(world.keyspace, &item, (struct change){kind, .value = buffer_slice(&words)});
    buffer_release(&words);
}

static void thin_out_collections(size_t keys, size_t members) {
    for (size_t i = 0; i < members; i++) edit_member(i % keys, i % keys % 2 ? CHANGE_ZADD : CHANGE_SADD, i);
    for (size_t i = 0; i < members; i++)
        if (!one_in(&world.random, 5)) edit_member(i % keys, i % keys % 2 ? CHANGE_ZREM : CHANGE_SREM, i);
    world.next_key = keys;
}

TEST(memory_goes_back_some_time_after_elements_are_deleted_and_the_data_is_the_same) {
    open_world(0);
    thin_out_collections(10, 60000);
    uint64_t digest = digest_of_keyspace(world.keyspace);
    assert_true(mono_before(world.now, step()));
    assert_false(world.compaction.is_running);
    settle();
    assert_in_range(world.heap->reserved - heap_spare(world.heap), 0, world.peak / 2);
    assert_int_equal(digest_of_keyspace(world.keyspace), digest);
    store_close(&world.store);
}

TEST(keys_may_change_or_go_in_the_middle_of_a_pass) {
    open_world(0);
    thin_out_collections(4, 60000);
    world.compaction.is_requested = true;
    for (size_t key = 0; mono_before(step(), MONO_NEVER); key++) {
        if (key % 4 == 3) keyspace_swap(world.keyspace, 0, 1);
        if (key == 5) keyspace_flush(world.keyspace, 2);
        if (key % 2) drop(key / 2);
        add(300);
    }
    assert_true(world.compaction.moved_blocks > 0);
    store_close(&world.store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_heap_follows_the_limit_as_sizes_shift_under_a_fast_writer),
        cmocka_unit_test(holes_too_small_for_any_block_are_gathered_too),
        cmocka_unit_test(a_heap_that_is_steady_or_cannot_gain_is_left_alone),
        cmocka_unit_test(memory_goes_back_some_time_after_elements_are_deleted_and_the_data_is_the_same),
        cmocka_unit_test(keys_may_change_or_go_in_the_middle_of_a_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
