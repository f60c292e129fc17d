/* The model of a copy is its source, at the moment when the copy is taken. */
#include "keyspace/clones.h"

#include "keyspace/reclaim.h"
#include "keyspace/types/list.h"
#include "keyspace/types/score.h"
#include "keyspace/types/stream.h"
#include "tests/unit/keyspace/store.h"

enum {
    ELEMENTS = 600,
    ELEMENT_BYTES = 400,
};

static struct store primary, replica;
static struct random dice;
static enum value_type type;
static size_t scores; /* The fewer, the longer their ties. */

static struct item item_in(struct store *store, uint16_t database, struct slice name) {
    struct item item;
    keyspace_find_stored(&store->keyspace, keyspace_key(&store->keyspace, database, name), &item);
    return item;
}

static struct item source(void) {
    return item_in(&primary, 0, SLICE("source"));
}

/* Messages go in at the end. They are trimmed off, or else deleted by ID. */
static void edit_stream(struct item item, bool removes, size_t first, size_t count) {
    static const char filler[ELEMENT_BYTES];
    struct buffer words = {.memory = &primary.memory};
    uint64_t last = item.entry ? stream_of(item.entry)->history.last_id.ms : 0;
    struct change change = {!removes    ? CHANGE_XADD
                            : first % 4 ? CHANGE_XDEL
                                        : CHANGE_XTRIM,
                            CAUSE_NONE, .number = removes ? (int64_t)count : 1};
    for (size_t i = 1; i <= count && change.kind != CHANGE_XTRIM; i++) {
        stream_id_append(&words, (struct stream_id){(removes ? first : last) + i});
        if (removes) continue;
        pack_append(&words, SLICE("field"));
        pack_append(&words, (struct slice){filler, sizeof filler - random_below(&dice, 40)});
    }
    change.value = buffer_slice(&words);
    keyspace_edit(&primary.keyspace, &item, change);
    buffer_release(&words);
}

/* Takes elements out, or else puts them in, from `first` on. */
static void edit(struct item item, bool removes, size_t first, size_t count) {
    if (type == VALUE_STREAM) {
        edit_stream(item, removes, first, count);
        return;
    }
    struct buffer words = {.memory = &primary.memory};
    for (size_t i = 0; i < count && !(type == VALUE_LIST && removes); i++) {
        char element[ELEMENT_BYTES] = "";
        snprintf(element, sizeof element, "%zu", first + i);
        pack_append(&words, (struct slice){element, sizeof element});
        if (type == VALUE_SORTED_SET && !removes)
            pack_append_number(&words, score_to_order((double)random_below(&dice, scores)));
    }
    struct change change = {removes ? CHANGE_SREM : CHANGE_SADD, CAUSE_NONE, .value = buffer_slice(&words)};
    if (type == VALUE_SORTED_SET) change.kind = removes ? CHANGE_ZREM : CHANGE_ZADD;
    if (type == VALUE_LIST) {
        size_t length = list_length(item.entry), index = MIN(first, length);
        change = list_splice(&words, index, removes ? MIN(count, length - index) : 0, CAUSE_NONE);
    }
    keyspace_edit(&primary.keyspace, &item, change);
    buffer_release(&words);
}

static void replace_source(void) {
    struct keyspace *keyspace = &primary.keyspace;
    struct item item = source(), other = item_in(&primary, 1, SLICE("source"));
    switch (random_below(&dice, 6)) {
    case 0: keyspace_delete(keyspace, &item, CAUSE_COMMAND); break;
    case 1: keyspace_rename(keyspace, &item, other.key); break;
    case 2: keyspace_flush(keyspace, 0); break;
    case 3: keyspace_swap(keyspace, 1, 0); break;
    case 4: edit(item, true, 0, 4 * (size_t)ELEMENTS); break;
    default:
        edit(other, false, 0, ELEMENTS);
        other = item_in(&primary, 1, SLICE("source"));
        keyspace_rename(keyspace, &other, item.key);
    }
}

static void meddle(void) {
    struct item item = source();
    if (one_in(&dice, 12)) {
        replace_source();
    } else if (one_in(&dice, 8)) {
        keyspace_set_deadline(&primary.keyspace, &item, (struct shard_time){2 * (int64_t)STORE_START_MS},
                              CAUSE_COMMAND);
    } else {
        struct item edited = one_in(&dice, 6) ? item_in(&primary, 1, SLICE("source")) : item;
        edit(edited, one_in(&dice, 2), random_below(&dice, ELEMENTS), 1 + random_below(&dice, 20));
    }
    if (!source().entry) edit(source(), false, random_below(&dice, 50), ELEMENTS);
}

static bool prepare(void) {
    struct item item = source();
    return keyspace_prepare_copy(&primary.keyspace, &item);
}

static void check_copy(struct store *store) {
    const struct entry *original = item_in(store, 0, SLICE("source")).entry,
                       *copy = item_in(store, 2, SLICE("copy")).entry;
    assert(original && copy);
    assert_int_equal(value_class_of(copy)->digest(copy), value_class_of(original)->digest(original));
    if (type == VALUE_STREAM)
        assert_int_equal(stream_of(copy)->object.count, stream_of(original)->object.count);
    assert_false(copy->has_deadline);
    assert_true(list_is_empty(&store->keyspace.clones.all));
}

static void begin(enum value_type of) {
    type = of;
    scores = (size_t)1 << random_below(&dice, 10);
    store_open(&primary, &dice, true);
    store_open(&replica, &dice, false);
    edit(source(), false, 0, ELEMENTS);
}

static void finish(void) {
    store_close(&primary);
    store_close(&replica);
}

TEST(a_copy_equals_its_source_on_both_nodes_whatever_happens_between_slices) {
    dice = seeded_random();
    size_t slices = 0;
    for (size_t trial = 0; trial < 100; trial++) {
        begin((enum value_type[]){VALUE_LIST, VALUE_SET, VALUE_SORTED_SET, VALUE_SORTED_SET,
                                  VALUE_STREAM}[trial % 5]);
        for (; !prepare() || one_in(&dice, 2); slices++) {
            meddle();
            store_replicate(&primary, &replica);
            if (one_in(&dice, 20)) clones_destroy(&replica.keyspace.clones);
        }
        if (one_in(&dice, 2)) meddle();
        struct item item = source(), target = item_in(&primary, 2, SLICE("copy"));
        keyspace_copy(&primary.keyspace, &item, &target);
        store_replicate(&primary, &replica);
        check_copy(&primary);
        check_copy(&replica);
        finish();
    }
    assert_true(slices > 300);
}

TEST(a_clone_catches_up_with_a_queue_that_moves_faster_than_a_slice) {
    dice = seeded_random();
    begin(VALUE_LIST);
    size_t moved = 2 * (size_t)VALUE_COPY_BYTES / ELEMENT_BYTES;
    for (size_t slices = 0; !prepare(); slices++) {
        assert_true(slices < 20);
        edit(source(), false, ELEMENTS, moved);
        edit(source(), true, 0, moved);
    }
    finish();
}

TEST(a_forsaken_clone_gives_its_memory_back) {
    dice = seeded_random();
    begin(VALUE_SET);
    struct keyspace *keyspace = &primary.keyspace;
    size_t used = keyspace->heap.used;
    struct mono_time now = {1};
    for (size_t i = 0; i < 3; i++) {
        assert_false(prepare());
        now = clones_drop_forsaken(&keyspace->clones, now);
        assert_true(keyspace->heap.used > used + i * VALUE_COPY_BYTES);
    }
    clones_drop_forsaken(&keyspace->clones, now);
    while (heap_collect(&keyspace->heap)) continue;
    assert_int_equal(keyspace->heap.used, used);
    finish();
}

TEST(a_clone_that_is_given_up_leaves_the_replica_too) {
    dice = seeded_random();
    begin(VALUE_SET);
    assert_false(prepare());
    store_replicate(&primary, &replica);
    assert_non_null(clones_latest(&replica.keyspace.clones));
    reclaim_clone(&primary.keyspace, *clones_latest(&primary.keyspace.clones));
    assert_null(clones_latest(&primary.keyspace.clones));
    store_replicate(&primary, &replica);
    assert_null(clones_latest(&replica.keyspace.clones));
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_equals_its_source_on_both_nodes_whatever_happens_between_slices),
        cmocka_unit_test(a_clone_catches_up_with_a_queue_that_moves_faster_than_a_slice),
        cmocka_unit_test(a_forsaken_clone_gives_its_memory_back),
        cmocka_unit_test(a_clone_that_is_given_up_leaves_the_replica_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
