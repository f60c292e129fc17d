#include "replication/backlog.h"

#include "tests/unit/support.h"

enum {
    ORIGIN = 123456789
};

/* The model is the whole stream in one buffer, with a flag for each offset at which a unit ends. */
static struct memory memory;
static struct buffer stream = {.memory = &memory}, unit_ends = {.memory = &memory};
static struct backlog backlog;

static void finish(void) {
    backlog_destroy(&backlog);
    assert_int_equal(backlog.memory.used, 0);
    buffer_release(&stream);
    buffer_release(&unit_ends);
}

/* A primary appends record by record, and a replica a run of units at once. */
static void append_unit(struct random *random, bool as_primary) {
    static char bytes[150000];
    size_t before = stream.length;
    for (size_t records = 1 + random_below(random, 4); records > 0; records--) {
        size_t length = random_below(random, one_in(random, 200) ? sizeof bytes : 1000);
        struct change change = {CHANGE_SET, .key.name = SLICE("key"),
                                .value = random_bytes(random, bytes, length)};
        change_encode(&stream, &change);
        if (as_primary) backlog_append(&backlog, &change);
    }
    if (as_primary) {
        backlog_end_unit(&backlog);
    } else {
        backlog_append_units(&backlog, slice_skip(buffer_slice(&stream), before));
    }
    memset(buffer_reserve(&unit_ends, stream.length - before), false, stream.length - before);
    unit_ends.length = stream.length;
    unit_ends.data[stream.length - 1] = true;
}

static void check_reading_from(uint64_t offset) {
    while (offset < backlog.end) {
        struct slice records = backlog_read(&backlog, offset);
        assert_in_range(records.length, 1, backlog.end - offset);
        assert_slice_equal(records, ((struct slice){stream.data + (offset - ORIGIN), records.length}));
        offset += records.length;
        assert_true(unit_ends.data[offset - ORIGIN - 1]);
    }
}

TEST(it_reads_back_whole_units_and_keeps_what_is_needed) {
    struct random random = seeded_random();
    backlog_init(&backlog, ORIGIN);
    uint64_t needed = ORIGIN;
    for (size_t step = 0; step < 5000; step++) {
        append_unit(&random, step / 500 % 2);
        assert_int_equal(backlog.end, ORIGIN + stream.length);
        if (!one_in(&random, 50)) continue;
        needed += random_below(&random, backlog.end - needed + 1);
        backlog_trim(&backlog, random_below(&random, MIB), needed);
        assert_in_range(backlog.start, ORIGIN, needed);
        check_reading_from(backlog.start);
        check_reading_from(needed);
    }
    assert_true(backlog.start > ORIGIN);
    finish();
}

TEST(it_fills_its_budget_and_no_more) {
    struct random random = seeded_random();
    backlog_init(&backlog, ORIGIN);
    while (stream.length < 20 * MIB) {
        append_unit(&random, true);
        backlog_trim(&backlog, 4 * MIB, backlog.end);
        assert_true(backlog.memory.used <= 4 * MIB);
    }
    assert_true(backlog.end - backlog.start > MIB);

    backlog_trim(&backlog, 0, backlog.end);
    assert_true(backlog.end - backlog.start < BACKLOG_BLOCK_BYTES);
    append_unit(&random, false);
    check_reading_from(backlog.start);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reads_back_whole_units_and_keeps_what_is_needed),
        cmocka_unit_test(it_fills_its_budget_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
