#include "deploy/cli/doctor/diagnosis.h"

#include "tests/unit/support.h"

static struct examination examination;
static struct diagnosis diagnosis;

static void expect_only(const char *kind, const char *command) {
    diagnose(&diagnosis, &examination);
    assert_int_equal(diagnosis.count, kind != NULL);
    if (!kind) return;
    assert_string_equal(diagnosis.findings[0].kind, kind);
    assert_string_equal(diagnosis.findings[0].command.text, command);
}

TEST(memory_is_judged_by_its_limit_and_by_what_can_be_evicted) {
    const char *evict = "CONFIG SET maxmemory-policy allkeys-adaptive", *grow = "CONFIG SET maxmemory 1536mb";
    const struct {
        struct vitals vitals;
        uint64_t lasting_percent;
        const char *kind, *command;
    } cases[] = {
        {{700 * MIB, GIB, .policy = "noeviction"}},
        {{900 * MIB, GIB, .policy = "noeviction"}, 0, "memory-limit", evict},
        {{900 * MIB, GIB, .policy = "volatile-lru"}, 60, "memory-limit", evict},
        {{900 * MIB, GIB, .policy = "volatile-lru"}, 40, "eviction", grow},
        {{900 * MIB, GIB, .policy = "allkeys-lfu"}, 60, "eviction", grow},
        {{100 * MIB}, 0, "no-limit", "CONFIG SET maxmemory 200mb"},
        {{400 * MIB, GIB, .spare = 99 * MIB, .clients = 99 * MIB}},
        {{400 * MIB, GIB, .spare = 101 * MIB}, 0, "fragmentation", "MEMORY PURGE"},
        {{400 * MIB, GIB, .clients = 101 * MIB}, 0, "client-buffers", "CONFIG SET maxmemory-clients 100mb"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        examination =
            (struct examination){.patients.count = 2, .total = {1, 100, 0, cases[i].lasting_percent}};
        examination.patients.all[1].vitals = cases[i].vitals;
        expect_only(cases[i].kind, cases[i].command);
    }
}

static void add_keys(const char *name, struct figures figures) {
    prefixes_add_key(&examination.inventory.prefixes, slice_of(name), &figures);
    figures_add(&examination.total, &figures);
}

TEST(a_rule_is_offered_with_a_warning_of_what_else_it_reaches_and_never_for_all_keys) {
    examination = (struct examination){0};
    add_keys("a1b2", (struct figures){1000, MIB, 1000, MIB});
    expect_only("no-ttl", "");

    examination = (struct examination){0};
    add_keys("user:1", (struct figures){1000, MIB, 1000, MIB});
    add_keys("user:1:name", (struct figures){10, KIB, 10, KIB});
    diagnose(&diagnosis, &examination);
    assert_slice_contains(slice_of(diagnosis.findings[0].command.text), "'user:* default 86400 jitter 10'");
    assert_slice_contains(slice_of(diagnosis.findings[0].advice.text), "also matches user:*:name.");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_judged_by_its_limit_and_by_what_can_be_evicted),
        cmocka_unit_test(a_rule_is_offered_with_a_warning_of_what_else_it_reaches_and_never_for_all_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
