#include "node/config/load.h"

#include "tests/unit/support.h"

static struct config config;
static struct memory memory;
static struct buffer problem = {.memory = &memory};

static bool load_slice(struct slice text) {
    config_set_defaults(&config);
    problem.length = 0;
    return config_load_text(&config, text, "my.conf", &problem) && config_finish(&config, &problem) &&
           config_check_exposure(&config, !config.requirepass[0], &problem);
}

static bool load(const char *text) {
    return load_slice(slice_of(text));
}

static bool load_flags(char *const *flags) {
    size_t count = 0;
    while (flags[count]) count++;
    config_set_defaults(&config);
    problem.length = 0;
    return loader_read_flags(&(struct loader){&config, &problem}, count, flags);
}

#define LOAD_FLAGS(...) load_flags((char *[]){__VA_ARGS__, NULL})

/* Every secret in these tests is "hunter2". */
static void expect_refusal(bool loaded, const char *message) {
    assert_false(loaded);
    assert_slice_contains(buffer_slice(&problem), message);
    assert_null(memmem(problem.data, problem.length, "hunter2", strlen("hunter2")));
    for (size_t i = 0; i < problem.length; i++) assert_in_range(problem.data[i], ' ', '~');
}

TEST(a_file_reads_the_same_however_it_was_saved) {
    const char *files[] = {
        "port 7000\nrequirepass \"a #b\"\n",
        "port 7000\r\nrequirepass \"a #b\"\r\n",
        "# Saved with CR alone.\rport 7000\rrequirepass \"a #b\"\r",
        "\xef\xbb\xbfport 7000\nrequirepass 'a #b'",
        "\n\n  # It's a comment.\n\tPORT\t 7000 \n \nRequirePass \"a\\x20#b\"\n\n",
        "port 1\nport \"7000\"\nrequirepass 'a #b'\n#port 2",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_true(load(files[i]));
        assert_int_equal(config.port, 7000);
        assert_string_equal(config.requirepass, "a #b");
        assert_int_equal(problem.length, 0);
    }
    assert_true(load(""));
}

TEST(a_bad_line_is_named_with_its_cause) {
    expect_refusal(load("# One.\r\n\r\nport x\r\nport y"), "my.conf:3: port: argument couldn't be parsed");
    expect_refusal(load("port 1\nappendonly yes"), "my.conf:2: appendonly: Mayfly writes its data");
    expect_refusal(load("port"), "my.conf:1: port: a value is missing");
    expect_refusal(load("port 1 # One."), "a comment needs its own line");
    expect_refusal(load("port\xc2\xa0"
                        "1"),
                   "outside ASCII");
    expect_refusal(load("\x1b[2J 1"), "unknown setting '...'");
    expect_refusal(load_slice(SLICE("\xff\xfep\0o\0r\0t\0")), "UTF-16");
    expect_refusal(load_slice(SLICE("\0p\0o\0r\0t")), "UTF-16");
    expect_refusal(config_load_text(&config, SLICE("x"), "a\nb", &problem), "a?b:1:");
}

TEST(no_slip_puts_a_secret_in_a_message) {
    expect_refusal(load("requirepass \"hunter2"), "my.conf:1: unbalanced quotes");
    expect_refusal(load("requirepass my hunter2"), "takes one value");
    expect_refusal(load("requirepass=hunter2"), "put a space between the name and the value");
    expect_refusal(load("requirepas hunter2"), "unknown setting 'requirepas'");
    expect_refusal(load("peers redis://:hunter2@a:1"), "peers: entry 1");
    expect_refusal(LOAD_FLAGS("--requirepas=hunter2"), "unknown setting 'requirepas'");
    expect_refusal(LOAD_FLAGS("hunter2"), "expected a setting");
}

TEST(flags_take_each_form_that_redis_server_does) {
    assert_true(LOAD_FLAGS("--bind", "::1", "-127.0.0.2", "--PORT=7000", "--maxmemory 1kb", "--dir", "a 'b"));
    assert_true(config.bind.count == 2 && config.port == 7000 && config.maxmemory == 1024);
    assert_string_equal(config.dir, "a 'b");

    assert_true(LOAD_FLAGS("--bind", "::1 ::2 ::3", "--requirepass", "--a=b", "--cluster-secret=a=b c"));
    assert_int_equal(config.bind.count, 3);
    assert_string_equal(config.requirepass, "--a=b");
    assert_string_equal(config.cluster_secret, "a=b c");

    assert_true(LOAD_FLAGS("--requirepass", "a", "--requirepass", "", "--peers=", "--port", "1"));
    assert_string_equal(config.requirepass, "");

    assert_true(LOAD_FLAGS("--save", "--port", "7", "--save", "", "--save"));
    assert_int_equal(config.port, 7);
}

TEST(a_bad_flag_is_named_with_its_cause) {
    expect_refusal(LOAD_FLAGS("--port", "-1"), "command line: port: argument must be between 0 and 65535");
    expect_refusal(LOAD_FLAGS("--port", "1", "--requirepass"), "requirepass: a value is missing");
    expect_refusal(LOAD_FLAGS("--port", "1", "2"), "port: takes one value");
    expect_refusal(LOAD_FLAGS("--safe", ""), "unknown setting 'safe'");
    expect_refusal(LOAD_FLAGS("--"), "unknown setting ''");
    expect_refusal(LOAD_FLAGS("--# port 1"), "unknown setting");
}

TEST(listening_beyond_loopback_needs_a_password_and_in_a_cluster_a_secret) {
    assert_true(load("bind 127.8.0.1 0:0:0:0:0:0:0:1"));
    expect_refusal(load("bind 127.0.0.1 -10.0.0.1"),
                   "bind 10.0.0.1 lets other machines connect: set requirepass,");
    expect_refusal(load("bind ::*"), "set requirepass,");
    expect_refusal(load("bind 127::1"), "set requirepass,");
    expect_refusal(load("bind *\npeers a:6379"), "set requirepass and cluster-secret,");
    expect_refusal(load("bind *\npeers a:6379\nrequirepass hunter2"), "set cluster-secret,");
    assert_true(load("bind *\nrequirepass hunter2"));
    assert_true(load("bind *\npeers a:6379\nrequirepass hunter2\ncluster-secret hunter2"));
    assert_true(load("bind *\npeers a:6379\nprotected-mode no"));
    assert_true(load("bind *\npeers a:6379\nrequirepass hunter2\nmasterauth hunter2"));
    assert_true(load("cluster-secret own\nmasterauth hunter2"));
    assert_string_equal(config.cluster_secret, "own");
}

TEST(only_a_cluster_needs_a_cluster_port) {
    assert_true(load("port 60000"));
    assert_true(load("port 7000\npeers a:7001 b:7000"));
    assert_true(config_finish(&config, &problem));
    assert_int_equal(config.cluster_port, 17000);
    assert_true(load("port 60000\ncluster-port 60001\nsentinel-port off\npeers a:60000@60001"));
    expect_refusal(load("port 55536\npeers a:55536@1"), "set cluster-port");
    expect_refusal(load("cluster-port 6379\npeers a:6379@6379"), "cluster-port must differ from port");
}

TEST(the_sentinel_port_follows_the_port_in_a_cluster_unless_it_is_set) {
    assert_true(load("port 7000"));
    assert_int_equal(config_sentinel_port(&config), 0);
    assert_true(load("port 45535\npeers a:45535"));
    assert_int_equal(config_sentinel_port(&config), 65535);
    assert_true(load("port 45536\npeers a:45536\nsentinel-port 26379"));
    assert_int_equal(config_sentinel_port(&config), 26379);
    assert_true(load("peers a:6379\nsentinel-port OFF"));
    assert_true(config_finish(&config, &problem));
    assert_int_equal(config_sentinel_port(&config), 0);
    expect_refusal(load("port 45536\npeers a:45536"), "set sentinel-port to a port or to off");
    expect_refusal(load("sentinel-port 26379"), "sentinel-port needs peers or join");
    expect_refusal(load("sentinel-port -1"), "must be a port up to 65535, 'auto' or 'off'");
    expect_refusal(load("primary-port auto"), "must be a port up to 65535 or 'off'");
    expect_refusal(load("peers a:6379\nprimary-port 26379"), "primary-port must differ from sentinel-port");
    expect_refusal(load("sentinel-master-name 'my master'"), "only letters, digits");
}

static uint16_t http_port_of(const char *text) {
    assert_true(load(text));
    return config_http_port(&config);
}

TEST(an_automatic_http_port_gives_way_to_other_ports_and_to_tls) {
    assert_int_equal(http_port_of("port 7000"), 0);
    assert_int_equal(http_port_of("port 7000\npeers a:7000 b:9000"), 9000);
    assert_int_equal(http_port_of("port 7000\npeers a:7000 a:9000"), 0);
    assert_int_equal(http_port_of("port 7000\npeers a:7000\nprimary-port 9000"), 0);
#define TLS_ONLY "port 0\ntls-port 7000\npeers a:7000\ntls-cert-file c\ntls-key-file k\ntls-ca-cert-file a\n"
    assert_int_equal(http_port_of(TLS_ONLY), 0);
    assert_int_equal(http_port_of(TLS_ONLY "http-port 9000"), 9000);
    expect_refusal(load("primary-port 9000\nhttp-port 9000"), "http-port must differ from primary-port");
}

TEST(shards_need_cluster_mode_and_a_member_each) {
    assert_true(load("cluster-enabled yes\nshards 2\npeers a:6379 b:6379"));
    assert_true(load("cluster-enabled yes\nshards 2\njoin localhost:1"));
    expect_refusal(load("shards 2\npeers a:6379 b:6379"), "shards needs cluster-enabled yes");
    expect_refusal(load("cluster-enabled yes\nshards 3\npeers a:6379 b:6379"), "list at least 3 peers");
    expect_refusal(load("cluster-enabled yes\nshards 2"), "list at least 2 peers");
    expect_refusal(load("cluster-enabled yes\nvote-only yes"), "vote-only needs peers or join");
    expect_refusal(load("cluster-enabled yes\nbind *"), "needs cluster-announce-ip");
    assert_true(load("cluster-enabled yes\nbind *\nprotected-mode no\ncluster-announce-ip cache-1"));
    assert_string_equal(config_own_address(&config).host, "cache-1");
}

TEST(the_peers_must_include_this_node) {
    expect_refusal(load("peers a:7000 b:7000"),
                   "no entry has its port 6379 and cluster port 16379: add HOST:6379,");
    expect_refusal(load("cluster-port 9\npeers a:6379 b:1@9"), "add HOST:6379@9,");
}

TEST(the_shard_settings_travel_as_text_and_no_others_do) {
    assert_true(load("maxmemory 1gb\nmaxmemory-policy allkeys-lru\nwrite-ack async\nmin-replicas-to-write 2\n"
                     "notify-keyspace-events K$\nexpiry-stream \"a\\\"\\n\" 5\nport 1\nrequirepass hunter2"));
    struct buffer text = {.memory = &memory};
    config_format_shard(&config, &text);
    assert_slice_equal(buffer_slice(&text),
                       SLICE("maxmemory 1073741824\nmaxmemory-policy allkeys-lru\nmaxmemory-samples 5\n"
                             "lfu-log-factor 10\nlfu-decay-time 1\nnotify-keyspace-events $K\n"
                             "expiry-stream \"a\\x22\\x0a 5\"\nttl-rule \"\"\n"
                             "write-ack async\nmin-replicas-to-write 2\n"));

    struct config primary;
    config_set_defaults(&primary);
    text.length = 0;
    config_format_shard(&primary, &text);
    buffer_append(&text, SLICE("port 2"));
    assert_true(config_load_shard(&config, buffer_slice(&text), &problem));
    assert_true(config.maxmemory == 0 && config.notify_keyspace_events == 0 && config.port == 1);
    buffer_release(&text);
}

TEST(the_help_explains_every_setting) {
    struct buffer text = {.memory = &memory};
    config_format_help(&text);
    for (const struct setting *setting = settings; setting->name; setting++) {
        assert_slice_contains(buffer_slice(&text), setting->name);
        assert_slice_contains(buffer_slice(&text), setting->help);
    }
    assert_slice_contains(buffer_slice(&text), "replicas or async");
    buffer_release(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_bad_line_is_named_with_its_cause),
        cmocka_unit_test(no_slip_puts_a_secret_in_a_message),
        cmocka_unit_test(flags_take_each_form_that_redis_server_does),
        cmocka_unit_test(a_bad_flag_is_named_with_its_cause),
        cmocka_unit_test(listening_beyond_loopback_needs_a_password_and_in_a_cluster_a_secret),
        cmocka_unit_test(only_a_cluster_needs_a_cluster_port),
        cmocka_unit_test(the_sentinel_port_follows_the_port_in_a_cluster_unless_it_is_set),
        cmocka_unit_test(an_automatic_http_port_gives_way_to_other_ports_and_to_tls),
        cmocka_unit_test(shards_need_cluster_mode_and_a_member_each),
        cmocka_unit_test(the_peers_must_include_this_node),
        cmocka_unit_test(the_shard_settings_travel_as_text_and_no_others_do),
        cmocka_unit_test(the_help_explains_every_setting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
