#include "node/resp/reply.h"

#include "tests/unit/support.h"

static struct memory memory;
static struct reply reply = {.bytes.memory = &memory};

/* Also leaves the reply as new. */
static void expect_bytes(struct slice expected) {
    assert_slice_equal(buffer_slice(&reply.bytes), expected);
    assert_false(reply.overflowed);
    buffer_release(&reply.bytes);
    reply.resp3 = false;
}

static void write_shapes_that_differ(void) {
    reply_null(&reply);
    reply_map(&reply, 5);
    reply_push(&reply, 3);
    reply_verbatim(&reply, SLICE("a\r\nb"));
}

TEST(resp3_has_its_own_shapes_and_resp2_the_nearest) {
    reply.resp3 = true;
    write_shapes_that_differ();
    expect_bytes(SLICE("_\r\n%5\r\n>3\r\n=8\r\ntxt:a\r\nb\r\n"));
    write_shapes_that_differ();
    expect_bytes(SLICE("$-1\r\n*10\r\n*3\r\n$4\r\na\r\nb\r\n"));
}

TEST(the_other_shapes_are_the_same_in_both) {
    for (int version = 2; version <= 3; version++) {
        reply.resp3 = version == 3;
        reply_array(&reply, 3);
        reply_ok(&reply);
        reply_integer(&reply, INT64_MIN);
        reply_text(&reply, "");
        expect_bytes(SLICE("*3\r\n+OK\r\n:-9223372036854775808\r\n$0\r\n\r\n"));
    }
}

TEST(text_in_a_line_cannot_forge_another_reply) {
    reply_error(&reply, SLICE("ERR a\r\n+OK"));
    reply_status(&reply, SLICE("\nb\r"));
    expect_bytes(SLICE("-ERR a  +OK\r\n+ b \r\n"));
}

TEST(integers_and_bulks_of_every_size_match_printf) {
    struct random random = seeded_random();
    struct buffer model = {.memory = &memory};
    char space[1100];
    for (int length = 0; length < (int)sizeof space; length++) {
        struct slice bytes = random_bytes(&random, space, (size_t)length);
        reply_integer(&reply, length - 200);
        reply_bulk(&reply, bytes);
        buffer_printf(&model, ":%d\r\n$%d\r\n", length - 200, length);
        buffer_append(&model, bytes);
        buffer_append(&model, SLICE("\r\n"));
    }
    expect_bytes(buffer_slice(&model));
    buffer_release(&model);
}

TEST(a_reply_past_the_limit_is_dropped_and_flagged) {
    reply_ok(&reply);
    assert_null(reply_reserve(&reply, REPLY_MAX));
    write_shapes_that_differ();
    assert_true(reply.overflowed);
    assert_int_equal(reply.bytes.length, 0);
    buffer_release(&reply.bytes);
    reply.overflowed = false;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resp3_has_its_own_shapes_and_resp2_the_nearest),
        cmocka_unit_test(the_other_shapes_are_the_same_in_both),
        cmocka_unit_test(text_in_a_line_cannot_forge_another_reply),
        cmocka_unit_test(integers_and_bulks_of_every_size_match_printf),
        cmocka_unit_test(a_reply_past_the_limit_is_dropped_and_flagged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
