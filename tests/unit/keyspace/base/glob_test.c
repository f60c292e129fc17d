#include "keyspace/base/glob.h"

#include "tests/unit/support.h"

#include <ctype.h>

/* Returns what follows the class that starts at `p`, just after its `[`. */
static const char *model_class(const char *p, char byte, bool *admits) {
    bool negated = *p == '^', listed = false;
    for (p += negated; *p && *p != ']'; p++) {
        if (p[0] == '\\' && p[1]) {
            listed |= *++p == byte;
        } else if (p[1] == '-' && p[2]) {
            listed |= (p[0] <= byte && byte <= p[2]) || (p[2] <= byte && byte <= p[0]);
            p += 2;
        } else {
            listed |= *p == byte;
        }
    }
    *admits = listed != negated;
    return *p ? p + 1 : p;
}

/* Tries every length for every star. */
static bool model(const char *pattern, const char *text) { // NOLINT(misc-no-recursion)
    if (*pattern == '*') return model(pattern + 1, text) || (*text && model(pattern, text + 1));
    if (!*pattern || !*text) return *pattern == *text;
    if (*pattern == '[') {
        bool admits;
        const char *rest = model_class(pattern + 1, *text, &admits);
        return admits && model(rest, text + 1);
    }
    if (*pattern == '?') return model(pattern + 1, text + 1);
    if (*pattern == '\\' && pattern[1]) pattern++;
    return *pattern == *text && model(pattern + 1, text + 1);
}

/* Unterminated and of its exact size, so that AddressSanitizer sees a read past the end. */
static struct slice draw(struct random *random, const char *alphabet, size_t longest) {
    size_t length = 1 + random_below(random, longest);
    char *bytes = malloc(length);
    for (size_t i = 0; i < length; i++) bytes[i] = alphabet[random_below(random, strlen(alphabet))];
    return (struct slice){bytes, length};
}

static char *terminated(struct slice slice, bool lower_case) {
    char *text = strndup(slice.data, slice.length);
    for (char *at = text; lower_case && *at; at++) *at = (char)tolower(*at);
    return text;
}

TEST(it_agrees_with_a_recursive_matcher) {
    struct random random = seeded_random();
    size_t matches = 0;
    for (size_t round = 0; round < 200000; round++) {
        bool ignore_case = round % 2;
        struct slice pattern = draw(&random, "aabB****??[[]]^--\\", 8),
                     text = draw(&random, "aaabbAB]^-\\*", 6);
        char *model_pattern = terminated(pattern, ignore_case), *model_text = terminated(text, ignore_case);
        bool expected = model(model_pattern, model_text);
        if (glob_match(pattern, text, ignore_case) != expected)
            fail_msg("round %zu: %s on %s should give %d", round, model_pattern, model_text, expected);
        matches += expected;
        free(model_pattern);
        free(model_text);
        free((void *)pattern.data);
        free((void *)text.data);
    }
    assert_true(matches > 10000);
}

TEST(odd_patterns_mean_what_they_do_in_redis) {
    static const struct {
        const char *pattern, *text;
        bool matches;
    } cases[] = {
        {"[z-a]", "m", true}, {"[!a]", "b", false}, {"[^a]", "b", true},     {"[a", "a", true},
        {"[", "[", false},    {"[^", "x", true},    {"[]]", "]", false},     {"[\\]]", "]", true},
        {"[a-]", "^", true},  {"[a-", "-", true},   {"[\\a-c]", "b", false}, {"\\", "\\", true},
        {"\\*", "a", false},  {"", "", true},       {"**", "", false},       {"a**", "a", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (glob_match(slice_of(cases[i].pattern), slice_of(cases[i].text), false) != cases[i].matches)
            fail_msg("%s on %s should give %d", cases[i].pattern, cases[i].text, cases[i].matches);
}

TEST(a_nul_is_an_ordinary_byte) {
    assert_true(glob_match(SLICE("a\0?"), SLICE("a\0\0"), false));
    assert_false(glob_match(SLICE("a\0b"), SLICE("a\0c"), false));
}

TEST(many_stars_neither_exhaust_the_stack_nor_take_exponential_time) {
    static char pattern[MIB], text[MIB];
    memset(text, 'a', sizeof text);
    for (size_t i = 0; i < sizeof pattern; i++) pattern[i] = i % 2 ? 'a' : '*';
    assert_true(
        glob_match((struct slice){pattern, sizeof pattern}, (struct slice){text, sizeof text}, false));
    pattern[sizeof pattern - 1] = 'b';
    assert_false(
        glob_match((struct slice){pattern, sizeof pattern}, (struct slice){text, sizeof text}, false));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_a_recursive_matcher),
        cmocka_unit_test(odd_patterns_mean_what_they_do_in_redis),
        cmocka_unit_test(a_nul_is_an_ordinary_byte),
        cmocka_unit_test(many_stars_neither_exhaust_the_stack_nor_take_exponential_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
