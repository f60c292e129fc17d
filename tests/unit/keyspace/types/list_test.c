#include "keyspace/types/list.h"
#include "tests/unit/keyspace/draining.h"
#include "tests/unit/keyspace/store.h"

enum {
    MODEL_MAX = 6000,
    SOURCE_BYTES = 40000,
};

/* One list, at key 0, beside an array of the same elements. Those are slices of `source`. */
struct trial {
    struct random random;
    struct store store;
    struct buffer words;
    size_t empty_heap; /* What the heap holds without the list. */
    size_t longest;    /* Of most elements. */
    size_t length;
    struct slice model[MODEL_MAX];
    char source[SOURCE_BYTES];
};

static int set_up(void **state) {
    struct trial *trial = *state = calloc(1, sizeof *trial);
    trial->random = seeded_random();
    struct keyspace *keyspace = store_open(&trial->store, &trial->random, true);
    store_set(&trial->store, 0, 1, 0); /* So that the table has its first segment. */
    trial->empty_heap = keyspace->heap.used;
    trial->words.memory = &trial->store.memory;
    trial->longest = 20;
    random_bytes(&trial->random, trial->source, SOURCE_BYTES);
    return 0;
}

static int tear_down(void **state) {
    struct trial *trial = *state;
    buffer_release(&trial->words);
    store_close(&trial->store);
    free(trial);
    return 0;
}

static const struct entry *list_in(struct store *store) {
    return store_stored(store, 0, 0);
}

/* Returns the edit, which lasts until the next. */
static struct change splice(struct trial *trial, size_t index, size_t removed, size_t inserted) {
    struct slice *at = trial->model + index;
    memmove(at + inserted, at + removed, (trial->length - index - removed) * sizeof *at);
    trial->length = trial->length - removed + inserted;
    trial->words.length = 0;
    for (size_t i = 0; i < inserted; i++) {
        size_t longest = one_in(&trial->random, 300) ? SOURCE_BYTES / 2 : trial->longest;
        at[i] = (struct slice){trial->source + random_below(&trial->random, SOURCE_BYTES / 2),
                               random_below(&trial->random, longest + 1)};
        pack_append(&trial->words, at[i]);
    }
    struct item item;
    keyspace_find(&trial->store.keyspace, store_key(&trial->store, 0, 0), ACCESS_WRITE, &item);
    struct change edit = list_splice(&trial->words, index, removed, CAUSE_LSET);
    struct tally tally = keyspace_edit(&trial->store.keyspace, &item, edit);
    assert_int_equal(tally.added, inserted);
    assert_int_equal(tally.removed, removed);
    edit.key = item.key;
    return edit;
}

static size_t some_of(struct random *random, size_t most) {
    size_t usual = one_in(random, 40) ? 400 : one_in(random, 4) ? 8 : 1;
    return random_below(random, MIN(usual, most) + 1);
}

/* At either end or inside, with a drift toward `goal` elements. */
static struct change splice_at_random(struct trial *trial, size_t goal) {
    struct random *random = &trial->random;
    size_t removed = trial->length > goal || one_in(random, 3) ? some_of(random, trial->length) : 0;
    size_t inserted = trial->length <= goal || one_in(random, 3) ? some_of(random, goal) : 0;
    size_t last = trial->length - removed;
    size_t index = one_in(random, 3) ? random_below(random, last + 1) : one_in(random, 2) ? 0 : last;
    return splice(trial, index, removed, MIN(inserted, MODEL_MAX - last));
}

static void check_reading(struct trial *trial, size_t most) {
    struct list_reader reader;
    list_open(&reader, list_in(&trial->store));
    assert_int_equal(reader.length, trial->length);
    assert_int_equal(list_in(&trial->store) != NULL, trial->length > 0);
    if (trial->length == 0) return;
    size_t index = random_below(&trial->random, trial->length);
    list_seek(&reader, index, SIDE_BACK);
    for (size_t i = index; i < trial->length && i - index < most; i++)
        assert_slice_equal(list_next(&reader), trial->model[i]);
    list_seek(&reader, index, SIDE_FRONT);
    for (size_t i = 0; i <= index && i < most; i++)
        assert_slice_equal(list_next(&reader), trial->model[index - i]);
}

static void check_footprint(struct trial *trial) {
    const struct entry *entry = list_in(&trial->store);
    assert_int_equal(entry ? entry_footprint(entry) : 0, trial->store.keyspace.heap.used - trial->empty_heap);
}

static void a_list_and_its_replica_follow_an_array(void **state) {
    struct trial *trial = *state;
    struct store replica;
    store_open(&replica, &trial->random, false);
    static const size_t goals[] = {5, 0, 70, 0, 3000, 30, 0}, lengths[] = {3, 40, 300, 3000};
    for (size_t round = 0; round < COUNT_OF(goals) * COUNT_OF(lengths); round++) {
        trial->longest = lengths[round / COUNT_OF(goals)];
        size_t goal = goals[round % COUNT_OF(goals)];
        if (goal == 0) splice(trial, 0, trial->length, 0);
        for (size_t i = 0; i < 20 * MIN(goal, 80); i++) {
            splice_at_random(trial, goal);
            check_reading(trial, 3);
            check_footprint(trial);
            store_replicate(&trial->store, &replica);
        }
        check_reading(trial, MODEL_MAX);
        store_replicate(&trial->store, &replica);
        assert_int_equal(digest_of_keyspace(&replica.keyspace), digest_of_keyspace(&trial->store.keyspace));
    }
    store_close(&replica);
}

static void the_digest_depends_on_order(void **state) {
    struct trial *trial = *state;
    splice(trial, 0, 0, 2);
    uint64_t before = digest_of_value(list_in(&trial->store));
    trial->words.length = 0;
    pack_append(&trial->words, trial->model[1]);
    pack_append(&trial->words, trial->model[0]);
    struct item item = keyspace_item_of(&trial->store.keyspace, 0, list_in(&trial->store));
    item.key = store_key(&trial->store, 0, 0);
    keyspace_edit(&trial->store.keyspace, &item, list_splice(&trial->words, 0, 2, CAUSE_LSET));
    assert_int_not_equal(digest_of_value(item.entry), before);
}

static void memory_follows_the_elements_that_are_left(void **state) {
    struct trial *trial = *state;
    splice(trial, 0, 0, MODEL_MAX);
    while (trial->length > 0) {
        size_t removed = MIN(trial->length, 1 + trial->length / 200), bytes = 0;
        size_t last = trial->length - removed;
        splice(trial, one_in(&trial->random, 2) ? last : random_below(&trial->random, last + 1), removed, 0);
        for (size_t i = 0; i < trial->length; i++) bytes += trial->model[i].length + 2;
        size_t footprint = trial->store.keyspace.heap.used - trial->empty_heap;
        assert_in_range(footprint, 0, MIN(bytes * 5 / 4 + 8 * KIB, 8 * bytes + KIB / 2));
    }
}

static void a_copy_made_in_steps_keeps_up_with_edits(void **state) {
    struct trial *trial = *state;
    trial->longest = 400;
    struct store copy;
    store_open(&copy, &trial->random, false);
    struct buffer records = {.memory = &copy.memory};
    for (int round = 0; round < 20; round++) {
        splice(trial, 0, trial->length, 1000);
        keyspace_flush_all(&copy.keyspace, CAUSE_SYNC);
        struct value_cursor cursor = {0};
        int steps = 1;
        for (; !replay_encode_some(list_in(&trial->store), store_key(&trial->store, 0, 0), &cursor, &records);
             steps++) {
            for (int i = 0; i < 40; i++) {
                struct change edit = splice_at_random(trial, 1000);
                list_class.copy_edit(&edit, &cursor, &records);
            }
        }
        assert_true(steps > 1);
        assert_true(replay_apply(&copy.keyspace, buffer_slice(&records)));
        assert_int_equal(digest_of_value(list_in(&copy)), digest_of_value(list_in(&trial->store)));
        records.length = copy.records.length = trial->store.records.length = 0;
    }
    buffer_release(&records);
    store_close(&copy);
}

static void compaction_and_freeing_go_in_steps(void **state) {
    struct trial *trial = *state;
    struct keyspace *keyspace = &trial->store.keyspace;
    trial->longest = 3000;
    splice(trial, 0, 0, 4000);
    const struct object *before = entry_object(list_in(&trial->store));
    set_all_draining(&keyspace->heap, true);
    struct item item;
    int steps = 1;
    for (struct value_cursor cursor = {0}; !list_class.compact_some(
             &keyspace->heap, keyspace_find_stored(keyspace, store_key(&trial->store, 0, 0), &item), &cursor);
         steps++)
        for (int i = 0; i < 20; i++) splice_at_random(trial, 4000);
    set_all_draining(&keyspace->heap, false);
    assert_true(steps > 1);
    assert_ptr_not_equal(entry_object(item.entry), before);
    check_reading(trial, MODEL_MAX);
    check_footprint(trial);

    keyspace_delete(keyspace, &item, CAUSE_COMMAND);
    assert_non_null(keyspace->heap.garbage);
    while (heap_collect(&keyspace->heap)) continue;
    check_footprint(trial);
}

static void damaged_records_are_refused_or_harmless(void **state) {
    struct trial *trial = *state;
    struct buffer *records = &trial->store.records;
    struct store replica;
    store_open(&replica, &trial->random, false);
    size_t refused = 0, rounds = 1000;
    for (size_t round = 0; round < rounds; round++) {
        records->length = replica.records.length = 0;
        keyspace_flush_all(&replica.keyspace, CAUSE_SYNC);
        splice(trial, 0, trial->length, 0);
        records->length = 0;
        splice(trial, 0, 0, round % 2 ? 5 : 100);
        size_t sound = records->length;
        splice(trial, 1, 2, round % 3);
        /* Not the kind, since a SETRANGE may rightly take half a gigabyte. */
        size_t at = sound + 1 + random_below(&trial->random, records->length - sound - 1);
        records->data[at] = (char)(records->data[at] ^ 1 << random_below(&trial->random, 8));
        refused += !replay_apply(&replica.keyspace, buffer_slice(records));
        digest_of_keyspace(&replica.keyspace);
    }
    assert_in_range(refused, 1, rounds - 1);
    store_close(&replica);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_list_and_its_replica_follow_an_array, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_digest_depends_on_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(memory_follows_the_elements_that_are_left, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_copy_made_in_steps_keeps_up_with_edits, set_up, tear_down),
        cmocka_unit_test_setup_teardown(compaction_and_freeing_go_in_steps, set_up, tear_down),
        cmocka_unit_test_setup_teardown(damaged_records_are_refused_or_harmless, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
