#include "keyspace/change.h"

#include "keyspace/entry.h"
#include "tests/unit/support.h"

static const struct change example = {
    CHANGE_SETRANGE, CAUSE_APPEND, {{"key", 3}, .database = 0x0102}, {"va", 2}, 0x0304};

#define EXAMPLE_BYTES        \
    SLICE("\1\12\2\1"        \
          "\3\0\0\0"         \
          "\2\0\0\0"         \
          "\4\3\0\0\0\0\0\0" \
          "keyva")

static bool survives_encoding(struct change change) {
    struct buffer buffer = {.memory = &(struct memory){0}};
    change_encode(&buffer, &change);
    struct slice bytes = buffer_slice(&buffer);
    bool decoded = change_decode(&bytes, &change);
    buffer_release(&buffer);
    return decoded;
}

TEST(a_record_has_the_documented_bytes) {
    struct buffer buffer = {.memory = &(struct memory){0}};
    change_encode(&buffer, &example);
    assert_slice_equal(buffer_slice(&buffer), EXAMPLE_BYTES);
    buffer_release(&buffer);

    struct slice bytes = EXAMPLE_BYTES;
    struct change change;
    assert_true(change_decode(&bytes, &change));
    assert_int_equal(bytes.length, 0);
    assert_true(change.kind == example.kind && change.cause == example.cause);
    assert_true(change.key.database == example.key.database && change.number == example.number);
    assert_slice_equal(change.key.name, example.key.name);
    assert_slice_equal(change.value, example.value);
}

TEST(a_record_cut_short_anywhere_is_refused) {
    for (size_t length = 0; length < EXAMPLE_BYTES.length; length++)
        assert_false(change_decode(&(struct slice){EXAMPLE_BYTES.data, length}, &(struct change){0}));
}

TEST(a_record_with_an_impossible_field_is_refused) {
    assert_false(survives_encoding((struct change){CHANGE_KINDS}));
    assert_false(survives_encoding((struct change){CHANGE_SET, CHANGE_CAUSES}));
    assert_false(survives_encoding((struct change){CHANGE_SET, .number = -1}));
    assert_false(
        survives_encoding((struct change){CHANGE_SETRANGE, .value = SLICE("x"), .number = STRING_MAX}));
    assert_true(
        survives_encoding((struct change){CHANGE_SETRANGE, .value = SLICE("x"), .number = STRING_MAX - 1}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_has_the_documented_bytes),
        cmocka_unit_test(a_record_cut_short_anywhere_is_refused),
        cmocka_unit_test(a_record_with_an_impossible_field_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
