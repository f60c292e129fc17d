#include "node/config/load.h"
#include "node/config/settings.h"
#include "tests/unit/support.h"

static void write_random_lines(struct random *random, struct buffer *text) {
    static const char *const patterns[] = {"*", "a*",  "a:b*", "'x y'", "\"\\x00\\\"\\n\"",
                                           "#", "max", "''",   "\\'"};
    static const char *const options[] = {"default 5", "max 3", "MAX 9",  "jitter 0",
                                          "jitter 7%", "max",   "b max 1"};
    text->length = 0;
    for (size_t lines = random_below(random, 4); lines > 0; lines--) {
        buffer_printf(text, "ttl-rule %s%s", one_in(random, 3) ? "add " : "",
                      patterns[random_below(random, COUNT_OF(patterns))]);
        for (size_t count = random_below(random, 3); count > 0; count--)
            buffer_printf(text, " %s", options[random_below(random, COUNT_OF(options))]);
        buffer_printf(text, "\n");
    }
}

TEST(whatever_loads_reads_back_and_replaces_a_replicas_rules) {
    static struct config primary, replica, typed;
    struct random random = seeded_random();
    struct buffer text = {.memory = &(struct memory){0}}, problem = text;
    const struct setting *setting = setting_find(SLICE("ttl-rule"));
    config_set_defaults(&primary);
    replica = typed = primary;
    size_t rules = 0;
    for (size_t round = 0; round < 1000; round++) {
        write_random_lines(&random, &text);
        primary.ttl_rules.count = problem.length = 0;
        bool loaded = config_load_text(&primary, buffer_slice(&text), "test", &problem);
        assert_int_equal(loaded, problem.length == 0);
        rules += primary.ttl_rules.count;

        text.length = 0;
        config_format_shard(&primary, &text);
        assert_true(config_load_shard(&replica, buffer_slice(&text), &problem));
        text.length = 0;
        setting_format(setting, &primary, &text);
        assert_true(setting_parse(setting, &typed, buffer_slice(&text), &problem));
        size_t size = offsetof(struct ttl_rules, rules) + primary.ttl_rules.count * sizeof(struct ttl_rule);
        assert_memory_equal(&replica.ttl_rules, &primary.ttl_rules, size);
        assert_memory_equal(&typed.ttl_rules, &primary.ttl_rules, size);
    }
    assert_true(rules > 100);
    buffer_release(&text);
    buffer_release(&problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_loads_reads_back_and_replaces_a_replicas_rules)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
