#include "node/messages/monitor.h"

#include "node/node.h"
#include "tests/unit/support.h"

TEST(a_unit_whose_lines_overflow_does_not_silence_the_next) {
    static struct node node;
    list_init(&node.monitors);
    node.monitor_lines = (struct reply){.bytes.memory = &node.memory, .limit = 16};
    reply_status(&node.monitor_lines, SLICE("a line that passes the limit"));
    assert_true(node.monitor_lines.overflowed);
    monitor_flush(&node);

    reply_status(&node.monitor_lines, SLICE("short"));
    assert_slice_equal(buffer_slice(&node.monitor_lines.bytes), SLICE("+short\r\n"));
    monitor_flush(&node);
    assert_int_equal(node.memory.used, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_unit_whose_lines_overflow_does_not_silence_the_next)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
