#include "keyspace/base/buffer.h"

#include "tests/unit/support.h"

TEST(a_buffer_holds_what_a_plain_array_would_and_accounts_for_it) {
    struct random random = seeded_random();
    struct memory memory = {0};
    struct buffer buffer = {.memory = &memory};
    static char model[64 * KIB];
    size_t length = 0;
    for (int step = 0; step < 20000; step++) {
        size_t count = random_below(&random, one_in(&random, 20) ? 2000 : 80);
        if (one_in(&random, 200)) {
            buffer_release(&buffer);
            length = 0;
        } else if (one_in(&random, 20) || length + count > sizeof model) {
            count = random_below(&random, length + 1);
            buffer_drop_front(&buffer, count);
            length -= count;
            memmove(model, model + count, length);
        } else {
            buffer_append(&buffer, random_bytes(&random, model + length, count));
            length += count;
        }
        assert_slice_equal(buffer_slice(&buffer), ((struct slice){model, length}));
        assert_int_equal(memory.used, buffer.capacity);
    }
    buffer_release(&buffer);
    assert_int_equal(memory.used, 0);
}

TEST(printing_appends_text_of_any_length) {
    for (int width = 1; width < 600; width++) {
        struct buffer buffer = {.memory = &(struct memory){0}};
        char expected[700];
        snprintf(expected, sizeof expected, "<%*d", width, 7);
        buffer_append(&buffer, SLICE("<"));
        buffer_printf(&buffer, "%*d", width, 7);
        assert_slice_equal(buffer_slice(&buffer), slice_of(expected));
        buffer_release(&buffer);
    }
}

TEST(a_long_run_of_appends_grows_the_buffer_only_a_few_times) {
    struct buffer buffer = {.memory = &(struct memory){0}};
    size_t growths = 0;
    while (buffer.length < MIB) {
        size_t capacity = buffer.capacity;
        buffer_append(&buffer, SLICE("0123456789"));
        growths += buffer.capacity != capacity;
    }
    assert_in_range(growths, 1, 25);
    buffer_release(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_holds_what_a_plain_array_would_and_accounts_for_it),
        cmocka_unit_test(printing_appends_text_of_any_length),
        cmocka_unit_test(a_long_run_of_appends_grows_the_buffer_only_a_few_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
