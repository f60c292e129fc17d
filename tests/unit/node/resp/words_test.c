#include "node/resp/words.h"

#include "tests/unit/support.h"

/* `expected` has each word in angle brackets, and ends with ! if a quote is unbalanced. */
static void expect_split(struct slice line, struct slice expected) {
    struct buffer found = {.memory = &(struct memory){0}};
    char *space = memory_or_abort(malloc(MAX(line.length, 1)));
    struct slice word;
    enum word_result result;
    while ((result = words_next(&line, space, &word)) == WORD_FOUND) {
        buffer_append(&found, SLICE("<"));
        buffer_append(&found, word);
        buffer_append(&found, SLICE(">"));
    }
    if (result == WORD_UNBALANCED) buffer_append(&found, SLICE("!"));
    free(space);
    assert_slice_equal(buffer_slice(&found), expected);
    buffer_release(&found);
}

#define EXPECT_SPLIT(line, expected) expect_split(SLICE(line), SLICE(expected))

TEST(spaces_of_any_kind_part_words) {
    EXPECT_SPLIT("", "");
    EXPECT_SPLIT(" \t\r\n", "");
    EXPECT_SPLIT("  SET\tkey\rvalue \r\n", "<SET><key><value>");
    EXPECT_SPLIT("\va\vb", "<a\vb>");
    EXPECT_SPLIT("a\\n #b \xc3\xa9", "<a\\n><#b><\xc3\xa9>");
}

TEST(double_quotes_take_escapes) {
    EXPECT_SPLIT("\"a b\" \"\" x\"y z\"", "<a b><><xy z>");
    EXPECT_SPLIT("\"\\n\\r\\t\\b\\a\\\\\\\"\\q\"", "<\n\r\t\b\a\\\"q>");
    EXPECT_SPLIT("\"\\x41\\xfF\\x00\\x4g\\x4\"", "<A\xff\0x4gx4>");
}

TEST(single_quotes_take_only_an_escaped_quote) {
    EXPECT_SPLIT("'a\\'b\\n\"' ''", "<a'b\\n\"><>");
}

TEST(a_quote_must_be_closed_and_end_its_word) {
    EXPECT_SPLIT("a \"b", "<a>!");
    EXPECT_SPLIT("it's", "!");
    EXPECT_SPLIT("\"a\"b", "!");
    EXPECT_SPLIT("'a''b'", "!");
    EXPECT_SPLIT("\"a\\", "!");
    EXPECT_SPLIT("\"a\\x4", "!");
    EXPECT_SPLIT("'a\\'", "!");
}

TEST(any_bytes_survive_being_quoted) {
    struct random random = seeded_random();
    struct memory memory = {0};
    for (int round = 0; round < 2000; round++) {
        struct buffer line = {.memory = &memory}, expected = {.memory = &memory};
        for (size_t words = random_below(&random, 4); words-- > 0;) {
            buffer_append(&line, SLICE(" \""));
            buffer_append(&expected, SLICE("<"));
            for (size_t length = random_below(&random, 12); length-- > 0;) {
                int c = (int)random_below(&random, 256);
                buffer_printf(&line, c == '"' || c == '\\' || one_in(&random, 3) ? "\\x%02x" : "%c", c);
                buffer_printf(&expected, "%c", c);
            }
            buffer_append(&line, SLICE("\""));
            buffer_append(&expected, SLICE(">"));
        }
        expect_split(buffer_slice(&line), buffer_slice(&expected));
        buffer_release(&line);
        buffer_release(&expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spaces_of_any_kind_part_words),
        cmocka_unit_test(double_quotes_take_escapes),
        cmocka_unit_test(single_quotes_take_only_an_escaped_quote),
        cmocka_unit_test(a_quote_must_be_closed_and_end_its_word),
        cmocka_unit_test(any_bytes_survive_being_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
