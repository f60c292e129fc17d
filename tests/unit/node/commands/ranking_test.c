#include "node/commands/ranking.h"
#include "tests/unit/support.h"

enum {
    MOST = 300,
    TEXT_MAX = 11,
};

static int compare_naively(const void *left, const void *right, void *is_descending) {
    const struct contender *a = left, *b = right;
    int difference = memcmp(a->text.data, b->text.data, MIN(a->text.length, b->text.length));
    if (difference == 0) difference = (int)a->text.length - (int)b->text.length;
    if (difference == 0) return (int)a->position - (int)b->position;
    return *(bool *)is_descending ? -difference : difference;
}

TEST(the_wanted_ranks_are_those_of_a_stable_sort) {
    struct random random = seeded_random();
    char texts[MOST][TEXT_MAX];
    struct contender actual[MOST], expected[MOST];
    for (int round = 0; round < 300; round++) {
        struct ranking ranking = {actual, random_below(&random, MOST), one_in(&random, 2)};
        ranking.end = random_below(&random, ranking.count + 1);
        ranking.first = random_below(&random, ranking.end + 1);
        for (size_t i = 0; i < ranking.count; i++) {
            for (size_t at = 0; at < TEXT_MAX; at++) texts[i][at] = one_in(&random, 8) ? '\xff' : '\0';
            struct slice text = {texts[i], random_below(&random, TEXT_MAX + 1)};
            actual[i] = expected[i] = (struct contender){ranking_order_of_text(text), text, i};
        }
        ranking_settle(&ranking, &random);
        qsort_r(expected, ranking.count, sizeof *expected, compare_naively, &ranking.is_descending);
        for (size_t i = ranking.first; i < ranking.end; i++)
            assert_int_equal(actual[i].position, expected[i].position);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_wanted_ranks_are_those_of_a_stable_sort)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
