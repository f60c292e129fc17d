#include "node/resp/real.h"

#include "tests/unit/support.h"

#include <float.h>
#include <math.h>

enum {
    ROUNDS = 50000
};

TEST(numbers_are_written_as_redis_writes_them) {
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {0, "0"},
        {-0.0, "-0"},
        {-INFINITY, "-inf"},
        {NAN, "nan"},
        {-2.5, "-2.5"},
        {0.1, "0.1"},
        {0.1 + 0.2, "0.30000000000000004"},
        {1e-6, "0.000001"},
        {1e-7, "1e-7"},
        {0.0001234, "1.234e-4"},
        {0.0012345678901234567, "0.0012345678901234567"},
        {1234.5678901234567, "1234.5678901234567"},
        {12345.678901234567, "1.2345678901234567e+4"},
        {1700000000.123456, "1700000000.123456"},
        {0x1p62, "4611686018427387904"},
        {0x1p62 + 1024, "4611686018427389000"},
        {5e18, "5e+18"},
        {1e23, "99999999999999990000000"},
        {DBL_MAX, "1.7976931348623157e+308"},
        {DBL_TRUE_MIN, "5e-324"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_slice_equal(real_format((char[REAL_TEXT_MAX]){0}, cases[i].value), slice_of(cases[i].text));
}

static void check_round_trip(double value) {
    double parsed;
    assert_true(real_parse(real_format((char[REAL_TEXT_MAX]){0}, value), &parsed));
    assert_memory_equal(&parsed, &value, sizeof value);
}

TEST(what_is_written_reads_back_the_same) {
    struct random random = seeded_random();
    for (int exponent = -1074; exponent <= 1023; exponent++) {
        check_round_trip(ldexp(1, exponent));
        check_round_trip(nextafter(ldexp(1, exponent), 0));
    }
    for (unsigned i = 0; i < ROUNDS; i++) {
        double value;
        random_bytes(&random, (char *)&value, sizeof value);
        if (!isnan(value)) check_round_trip(value);
    }
}

TEST(plain_numbers_are_rounded_as_strtod_rounds_them) {
    struct random random = seeded_random();
    for (unsigned i = 0; i < ROUNDS; i++) {
        char text[24] = {0};
        size_t length = 2 + random_below(&random, 20);
        for (size_t at = 0; at < length; at++) text[at] = (char)('0' + random_below(&random, 10));
        text[random_below(&random, length)] = '.';
        if (one_in(&random, 2)) /* Halfway between two doubles. */
            snprintf(text, sizeof text, "%" PRIu64 ".5", random_next(&random) >> 11);
        double value, expected = strtod(text, NULL);
        assert_true(real_parse(slice_of(text), &value));
        assert_memory_equal(&value, &expected, sizeof value);
    }
}

TEST(odd_text_is_refused_or_passes_only_loosely) {
    const struct slice never[] = {SLICE("."),  SLICE("-"),     SLICE("1 "),
                                  SLICE("1e"), SLICE("1.2.3"), SLICE("nan")};
    const struct slice loosely[] = {SLICE(""), SLICE(" 1"), SLICE("1\0x"), SLICE("1e400"), SLICE("1e-400")};
    double value;
    for (size_t i = 0; i < COUNT_OF(never); i++)
        assert_false(real_parse(never[i], &value) || real_parse_loosely(never[i], &value));
    for (size_t i = 0; i < COUNT_OF(loosely); i++)
        assert_true(!real_parse(loosely[i], &value) && real_parse_loosely(loosely[i], &value));

    char zeros[REAL_INPUT_MAX + 1];
    memset(zeros, '0', sizeof zeros);
    assert_true(real_parse((struct slice){zeros, REAL_INPUT_MAX}, &value));
    assert_false(real_parse((struct slice){zeros, REAL_INPUT_MAX + 1}, &value));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_as_redis_writes_them),
        cmocka_unit_test(what_is_written_reads_back_the_same),
        cmocka_unit_test(plain_numbers_are_rounded_as_strtod_rounds_them),
        cmocka_unit_test(odd_text_is_refused_or_passes_only_loosely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
