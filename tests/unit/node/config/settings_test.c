#include "node/config/settings.h"

#include "keyspace/reclaim.h"
#include "tests/unit/support.h"

static struct config config;
static struct memory memory;
static struct buffer text = {.memory = &memory};

static struct slice shown(const char *name) {
    text.length = 0;
    setting_format(setting_find(slice_of(name)), &config, &text);
    return buffer_slice(&text);
}

static bool set(const char *name, struct slice value) {
    text.length = 0;
    return setting_parse(setting_find(slice_of(name)), &config, value, &text);
}

static void expect_shown_as(const char *name, const char *value, const char *expected) {
    if (!set(name, slice_of(value))) fail_msg("%s %s: %.*s", name, value, (int)text.length, text.data);
    assert_slice_equal(shown(name), slice_of(expected));
    assert_true(set(name, slice_of(expected)));
    assert_slice_equal(shown(name), slice_of(expected));
}

static void expect_refused(const char *name, const char *value, const char *reason) {
    struct config before;
    memcpy(&before, &config, sizeof config);
    if (set(name, slice_of(value))) fail_msg("%s %s was accepted", name, value);
    assert_slice_contains(buffer_slice(&text), reason);
    assert_memory_equal(&config, &before, sizeof config);
}

TEST(the_defaults_reach_their_fields) {
    config_set_defaults(&config);
    assert_true(config.bind.count == 2 && !config.bind.addresses[0].optional &&
                config.bind.addresses[1].optional);
    assert_string_equal(config.bind.addresses[1].ip, "::1");
    assert_true(config.port == 6379 && config.protected_mode && config.databases == 16);
    assert_string_equal(config.dir, ".");
    assert_true(config.maxclients == 10000 && config.tcp_keepalive == 300);
    assert_true(config.maxmemory_clients == 2 * GIB && config.client_query_buffer_limit == GIB);
    assert_true(config.maxmemory == 0 && config.maxmemory_policy == EVICT_NOTHING);
    assert_true(config.failure_timeout == 1000 && config.repl_backlog_size == 32 * MIB);
    assert_true(config.write_ack == WRITE_ACK_REPLICAS && config.on_total_loss == ON_TOTAL_LOSS_WAIT);
    assert_false(config.replica_serve_stale_data);
}

TEST(each_row_is_found_by_name_and_has_a_field_of_its_own) {
    for (const struct setting *setting = settings; setting->name; setting++) {
        assert_ptr_equal(setting_find(slice_of(setting->name)), setting);
        assert_true(setting == settings || setting->offset > setting[-1].offset);
    }
    for (const struct setting *setting = settings; setting && setting->name;
         setting = setting_next(setting)) {
        assert_ptr_equal(setting_find(slice_of(setting->name)), setting);
        for (size_t i = 0; i < COUNT_OF(setting->aliases) && setting->aliases[i]; i++)
            assert_ptr_equal(setting_find(slice_of(setting->aliases[i])), setting);
    }
    assert_ptr_equal(setting_find(SLICE("MaxMemory")), setting_find(SLICE("maxmemory")));
    assert_null(setting_find(SLICE("max")));
    assert_null(setting_find(SLICE("port\0")));
}

TEST(the_manual_lists_exactly_the_rows_with_their_defaults_and_scopes) {
    FILE *file = fopen("docs/settings.md", "r");
    if (!file) fail_msg("run this from the root of the repository");
    const struct setting *setting = settings;
    for (char line[1000], expected[200]; file && fgets(line, sizeof line, file);) {
        if (strncmp(line, "| `", 3) != 0) continue;
        assert_non_null(setting->name);
        const char *scope = setting->flags & SETTING_FIXED   ? "fixed"
                            : setting->flags & SETTING_SHARD ? "shard"
                                                             : "node";
        snprintf(expected, sizeof expected, "| `%s` | `%s` | %s |", setting->name,
                 setting->default_text[0] ? setting->default_text : "\"\"", scope);
        assert_slice_contains(slice_of(line), expected);
        setting++;
    }
    if (setting->name) fail_msg("the manual lacks %s", setting->name);
    if (file) fclose(file);
}

TEST(sizes_take_the_units_of_redis) {
    const char *cases[][2] = {
        {"5", "5"},         {"5b", "5"},          {"1k", "1000"},         {"1KB", "1024"}, {"1m", "1000000"},
        {"1Mb", "1048576"}, {"3g", "3000000000"}, {"03gb", "3221225472"}, {"00", "0"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) expect_shown_as("maxmemory", cases[i][0], cases[i][1]);
    const char *malformed[] = {"", "gb", "-1", "+1", " 1", "1 gb", "1.5gb", "1tb", "10%"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        expect_refused("maxmemory", malformed[i], "argument must be a memory value");
    expect_refused("maxmemory", "17179869184gb", "between 0 and 9223372036854775807");
    expect_refused("maxmemory", "18446744073709551616", "between 0 and 9223372036854775807");
}

TEST(a_bad_value_is_refused_in_the_words_of_redis) {
    expect_refused("maxclients", "1k", "argument couldn't be parsed into an integer");
    expect_refused("maxclients", "0", "argument must be between 1 and 4294967295 inclusive");
    expect_refused("port", "65536", "argument must be between 0 and 65535 inclusive");
    expect_refused("client-query-buffer-limit", "1m",
                   "argument must be between 1048576 and 1073741824 inclusive");
    expect_refused("protected-mode", "1", "argument must be 'yes' or 'no'");
    expect_refused("write-ack", "all", "argument(s) must be one of the following: replicas, async");
    expect_shown_as("port", "65535", "65535");
    expect_shown_as("protected-mode", "NO", "no");
    expect_shown_as("maxmemory-policy", "ALLKEYS-lru", "allkeys-lru");
}

TEST(a_text_is_kept_whole_or_refused) {
    char longest[CONFIG_SECRET_MAX + 2] = {0};
    memset(longest, 'x', CONFIG_SECRET_MAX);
    expect_shown_as("requirepass", longest, longest);
    expect_shown_as("requirepass", "a \"b\"", "a \"b\"");
    longest[CONFIG_SECRET_MAX] = 'x';
    expect_refused("requirepass", longest, "between 0 and 512 bytes long");
    expect_refused("dir", "", "between 1 and");
    assert_false(set("requirepass", SLICE("\0hidden")));
}

TEST(event_classes_are_shown_as_redis_shows_them) {
    const char *name = "notify-keyspace-events";
    expect_shown_as(name, "KEA", "AKE");
    expect_shown_as(name, "EKdtexzhsl$gg", "g$lshzxetdKE");
    expect_shown_as(name, "VITSg$lshzxetda", "ASTIV");
    expect_shown_as(name, "Ex", "xE");
    assert_int_equal(config.notify_keyspace_events, NOTIFY_KEYEVENT | NOTIFY_EXPIRED);
    expect_refused(name, "KQ", "Invalid event class character");
    expect_shown_as(name, "mcKonA", "AnocKm");
    expect_shown_as(name, "", "");
}

TEST(bind_takes_only_ip_addresses_and_stars) {
    expect_shown_as("bind", " 10.0.0.1\t-fe80::1 0.0.0.0", "10.0.0.1 -fe80::1 0.0.0.0");
    expect_shown_as("bind", "* -::*", "* -::*");
    assert_string_equal(config.bind.addresses[0].ip, "0.0.0.0");
    assert_string_equal(config.bind.addresses[1].ip, "::");
    expect_refused("bind", "::1 localhost", "entry 2 must be an IP address");
    expect_refused("bind", "-", "entry 1");
    expect_refused("bind", "", "at least one");
    expect_refused("bind", "::1 ::2 ::3 ::4 ::5 ::6 ::7 ::8 ::9", "at most 8");
}

TEST(peers_are_distinct_addresses_parted_by_commas_or_spaces) {
    expect_shown_as("peers", "A:1, a:2 [::1]:3@4,", "a:1,a:2,[::1]:3@4");
    expect_refused("peers", "a:1,b", "entry 2 must be host:port");
    expect_refused("peers", "a:1,b:1,A:1@7", "entry 3 repeats the address of entry 1");
    expect_refused("peers", "a:1@7,a:2@7", "entry 2 repeats");
    struct buffer too_many = {.memory = &(struct memory){0}};
    for (int port = 1; port <= CONFIG_PEERS_MAX + 1; port++) buffer_printf(&too_many, "a:%d ", port);
    buffer_append(&too_many, (struct slice){"", 1});
    expect_refused("peers", too_many.data, "at most 64");
    buffer_release(&too_many);
    expect_shown_as("peers", "", "");
    expect_shown_as("join", "A:1", "a:1");
    expect_shown_as("replicaof", "::1 7001", "[::1]:7001");
    expect_shown_as("replicaof", "NO ONE", "");
    expect_refused("join", "a", "must be host:port");
    expect_refused("join", "a 1 2", "must be host:port");
}

TEST(the_expiry_stream_is_a_key_and_a_length) {
    expect_shown_as("expiry-stream", "gone keys 100", "gone keys 100");
    assert_string_equal(config.expiry_stream.key, "gone keys");
    expect_refused("expiry-stream", "gone", "a key and a length");
    expect_refused("expiry-stream", "gone 0", "a key and a length");
    expect_refused("expiry-stream", " 1", "between 1 and 128 bytes");
    expect_shown_as("expiry-stream", "", "");
    assert_int_equal(config.expiry_stream.max_length, 0);
}

TEST(what_only_tunes_redis_is_remembered) {
    for (const struct setting *setting = redis_settings; setting; setting = setting_next(setting))
        expect_shown_as(setting->name, setting->default_text, setting->default_text);
    expect_shown_as("list-max-ziplist-size", "-1", "-1");
    expect_shown_as("hash-max-listpack-value", "1kb", "1024");
    expect_shown_as("activedefrag", "YES", "yes");
    assert_slice_equal(shown("list-max-listpack-size"), SLICE("-1"));
    expect_refused("hz", "fast", "couldn't be parsed into an integer");
    expect_refused("appendonly", "yes", "only at a clean stop");
    expect_refused("slave-priority", "0", "any in-sync replica may become the primary");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_reach_their_fields),
        cmocka_unit_test(each_row_is_found_by_name_and_has_a_field_of_its_own),
        cmocka_unit_test(the_manual_lists_exactly_the_rows_with_their_defaults_and_scopes),
        cmocka_unit_test(sizes_take_the_units_of_redis),
        cmocka_unit_test(a_bad_value_is_refused_in_the_words_of_redis),
        cmocka_unit_test(a_text_is_kept_whole_or_refused),
        cmocka_unit_test(event_classes_are_shown_as_redis_shows_them),
        cmocka_unit_test(the_expiry_stream_is_a_key_and_a_length),
        cmocka_unit_test(what_only_tunes_redis_is_remembered),
        cmocka_unit_test(bind_takes_only_ip_addresses_and_stars),
        cmocka_unit_test(peers_are_distinct_addresses_parted_by_commas_or_spaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
