#include "keyspace/entry.h"

#include "tests/unit/support.h"

enum {
    LENGTH_MAX = 70000
};

/* Lengths on both sides of each change of shape. */
static const size_t lengths[] = {0, 1, 15, 16, 17, 64, 65, 500, 4095, 4096, 4097, 8200, 65534, 65535, 65536};

/* An entry beside what it should hold. */
static struct {
    struct heap heap;
    struct entry *entry;
    struct slice key, value;
    struct shard_time deadline;
    char key_bytes[LENGTH_MAX], value_bytes[2 * LENGTH_MAX];
} subject;

static void begin(void) {
    heap_init(&subject.heap, &heap_source_libc);
    subject.entry = NULL;
    subject.value = (struct slice){subject.value_bytes, 0};
    subject.deadline = NO_DEADLINE;
}

static void finish(void) {
    entry_free(&subject.heap, subject.entry);
    assert_int_equal(subject.heap.used, 0);
    heap_destroy(&subject.heap);
}

static void expect_entry_matches(void) {
    assert_slice_equal(entry_key(subject.entry), subject.key);
    assert_slice_equal(entry_value(subject.entry), subject.value);
    assert_int_equal(entry_deadline(subject.entry).ms, subject.deadline.ms);
}

static void set(struct slice key, struct slice value, int64_t deadline) {
    subject.key = key;
    subject.value = value;
    subject.deadline.ms = deadline;
    subject.entry = entry_set_string(&subject.heap, subject.entry, key, value, subject.deadline);
    expect_entry_matches();
}

static void splice_random_bytes(struct random *random, size_t offset, size_t length) {
    if (offset > subject.value.length)
        memset(subject.value_bytes + subject.value.length, 0, offset - subject.value.length);
    struct slice bytes = random_bytes(random, subject.value_bytes + offset, length);
    subject.value.length = MAX(subject.value.length, offset + length);
    subject.entry = entry_splice(&subject.heap, subject.entry, subject.key, offset, bytes);
    expect_entry_matches();
}

static size_t random_length(struct random *random) {
    return one_in(random, 2) ? random_below(random, 40) : lengths[random_below(random, COUNT_OF(lengths))];
}

TEST(every_shape_of_key_value_and_deadline_reads_back) {
    struct random random = seeded_random();
    for (size_t key = 0; key < COUNT_OF(lengths); key++) {
        begin();
        struct slice name = random_bytes(&random, subject.key_bytes, lengths[key]);
        for (int64_t deadline = 0; deadline <= 1; deadline++)
            for (size_t value = 0; value < COUNT_OF(lengths); value++)
                set(name, random_bytes(&random, subject.value_bytes, lengths[value]), deadline * INT64_MAX);
        finish();
    }
}

TEST(random_sets_splices_and_moves_match_a_plain_array) {
    struct random random = seeded_random();
    for (int round = 0; round < 200; round++) {
        begin();
        subject.key = random_bytes(&random, subject.key_bytes, random_length(&random));
        for (int step = 0; step < 30; step++) {
            int64_t deadline = one_in(&random, 2) ? 0 : (int64_t)(random_next(&random) >> 1);
            if (one_in(&random, 3)) {
                set(subject.key, random_bytes(&random, subject.value_bytes, random_length(&random)),
                    deadline);
            } else if (subject.entry && one_in(&random, 3)) {
                subject.key = random_bytes(&random, subject.key_bytes, random_length(&random));
                subject.deadline.ms = deadline;
                subject.entry = entry_move(&subject.heap, subject.entry, subject.key, subject.deadline);
                expect_entry_matches();
            } else {
                size_t near_end = MIN(subject.value.length + random_below(&random, 3), (size_t)LENGTH_MAX);
                size_t offset = one_in(&random, 2) ? near_end : random_length(&random);
                splice_random_bytes(&random, offset, random_length(&random));
            }
        }
        finish();
    }
}

TEST(a_typical_entry_fills_one_cache_line_and_is_overwritten_in_place) {
    begin();
    set(SLICE("sixteen byte key"), SLICE("a value of just thirty-two bytes"), 1000);
    assert_int_equal(subject.heap.used, 64);
    const struct entry *before = subject.entry;
    set(subject.key, SLICE("a value that is a bit shorter"), 2000);
    assert_ptr_equal(subject.entry, before);
    finish();
}

TEST(a_key_lives_through_the_millisecond_of_its_deadline) {
    begin();
    set(SLICE("key"), SLICE("value"), 1000);
    assert_false(entry_is_dead(subject.entry, (struct shard_time){1000}));
    assert_true(entry_is_dead(subject.entry, (struct shard_time){1001}));
    set(SLICE("key"), SLICE("value"), 0);
    assert_false(entry_is_dead(subject.entry, (struct shard_time){INT64_MAX}));
    finish();
}

TEST(a_long_string_is_seldom_copied_by_appends_and_never_by_a_move) {
    struct random random = seeded_random();
    begin();
    set(SLICE("key"), random_bytes(&random, subject.value_bytes, 5000), 0);
    size_t copies = 0;
    while (subject.value.length < 100000) {
        const char *before = entry_value(subject.entry).data;
        splice_random_bytes(&random, subject.value.length, 100);
        copies += entry_value(subject.entry).data != before;
    }
    assert_in_range(copies, 1, 20);

    const char *before = entry_value(subject.entry).data;
    subject.entry =
        entry_move(&subject.heap, subject.entry, entry_key(subject.entry), (struct shard_time){5});
    assert_ptr_equal(entry_value(subject.entry).data, before);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_of_key_value_and_deadline_reads_back),
        cmocka_unit_test(random_sets_splices_and_moves_match_a_plain_array),
        cmocka_unit_test(a_typical_entry_fills_one_cache_line_and_is_overwritten_in_place),
        cmocka_unit_test(a_key_lives_through_the_millisecond_of_its_deadline),
        cmocka_unit_test(a_long_string_is_seldom_copied_by_appends_and_never_by_a_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
