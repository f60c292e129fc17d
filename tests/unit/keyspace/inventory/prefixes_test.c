#include "keyspace/inventory/prefixes.h"

#include "keyspace/base/glob.h"
#include "keyspace/inventory/inventory.h"
#include "tests/unit/support.h"

static struct prefixes prefixes;

TEST(ids_become_stars) {
    const char *cases[][2] = {
        {"user:123:cart", "user:*:cart"},
        {"user_123_cart", "user_*_cart"},
        {"{user:7}:orders:2024-01-31", "{user:*}:orders:*"},
        {"sess_ab12Cd-xy_word", "sess_*"},
        {"celery-task-meta-12345678-abcd-4bca-face-0123456789ab", "celery-task-meta-*"},
        {"job:deadbeef-1234-4bca-face-0123456789ab:state", "job:*:state"},
        {"3f2504e0-4f89-11d3-9a0c-0305e82c3301", "???????\?-???\?-???\?-*"},
        {":1:django.contrib.sessions.cachek2j4h5g6f7d8s9a0", ":1:django.contrib.sessions.*"},
        {"rate:10.0.0.1", "rate:*"},
        {"user123", "user*"},
        {"sessionfa9e8d", "session*"},
        {"12345", "[0-9]*"},
        {"config:flags", "config:flags"},
        {"a[b]*\\", "a?b]??"},
        {"\xac\xed\x05t\x0buser:9", "\xac\xed\x05t\x0buser:*"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pattern pattern;
        pattern_of_name(&pattern, slice_of(cases[i][0]));
        assert_slice_equal(pattern_text(&pattern), slice_of(cases[i][1]));
    }
}

static struct slice random_name(struct random *random, char *name, size_t length, const char *alphabet) {
    for (size_t i = 0; i < length; i++) name[i] = alphabet[random_below(random, strlen(alphabet))];
    return (struct slice){name, length};
}

TEST(a_pattern_matches_its_name_however_it_is_widened) {
    static const char *const alphabets[] = {"ab1xZ:-_*?[]\\^\xff", "abxy:", "0123abcdef", "0a-", "xyz", ":"};
    struct random random = seeded_random();
    for (size_t round = 0; round < 20000; round++) {
        char bytes[300];
        size_t length = 1 + random_below(&random, one_in(&random, 5) ? sizeof bytes : 40);
        struct slice name = random_name(&random, bytes, length, alphabets[round % COUNT_OF(alphabets)]);
        struct pattern pattern;
        pattern_of_name(&pattern, name);
        assert_true(glob_match(pattern_text(&pattern), name, false));
        pattern_widen(&pattern, random_below(&random, pattern.length + 1U));
        assert_true(glob_match(pattern_text(&pattern), name, false));
    }
}

static uint64_t keys_of(const char *pattern) {
    for (size_t i = 0; i < prefixes.count; i++)
        if (slice_equal(pattern_text(&prefixes.rows[i].pattern), slice_of(pattern)))
            return prefixes.rows[i].figures.keys;
    return 0;
}

static void add(struct slice name) {
    prefixes_add_key(&prefixes, name, &(struct figures){1, 64});
}

static void add_word(struct random *random, const char *prefix) {
    char word[9] = {0}, name[32];
    random_name(random, word, sizeof word - 1, "ghijklmnopqrstuvwxyz");
    snprintf(name, sizeof name, "%s%s", prefix, word);
    add(slice_of(name));
}

TEST(ids_that_look_like_words_merge_and_a_latecomer_gets_a_row) {
    enum {
        EACH = 10000
    };
    struct random random = seeded_random();
    prefixes = (struct prefixes){0};
    for (size_t i = 0; i < EACH; i++) {
        add_word(&random, "user:");
        add_word(&random, "session");
        add(random_bytes(&random, (char[16]){0}, 16));
        if (i % 10 == 0 && i >= EACH / 2) add(SLICE("user:7:cart"));
    }
    prefixes_settle(&prefixes);
    assert_in_range(keys_of("user:*"), EACH * 9 / 10, EACH + 10);
    assert_in_range(keys_of("session*"), EACH * 9 / 10, EACH);
    assert_in_range(keys_of("user:*:cart"), EACH / 20 - 10, EACH / 20);
    uint64_t total = 0;
    for (size_t i = 0; i < prefixes.count; i++) total += prefixes.rows[i].figures.keys;
    assert_int_equal(total, 3 * EACH + EACH / 20);
}

TEST(rows_of_any_weight_and_depth_make_room) {
    struct random random = seeded_random();
    prefixes = (struct prefixes){0};
    uint64_t total = 0;
    for (size_t i = 0; i < 5000; i++) {
        char bytes[120];
        struct figures figures = {1 + (random_next(&random) >> (20 + random_below(&random, 44)))};
        prefixes_add_key(&prefixes,
                         random_name(&random, bytes, 1 + random_below(&random, sizeof bytes), ":::::::x"),
                         &figures);
        total += figures.keys;
    }
    for (size_t i = 0; i < prefixes.count; i++) total -= prefixes.rows[i].figures.keys;
    assert_int_equal(total, 0);
}

TEST(each_deadline_lies_in_its_span) {
    for (uint64_t seconds = 0; seconds < span_start(SPANS); seconds += 1 + seconds / 1000)
        assert_in_range(seconds, span_start(span_at(seconds)), span_start(span_at(seconds) + 1) - 1);
    assert_int_equal(span_at(UINT64_MAX), SPANS - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_become_stars),
        cmocka_unit_test(a_pattern_matches_its_name_however_it_is_widened),
        cmocka_unit_test(ids_that_look_like_words_merge_and_a_latecomer_gets_a_row),
        cmocka_unit_test(rows_of_any_weight_and_depth_make_room),
        cmocka_unit_test(each_deadline_lies_in_its_span),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
