#include "keyspace/base/number.h"

#include "tests/unit/support.h"

/* The model: a text is a number exactly if libc prints that number as the same text. */
static void expect_libc_agrees(const char *text) {
    char printed[32];
    int64_t expected = strtoll(text, NULL, 10), parsed = 0;
    snprintf(printed, sizeof printed, "%" PRId64, expected);
    bool canonical = strcmp(printed, text) == 0;
    if (number_parse(slice_of(text), &parsed) != canonical) fail_msg("wrong verdict on '%s'", text);
    if (canonical) assert_int_equal(parsed, expected);

    char formatted[NUMBER_TEXT_MAX];
    size_t length = number_format(formatted, expected);
    assert_slice_equal(((struct slice){formatted, length}), slice_of(printed));
}

TEST(only_the_canonical_form_is_a_number) {
    const char *texts[] = {"0",  "-1", "",   "-",   "-0",  "00",  "01",  "-01",
                           "+1", " 1", "1 ", "1.0", "1e3", "--1", "\xb1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) expect_libc_agrees(texts[i]);
    assert_false(number_parse(SLICE("1\0"), &(int64_t){0}));
}

TEST(the_range_is_exactly_that_of_64_bits) {
    const char *texts[] = {"9223372036854775807",  "9223372036854775808", "-9223372036854775808",
                           "-9223372036854775809", "9999999999999999999", "18446744073709551617"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) expect_libc_agrees(texts[i]);
}

TEST(random_texts_are_read_and_written_as_libc_does) {
    struct random random = seeded_random();
    for (int round = 0; round < 20000; round++) {
        char text[24] = {0};
        for (size_t i = random_below(&random, 22); i-- > 0;)
            text[i] = "0123456789-+/:"[random_below(&random, one_in(&random, 10) ? 14 : 10)];
        if (one_in(&random, 3)) text[0] = '-';
        expect_libc_agrees(text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_canonical_form_is_a_number),
        cmocka_unit_test(the_range_is_exactly_that_of_64_bits),
        cmocka_unit_test(random_texts_are_read_and_written_as_libc_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
