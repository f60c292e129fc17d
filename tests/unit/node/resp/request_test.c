#include "node/resp/request.h"

#include "tests/unit/node/resp/transcript.h"
#include "tests/unit/support.h"

static struct memory memory;

static void expect_in_pieces(struct slice bytes, size_t step, bool trusted, struct slice expected) {
    struct buffer transcript = {.memory = &memory};
    transcribe(&transcript, bytes, step, trusted);
    assert_slice_equal(buffer_slice(&transcript), expected);
    buffer_release(&transcript);
}

static void expect_however_cut(const char *bytes, bool trusted, const char *expected) {
    for (size_t step = 1; step <= strlen(bytes); step++)
        expect_in_pieces(slice_of(bytes), step, trusted, slice_of(expected));
}

static void expect(const char *bytes, const char *expected) {
    expect_however_cut(bytes, true, expected);
}

static void append_repeated(struct buffer *buffer, char c, size_t count) {
    memset(buffer_reserve(buffer, count), c, count);
    buffer->length += count;
}

TEST(arrays_and_inline_commands_may_be_mixed) {
    expect("*2\r\n$3\r\nGET\r\n$0\r\n\r\nPING\nSET \"a b\" 'c'\r\n*1\r\n$10\r\n\r\n*1\r\n$1\r\n\r\n",
           "<GET><>;<PING>;<SET><a b><c>;<\r\n*1\r\n$1\r\n>;");
}

TEST(empty_requests_have_no_arguments) {
    expect("\r\n*0\r\n*-1\r\n \n", ";;;;");
}

TEST(an_unfinished_request_waits) {
    expect("PING\r\nPING\r", "<PING>;...");
    expect("*2\r\n$1\r\na\r\n$1\r\nb\r", "...");
    expect("*8388608\r\n$536870912\r\n", "...");
}

TEST(a_malformed_request_gets_the_words_of_redis) {
    expect("PING\n*x\r\n", "<PING>;!invalid multibulk length");
    expect("*01\r\n", "!invalid multibulk length");
    expect("*\r\n", "!invalid multibulk length");
    expect("*8388609\r\n", "!invalid multibulk length");
    expect("*1\r\n:1\r\n", "!expected '$', got ':'");
    expect("*1\r\n$-1\r\n", "!invalid bulk length");
    expect("*1\r\n$1\rx", "!invalid bulk length");
    expect("*1\r\n$536870913\r\n", "!invalid bulk length");
    expect("*2\r\n$1\r\na\r\n$1\r\nbc\r\n", "!invalid CRLF in request");
    expect("SET a \"b\r\n", "!unbalanced quotes in request");
}

TEST(before_auth_only_small_requests_pass) {
    expect_however_cut("*10\r\n$16384\r\n", false, "...");
    expect_however_cut("*11\r\n", false, "!unauthenticated multibulk length");
    expect_however_cut("*1\r\n$16385\r\n", false, "!unauthenticated bulk length");
}

TEST(a_line_that_never_ends_is_refused) {
    const char *cases[][2] = {{"a", "!too big inline request"},
                              {"*", "!too big mbulk count string"},
                              {"*1\r\n$", "!too big bulk count string"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer bytes = {.memory = &memory};
        buffer_append(&bytes, slice_of(cases[i][0]));
        append_repeated(&bytes, '1', REQUEST_LINE_MAX - 1);
        expect_in_pieces(buffer_slice(&bytes), 5000, true, SLICE("..."));
        buffer_append(&bytes, SLICE("1"));
        expect_in_pieces(buffer_slice(&bytes), 5000, true, slice_of(cases[i][1]));
        buffer_release(&bytes);
    }
}

TEST(a_batch_of_the_longest_inline_commands_fits) {
    struct buffer bytes = {.memory = &memory}, expected = {.memory = &memory};
    for (const char *letter = "abcde"; *letter; letter++) {
        append_repeated(&bytes, *letter, REQUEST_LINE_MAX);
        buffer_append(&bytes, SLICE("\n"));
        buffer_append(&expected, SLICE("<"));
        append_repeated(&expected, *letter, REQUEST_LINE_MAX);
        buffer_append(&expected, SLICE(">;"));
    }
    expect_in_pieces(buffer_slice(&bytes), SIZE_MAX, true, buffer_slice(&expected));
    buffer_release(&bytes);
    buffer_release(&expected);
}

static void append_random_request(struct random *random, struct buffer *bytes, struct buffer *expected) {
    size_t count = random_below(random, one_in(random, 30) ? 300 : 5);
    buffer_printf(bytes, "*%zu\r\n", count);
    while (count-- > 0) {
        char space[1200];
        struct slice argument =
            random_bytes(random, space, random_below(random, one_in(random, 50) ? 1200 : 20));
        buffer_printf(bytes, "$%zu\r\n", argument.length);
        buffer_append(bytes, argument);
        buffer_append(bytes, SLICE("\r\n"));
        buffer_append(expected, SLICE("<"));
        buffer_append(expected, argument);
        buffer_append(expected, SLICE(">"));
    }
    buffer_append(expected, SLICE(";"));
}

TEST(random_pipelines_come_out_as_they_went_in) {
    struct random random = seeded_random();
    for (int round = 0; round < 200; round++) {
        struct buffer bytes = {.memory = &memory}, expected = {.memory = &memory};
        for (int i = 0; i < 10; i++) append_random_request(&random, &bytes, &expected);
        expect_in_pieces(buffer_slice(&bytes), SIZE_MAX, true, buffer_slice(&expected));
        expect_in_pieces(buffer_slice(&bytes), 1 + random_below(&random, 100), true, buffer_slice(&expected));
        buffer_release(&bytes);
        buffer_release(&expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_and_inline_commands_may_be_mixed),
        cmocka_unit_test(empty_requests_have_no_arguments),
        cmocka_unit_test(an_unfinished_request_waits),
        cmocka_unit_test(a_malformed_request_gets_the_words_of_redis),
        cmocka_unit_test(before_auth_only_small_requests_pass),
        cmocka_unit_test(a_line_that_never_ends_is_refused),
        cmocka_unit_test(a_batch_of_the_longest_inline_commands_fits),
        cmocka_unit_test(random_pipelines_come_out_as_they_went_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
