/* Start-up and CONFIG REWRITE, on files in memory. */
#include "node/config/setup.h"

#include "node/config/rewrite.h"
#include "tests/unit/support.h"

#include <errno.h>

static struct memory memory;
static struct buffer problem = {.memory = &memory};
static struct setup *setup;
static char main_file[2000], other_file[200];
static bool files_are_public;

static int read_file(const char *path, struct buffer *bytes) {
    if (strcmp(path, "my.conf") != 0 && strcmp(path, "./my.conf") != 0 && strcmp(path, "./other") != 0)
        return ENOENT;
    buffer_append(bytes, slice_of(strstr(path, "other") ? other_file : main_file));
    return 0;
}

static int replace_file(const char *path, struct slice bytes) {
    assert_string_equal(path, "my.conf");
    snprintf(main_file, sizeof main_file, "%.*s", (int)bytes.length, bytes.data);
    return 0;
}

static bool is_public(const char *path) {
    (void)path;
    return files_are_public;
}

static void expand(const char *pattern, struct buffer *paths) {
    buffer_append(paths, (struct slice){pattern, strlen(pattern) + 1});
}

static const struct disk disk = {NULL, read_file, replace_file, is_public, expand};

static bool start(const char *text, const char *other) {
    snprintf(main_file, sizeof main_file, "%s", text);
    snprintf(other_file, sizeof other_file, "%s", other);
    if (setup) setup_destroy(setup);
    problem.length = 0;
    setup = setup_create(&disk, &problem);
    return setup_load(setup, 1, (char *[]){"my.conf"});
}

/* Every secret in these tests is "hunter2". */
static void expect_refusal(bool succeeded, const char *message) {
    assert_false(succeeded);
    assert_slice_contains(buffer_slice(&problem), message);
    assert_null(memmem(problem.data, problem.length, "hunter2", strlen("hunter2")));
}

static bool rewrite(const char *changes, const char *users) {
    assert_true(config_load_text(&setup->config, slice_of(changes), "changes", &problem));
    return config_rewrite(&setup->config, slice_of(users), &disk, &problem);
}

static void expect_rewritten(const char *changes, const char *users, const char *expected) {
    for (int round = 0; round < 2; round++) {
        assert_true(rewrite(changes, users));
        assert_string_equal(main_file, expected);
    }
}

TEST(an_include_is_read_in_its_place) {
    assert_true(start("port 1\ntimeout 1\ninclude other\nport 3", "port 2\ntimeout 2"));
    assert_true(setup->config.port == 3 && setup->config.timeout == 2);
    expect_refusal(start("\ninclude other", "save 60 1"), "my.conf:2: ./other:1: save: Mayfly writes");
    expect_refusal(start("include missing", ""), "cannot read ./missing: No such file");
    expect_refusal(start("include my.conf", ""), "does a file include itself?");
}

TEST(what_cannot_be_honoured_stops_the_start) {
    expect_refusal(start("rename-command CONFIG hunter2", ""), "my.conf:1: rename-command: Mayfly cannot");
    expect_refusal(start("replica-expire-delay 0", ""), "replicas always hide dead keys");
    expect_refusal(start("tls-port 6380", ""), "TLS needs tls-cert-file");
}

TEST(a_bad_user_is_named_by_line_and_rule) {
    expect_refusal(start("\nuser a on +gett", ""), "my.conf:2: user: rule 2 (+gett): Unknown command");
    expect_refusal(start("user a on hunter2", ""), "rule 2: Syntax error");
    expect_refusal(start("user a (>hunter2", ""), "rule 1: Unmatched parenthesis");
    expect_refusal(start("user a\nuser a", ""), "my.conf:2: user: Duplicate user");
    expect_refusal(start("user a\naclfile other", ""), "but not in both");
    expect_refusal(start("aclfile other", "\nusr a"), "./other:2: each line must start");
}

TEST(protected_mode_counts_the_default_users_own_passwords) {
    assert_true(start("bind *\nuser default on >hunter2", ""));
    assert_true(start("bind *\naclfile other", "user default off nopass"));
    assert_true(start("bind *\naclfile other\nrequirepass hunter2", "user a on >x"));
    expect_refusal(start("bind *\nuser a on >hunter2", ""), "lets other machines connect");
    expect_refusal(start("bind *\nuser default on nopass", ""), "lets other machines connect");
    expect_refusal(start("requirepass hunter2\nuser default on nopass", ""), "would let anyone in");
}

TEST(a_rewrite_touches_only_what_changed) {
    assert_true(
        start("# Top.\r\nMaxMemory 1gb\r\n\r\nlua-time-limit 1\r\n# Next.\r\nlua-time-limit 2\r\nhz 5", ""));
    expect_rewritten("busy-reply-threshold 3\nrequirepass 'a \"b'\nhz 6\nactivedefrag yes", "",
                     "# Top.\r\nMaxMemory 1gb\r\n\r\nbusy-reply-threshold 3\r\n# Next.\r\nhz 6\r\n"
                     "requirepass \"a \\x22b\"\r\nactivedefrag yes\r\n");
}

TEST(a_rewrite_overrides_an_include_and_leaves_derived_values_out) {
    assert_true(start("peers a:6379\nmasterauth hunter2\ninclude other\n", "timeout 5\nmaxclients 7"));
    expect_rewritten("timeout 0", "", "peers a:6379\nmasterauth hunter2\ninclude other\ntimeout 0\n");
}

TEST(a_rewrite_keeps_changes_drops_and_adds_users) {
    assert_true(start("user a on +GET\nuser b on\nuser c on\n# End.\n", ""));
    expect_rewritten("", "user a on +get\nuser b off\nuser d ~\"\nuser default on nopass ~* &* +@all",
                     "user a on +GET\nuser b off sanitize-payload resetchannels -@all\n# End.\n"
                     "user d off sanitize-payload \"~\\x22\" resetchannels -@all\n");
    assert_true(start("include other\n", "user a on"));
    expect_refusal(rewrite("", ""), "a user of an included file has changed");
}

TEST(a_public_file_gets_a_secret_only_in_place_of_another) {
    files_are_public = true;
    assert_true(start("requirepass ''\n", ""));
    expect_refusal(rewrite("", "user a >hunter2"), "a user's password is not saved");
    expect_refusal(rewrite("requirepass hunter2", ""), "requirepass is not saved");
    assert_string_equal(main_file, "requirepass ''\n");
    assert_true(start("requirepass old\n", ""));
    expect_rewritten("requirepass hunter2", "", "requirepass hunter2\n");
    expect_refusal(rewrite("cluster-secret hunter2", ""), "cluster-secret is not saved");
    files_are_public = false;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_include_is_read_in_its_place),
        cmocka_unit_test(what_cannot_be_honoured_stops_the_start),
        cmocka_unit_test(a_bad_user_is_named_by_line_and_rule),
        cmocka_unit_test(protected_mode_counts_the_default_users_own_passwords),
        cmocka_unit_test(a_rewrite_touches_only_what_changed),
        cmocka_unit_test(a_rewrite_overrides_an_include_and_leaves_derived_values_out),
        cmocka_unit_test(a_rewrite_keeps_changes_drops_and_adds_users),
        cmocka_unit_test(a_public_file_gets_a_secret_only_in_place_of_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
