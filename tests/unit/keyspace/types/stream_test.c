#include "keyspace/types/stream.h"
#include "tests/unit/keyspace/draining.h"
#include "tests/unit/keyspace/store.h"

enum {
    MESSAGES_MAX = 6000,
    GROUPS = 3,
    CONSUMERS = 4,
    SLOTS = 3000, /* Slot n is the ID n-1, which may be pending whether or not the stream has it. */
    LONG_VALUE = 5000,
};

/* The model. A message's words follow from its seed. */
static struct model {
    struct stream_history history;
    size_t count;
    struct {
        struct stream_id id;
        uint64_t seed;
    } messages[MESSAGES_MAX];
    struct model_group {
        bool exists;
        struct stream_progress progress;
        int64_t seen_ms[CONSUMERS]; /* 0: there is no such consumer. */
        struct {
            size_t consumer;
            uint64_t deliveries; /* 0: not pending. */
        } slots[SLOTS];
    } groups[GROUPS];
} model;

static const char *const names[] = {"", "b", "a long name", "c"};
static struct store primary, replica;
static struct random dice;
static struct buffer words;

static size_t below(size_t bound) {
    return random_below(&dice, bound);
}

static struct stream_id slot_id(size_t slot) {
    return (struct stream_id){slot, 1};
}

static size_t append_fields(struct buffer *pack, uint64_t seed) {
    static const char *const values[] = {"",
                                         "0",
                                         "-1",
                                         "-0",
                                         "007",
                                         "63",
                                         "999999999999999999",
                                         "-99999999999999999",
                                         "9223372036854775807",
                                         "some text"};
    static char long_value[LONG_VALUE];
    struct random random = {seed};
    size_t count = one_in(&random, 8) ? 1 + random_below(&random, 4) : 2;
    for (size_t i = 0; i < count; i++) {
        pack_append(pack, slice_of(names[one_in(&random, 20) ? 0 : i]));
        pack_append(pack, one_in(&random, 300)
                              ? random_bytes(&random, long_value, random_below(&random, LONG_VALUE))
                              : slice_of(values[random_below(&random, COUNT_OF(values))]));
    }
    return count;
}

static struct item item_in(struct store *store) {
    struct item item;
    keyspace_find_stored(&store->keyspace, keyspace_key(&store->keyspace, 0, SLICE("s")), &item);
    return item;
}

static struct tally edit(enum change_kind kind, size_t number) {
    struct item item = item_in(&primary);
    struct change change = {kind, CAUSE_NONE, .value = buffer_slice(&words), .number = (int64_t)number};
    words.length = 0;
    return keyspace_edit(&primary.keyspace, &item, change);
}

static void add(void) {
    if (model.count == MESSAGES_MAX) return;
    struct stream_id id = stream_id_next(model.history.last_id);
    if (one_in(&dice, 3)) id = (struct stream_id){id.ms + 1 + below(200), below(2) << below(63)};
    if (one_in(&dice, 5000)) id.ms += (uint64_t)1 << 44;
    model.messages[model.count].id = model.history.last_id = id;
    model.history.entries_added++;
    stream_id_append(&words, id);
    edit(CHANGE_XADD, append_fields(&words, model.messages[model.count++].seed = random_next(&dice)));
}

static void forget(size_t first, size_t count) {
    model.count -= count;
    memmove(&model.messages[first], &model.messages[first + count],
            (model.count - first) * sizeof *model.messages);
}

static void delete_one(void) {
    if (model.count == 0) return;
    size_t index = below(model.count);
    struct stream_id id = model.messages[index].id;
    stream_id_append(&words, id);
    stream_id_append(&words, id);
    assert_int_equal(edit(CHANGE_XDEL, 0).removed, 1);
    if (stream_id_before(model.history.max_deleted_id, id)) model.history.max_deleted_id = id;
    forget(index, 1);
}

static void trim(size_t count) {
    edit(CHANGE_XTRIM, count);
    forget(0, MIN(count, model.count));
}

static void rewind_ids(void) {
    model.history.last_id = model.count > 0 ? model.messages[model.count - 1].id : STREAM_ID_MIN;
    stream_append_history(&words, model.history);
    edit(CHANGE_XSETID, 0);
}

static void claim(struct model_group *group, struct slice name, size_t consumer) {
    struct shard_time now = {1 + (int64_t)below(1000)};
    group->seen_ms[consumer] = now.ms;
    stream_append_consumer(&words, name, slice_of(names[consumer]), (struct stream_activity){now, now});
    if (one_in(&dice, 5)) {
        edit(CHANGE_XGROUP_CREATECONSUMER, 0);
        return;
    }
    group->progress = (struct stream_progress){slot_id(below(SLOTS)), below(100)};
    stream_append_progress(&words, group->progress);
    for (size_t left = below(one_in(&dice, 20) ? SLOTS : 10); left > 0; left--) {
        size_t slot = below(SLOTS);
        group->slots[slot].consumer = consumer;
        stream_append_delivery(&words, slot_id(slot),
                               (struct stream_delivery){now, ++group->slots[slot].deliveries});
    }
    edit(CHANGE_XCLAIM, 0);
}

static void edit_group(void) {
    size_t index = below(GROUPS), consumer = below(CONSUMERS), slot = below(SLOTS);
    struct model_group *group = &model.groups[index];
    struct slice name = slice_of(names[index]);
    if (group->exists && one_in(&dice, 2)) {
        claim(group, name, consumer);
        return;
    }
    pack_append(&words, name);
    if (!group->exists || one_in(&dice, 10)) {
        group->exists = true;
        stream_append_progress(&words,
                               group->progress = (struct stream_progress){slot_id(slot), STREAM_UNKNOWN});
        edit(CHANGE_XGROUP_SETID, 0);
    } else if (one_in(&dice, 60)) {
        *group = (struct model_group){0};
        assert_int_equal(edit(CHANGE_XGROUP_DESTROY, 0).removed, 1);
    } else if (one_in(&dice, 20)) {
        pack_append(&words, slice_of(names[consumer]));
        assert_int_equal(edit(CHANGE_XGROUP_DELCONSUMER, 0).removed, group->seen_ms[consumer] != 0);
        group->seen_ms[consumer] = 0;
        for (size_t i = 0; i < SLOTS; i++)
            if (group->slots[i].consumer == consumer) group->slots[i].deliveries = 0;
    } else {
        stream_id_append(&words, slot_id(slot));
        assert_int_equal(edit(CHANGE_XACK, 0).removed, group->slots[slot].deliveries != 0);
        group->slots[slot].deliveries = 0;
    }
}

static void edit_at_random(size_t edits) {
    while (edits-- > 0) {
        size_t choice = below(100);
        if (choice < 70) add();
        if (choice >= 70 && choice < 80) delete_one();
        if (choice == 80) trim(below(one_in(&dice, 10) ? 150 : 4));
        if (choice == 81) rewind_ids();
        if (choice > 81) edit_group();
    }
}

static void check_message(struct stream_message message, size_t index) {
    assert_true(stream_id_equal(message.id, model.messages[index].id));
    assert_int_equal(message.names.count, append_fields(&words, model.messages[index].seed));
    char digits[NUMBER_TEXT_MAX];
    for (struct slice expected = buffer_slice(&words); expected.length > 0;) {
        assert_slice_equal(pack_take(&message.names.pack), pack_take(&expected));
        assert_slice_equal(stream_take_value(&message.values, digits), pack_take(&expected));
    }
    assert_int_equal(message.values.length, 0);
    words.length = 0;
}

/* From `first` up to but without `end`, with bounds that may lie between messages. */
static void check_range(const struct tree *blocks, size_t first, size_t end, bool is_backward) {
    struct stream_id from = first > 0 ? stream_id_next(model.messages[first - 1].id) : STREAM_ID_MIN;
    struct stream_id to = end < model.count ? stream_id_previous(model.messages[end].id) : STREAM_ID_MAX;
    struct stream_reader reader;
    struct stream_message message;
    stream_reader_open(&reader, blocks, from, to, is_backward);
    for (size_t i = first; i < end; i++) {
        assert_true(stream_reader_next(&reader, &message));
        check_message(message, is_backward ? end - 1 - (i - first) : i);
    }
    assert_false(stream_reader_next(&reader, &message));
    assert_int_equal(stream_blocks_count_oldest(blocks, (struct stream_trim){end, from, true}), first);
}

static void check_group(const struct stream_group *group, const struct model_group *expected) {
    assert_int_equal(group != NULL, expected->exists);
    if (!group) return;
    assert_memory_equal(&group->progress, &expected->progress, sizeof group->progress);
    size_t total = 0;
    for (size_t i = 0; i < CONSUMERS; i++) {
        const struct stream_consumer *consumer = stream_consumer_named(group, slice_of(names[i]));
        assert_int_equal(consumer ? consumer->activity.seen_at.ms : 0, expected->seen_ms[i]);
        if (!consumer) continue;
        struct tree_cursor at = tree_at(&consumer->member.pending, 0);
        for (size_t slot = 0; slot < SLOTS; slot++) {
            if (!expected->slots[slot].deliveries || expected->slots[slot].consumer != i) continue;
            const struct stream_pending *pending = stream_pending_of(group, slot_id(slot));
            assert_ptr_equal(pending, stream_struct_in(at.entry));
            assert_int_equal(pending->delivery.count, expected->slots[slot].deliveries);
            assert_int_equal(pending->consumer, consumer->member.serial);
            tree_next(&at);
            total++;
        }
        assert_null(at.entry);
    }
    assert_int_equal(group->member.pending.count, total);
}

static size_t empty_bytes;

static void check(struct store *store) {
    const struct entry *entry = item_in(store).entry;
    const struct stream *stream = stream_of(entry);
    assert_int_equal(stream->object.count, model.count);
    assert_memory_equal(&stream->history, &model.history, sizeof model.history);
    assert_int_equal(entry_footprint(entry), store->keyspace.heap.used - empty_bytes);
    check_range(&stream->blocks, 0, model.count, false);
    for (size_t i = 0; i < 10; i++) {
        size_t first = below(model.count + 1);
        check_range(&stream->blocks, first, first + below(MIN(model.count - first, 250) + 1), i % 2);
    }
    for (size_t i = 0; i < GROUPS; i++)
        check_group(stream_group_named(&stream->groups, slice_of(names[i])), &model.groups[i]);
}

static void check_both(void) {
    check(&primary);
    check(&replica);
    assert_int_equal(digest_of_keyspace(&primary.keyspace), digest_of_keyspace(&replica.keyspace));
}

static int open_stores(__attribute__((unused)) void **state) {
    dice = seeded_random();
    memset(&model, 0, sizeof model);
    store_open(&primary, &dice, true);
    store_open(&replica, &dice, false);
    empty_bytes = primary.keyspace.heap.used;
    words = (struct buffer){.memory = &primary.memory};
    rewind_ids();
    return 0;
}

static int close_stores(__attribute__((unused)) void **state) {
    buffer_release(&words);
    store_close(&primary);
    store_close(&replica);
    return 0;
}

static void empty_replica(void) {
    struct item item = item_in(&replica);
    if (item.entry) keyspace_delete(&replica.keyspace, &item, CAUSE_COMMAND);
    while (heap_collect(&replica.keyspace.heap)) continue;
    primary.records.length = replica.records.length = 0;
}

TEST(edits_agree_with_the_model_and_replicate) {
    for (size_t round = 0; round < 25; round++) {
        uint64_t digest = digest_of_keyspace(&primary.keyspace);
        edit_at_random(10 + 20 * round);
        if (round % 10 == 5) trim(MESSAGES_MAX);
        store_replicate(&primary, &replica);
        check_both();
        assert_int_not_equal(digest_of_keyspace(&primary.keyspace), digest);
    }
}

TEST(a_copy_in_steps_follows_the_edits_between_them) {
    struct buffer copied = {.memory = &primary.memory};
    for (size_t round = 0; round < 8; round++) {
        edit_at_random(2000);
        empty_replica();
        struct value_cursor cursor = {0};
        size_t steps = 0;
        for (bool is_whole = false; !is_whole; steps++, primary.records.length = copied.length = 0) {
            if (round % 2 && steps == 1) { /* New IDs then come behind the walk. */
                trim(MESSAGES_MAX);
                rewind_ids();
            }
            edit_at_random(60);
            struct change change;
            for (struct slice rest = buffer_slice(&primary.records); change_decode(&rest, &change);)
                stream_class.copy_edit(&change, &cursor, &copied);
            size_t before = copied.length;
            struct item item = item_in(&primary);
            is_whole = replay_encode_some(item.entry, item.key, &cursor, &copied);
            assert_in_range(copied.length - before, 0, 3 * VALUE_COPY_BYTES);
            assert_true(replay_apply(&replica.keyspace, buffer_slice(&copied)));
        }
        assert_true(steps > 1);
        check_both();
    }
    buffer_release(&copied);
}

TEST(compaction_moves_a_stream_that_is_being_edited) {
    struct heap *heap = &primary.keyspace.heap;
    for (size_t round = 0; round < 4; round++) {
        edit_at_random(1500);
        const struct stream *before = stream_of(item_in(&primary).entry);
        set_all_draining(heap, true);
        for (struct value_cursor cursor = {0};
             !stream_class.compact_some(heap, item_in(&primary).entry, &cursor);)
            edit_at_random(10);
        set_all_draining(heap, false);
        assert_ptr_not_equal(stream_of(item_in(&primary).entry), before);
        check(&primary);
    }
}

TEST(a_large_stream_is_freed_in_steps) {
    while (stream_of(item_in(&primary).entry)->blocks.count < 1200) {
        add();
        model.count = 0;
    }
    edit_at_random(1000);
    struct item item = item_in(&primary);
    keyspace_delete(&primary.keyspace, &item, CAUSE_COMMAND);
    assert_true(primary.keyspace.heap.used > empty_bytes);
    while (heap_collect(&primary.keyspace.heap)) continue;
    assert_int_equal(primary.keyspace.heap.used, empty_bytes);
}

TEST(damaged_records_are_refused_or_leave_a_sound_stream) {
    size_t refused = 0;
    for (size_t i = 0; i < 6000; i++, primary.records.length = replica.records.length = 0) {
        edit_at_random(1);
        if (primary.records.length == 0) continue;
        size_t at = below(MIN(primary.records.length, 120));
        if (one_in(&dice, 2)) primary.records.data[at] = (char)below(at == 0 ? CHANGE_KINDS : 40);
        refused += !replay_apply(&replica.keyspace, buffer_slice(&primary.records));
        struct item item = item_in(&replica);
        if (i % 200 != 0 || !item.entry) continue;
        struct key copy = keyspace_key(&replica.keyspace, 1, SLICE("copy"));
        keyspace_flush(&replica.keyspace, 1);
        replay_duplicate(&replica.keyspace, item.entry, copy);
        assert_int_equal(digest_of_value(keyspace_find_stored(&replica.keyspace, copy, &(struct item){0})),
                         digest_of_value(item.entry));
        empty_replica();
    }
    assert_in_range(refused, 100, 5900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(edits_agree_with_the_model_and_replicate, open_stores, close_stores),
        cmocka_unit_test_setup_teardown(a_copy_in_steps_follows_the_edits_between_them, open_stores,
                                        close_stores),
        cmocka_unit_test_setup_teardown(compaction_moves_a_stream_that_is_being_edited, open_stores,
                                        close_stores),
        cmocka_unit_test_setup_teardown(a_large_stream_is_freed_in_steps, open_stores, close_stores),
        cmocka_unit_test_setup_teardown(damaged_records_are_refused_or_leave_a_sound_stream, open_stores,
                                        close_stores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
