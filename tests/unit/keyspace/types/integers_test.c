#include "keyspace/types/integers.h"
#include "tests/unit/support.h"

enum {
    CANDIDATES = 201
};

/* They rise with the index, and have every length and both signs. */
static int64_t candidate(size_t index) {
    int64_t place = (int64_t)index - CANDIDATES / 2, distance = llabs(place);
    if (distance == CANDIDATES / 2) return place < 0 ? INT64_MIN : INT64_MAX;
    int64_t magnitude = distance + (distance > 38 ? (int64_t)1 << (distance - 38) : 0);
    return place < 0 ? -magnitude : magnitude;
}

static struct slice spell(char room[NUMBER_TEXT_MAX], size_t index) {
    return (struct slice){room, number_format(room, candidate(index))};
}

TEST(searches_and_merges_agree_with_a_row_of_flags) {
    struct random random = seeded_random();
    struct memory memory = {0};
    char room[NUMBER_TEXT_MAX];
    for (unsigned round = 0; round < 400; round++) {
        struct buffer first = {.memory = &memory}, second = first, expected = first, merged = first;
        unsigned kept = round % 8;
        uint64_t first_odds = 1 << random_below(&random, 9), second_odds = 1 << random_below(&random, 9);
        size_t offsets[CANDIDATES], count = 0, leading;
        for (size_t i = 0; i < CANDIDATES; i++) {
            bool in_first = one_in(&random, first_odds), in_second = one_in(&random, second_odds);
            unsigned where = !in_second ? INTEGERS_FIRST_ONLY
                             : in_first ? INTEGERS_BOTH
                                        : INTEGERS_SECOND_ONLY;
            offsets[i] = first.length;
            count += in_first;
            if (in_first) pack_append(&first, spell(room, i));
            if (in_second) pack_append(&second, spell(room, i));
            if ((in_first || in_second) && kept & where) pack_append(&expected, spell(room, i));
        }
        struct slice integers = buffer_slice(&first);
        for (size_t i = 0; i < CANDIDATES; i++)
            assert_int_equal(integers_size_before(integers, spell(room, i)), offsets[i]);
        assert_int_equal(integers_count(integers), count);
        assert_slice_equal(integers_leading(integers, CANDIDATES, &leading), integers);
        assert_int_equal(leading, count);
        integers_merge(integers, buffer_slice(&second), kept, &merged);
        assert_slice_equal(buffer_slice(&merged), buffer_slice(&expected));
        buffer_release(&first);
        buffer_release(&second);
        buffer_release(&expected);
        buffer_release(&merged);
    }
}

TEST(a_leading_run_ends_at_a_repeat_a_fall_another_spelling_or_the_limit) {
    const struct slice run = SLICE("\0011\0012"),
                       packs[] = {SLICE("\0011\0012\0012"), SLICE("\0011\0012\002-3"),
                                  SLICE("\0011\0012\00203"), SLICE("\0011\0012\0")};
    size_t count;
    for (size_t i = 0; i < COUNT_OF(packs); i++)
        assert_slice_equal(integers_leading(packs[i], 9, &count), run);
    assert_slice_equal(integers_leading(run, 1, &count), SLICE("\0011"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_and_merges_agree_with_a_row_of_flags),
        cmocka_unit_test(a_leading_run_ends_at_a_repeat_a_fall_another_spelling_or_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
