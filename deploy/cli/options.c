#include "deploy/cli/options.h"

#include "deploy/cli/password.h"
#include "keyspace/base/number.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_SEEDS "127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003" /* Those of `mayfly up`. */

static struct address parse_address(struct slice text) {
    struct address address;
    if (!client_address_parse(text, &address))
        errx(EXIT_USAGE, "'%s' is not a HOST:PORT", line_of("%.*s", (int)text.length, text.data).text);
    return address;
}

static void add_addresses(struct address *addresses, size_t *count, size_t most, const char *list) {
    do {
        size_t length = strcspn(list, ",");
        if (*count == most) errx(EXIT_USAGE, "too many addresses");
        addresses[(*count)++] = parse_address((struct slice){list, length});
        list += length;
    } while (*list++);
}

static void add_seeds(struct options *options, const char *list) {
    add_addresses(options->seeds, &options->seed_count, COUNT_OF(options->seeds), list);
}

static void set_password(struct options *options, const char *value) {
    options->access.password = value && *value ? value : NULL;
}

static void take_password(struct options *options, const char *value) {
    set_password(options, password_from_argument((char *)value));
}

static void read_password(struct options *options, const char *path) {
    set_password(options, password_from_file(path));
}

static void set_timeout(struct options *options, const char *value) {
    int64_t ms;
    if (!number_parse(slice_of(value), &ms) || ms < 1 || ms > 600000)
        errx(EXIT_USAGE, "--timeout takes milliseconds, from 1 to 600000");
    options->access.timeout = ms * MILLISECOND;
}

static const struct option {
    const char *name, *letter;
    unsigned needs;
    const char *help;
    const char *value; /* Without one, `field` is a bool. */
    void (*set)(struct options *, const char *value);
    size_t field; /* Serves if there is no `set`. */
} known_options[] = {
    {"--node", "-n", 0, "any member, or several with commas [127.0.0.1:7001 to 7003]", "HOST:PORT",
     add_seeds},
    {"--user", NULL, 0, "the ACL user to log in as [default]", "NAME",
     .field = offsetof(struct options, access.user)},
    {"--password", "-a", 0, "its password, or the nodes' requirepass [$REDISCLI_AUTH]", "TEXT",
     take_password},
    {"--password-file", NULL, 0, "a file that holds it", "FILE", read_password},
    {"--tls", NULL, 0, "speak TLS, which each of its options implies",
     .field = offsetof(struct options, tls.is_on)},
    {"--cacert", NULL, 0, "the authority that vouches for the nodes [the system's]", "FILE",
     .field = offsetof(struct options, tls.cacert)},
    {"--cacertdir", NULL, 0, "a directory of such authorities", "DIR",
     .field = offsetof(struct options, tls.cacertdir)},
    {"--cert", NULL, 0, "the certificate to show to the nodes", "FILE",
     .field = offsetof(struct options, tls.cert)},
    {"--key", NULL, 0, "its private key", "FILE", .field = offsetof(struct options, tls.key)},
    {"--sni", NULL, 0, "the name that the nodes' certificates show [each one's host]", "NAME",
     .field = offsetof(struct options, tls.sni)},
    {"--tls-ciphers", NULL, 0, "ciphers for TLS 1.2", "LIST", .field = offsetof(struct options, tls.ciphers)},
    {"--tls-ciphersuites", NULL, 0, "cipher suites for TLS 1.3", "LIST",
     .field = offsetof(struct options, tls.ciphersuites)},
    {"--insecure", NULL, 0, "accept any certificate", .field = offsetof(struct options, tls.is_insecure)},
    {"--timeout", "-t", 0, "how long to wait for a node's reply [2000]", "MS", set_timeout},
    {"--report", "-r", TAKES_REPORT, "also write a self-contained HTML page", "FILE",
     .field = offsetof(struct options, report)},
    {"--add-rule", NULL, TAKES_RULE, "add this ttl-rule, and apply it to the stored keys too", "RULE",
     .field = offsetof(struct options, rule)},
    {"--compose", NULL, TAKES_COMPOSE, "drill the containers of a running Compose project",
     .field = offsetof(struct options, compose)},
    {"--project", NULL, TAKES_COMPOSE, "that project [$COMPOSE_PROJECT_NAME, or mayfly]", "NAME",
     .field = offsetof(struct options, project)},
    {"--json", "-j", TAKES_JSON, "print the result as JSON", .field = offsetof(struct options, json)},
    {"--watch", "-w", TAKES_WATCH, "show it anew each second, with rates and failovers, until Ctrl-C",
     .field = offsetof(struct options, watch)},
    {"--dry-run", NULL, TAKES_DRY_RUN, "only say what would be done",
     .field = offsetof(struct options, dry_run)},
    {"--yes", "-y", TAKES_YES, "do not ask first", .field = offsetof(struct options, yes)},
    {"--help", "-h", 0, "show this help", .field = offsetof(struct options, help)},
};

static const struct option *find_option(struct slice name, unsigned takes) {
    for (const struct option *option = known_options; option < known_options + COUNT_OF(known_options);
         option++)
        if ((slice_equal(name, slice_of(option->name)) ||
             (option->letter && slice_equal(name, slice_of(option->letter)))) &&
            (option->needs & ~takes) == 0)
            return option;
    return NULL;
}

/* Takes `--name`, `--name value` or `--name=value`, and returns the arguments after it. */
static char **take_option(struct options *options, char **arguments, unsigned takes) {
    struct slice name = {*arguments, strcspn(*arguments, "=")};
    const char *value = name.data[name.length] ? name.data + name.length + 1 : NULL;
    const struct option *option = find_option(name, takes);
    int length = (int)name.length;
    if (!option && !(takes & TAKES_SETTINGS && name.length > 2 && name.data[1] == '-'))
        errx(EXIT_USAGE, "unknown option %.*s; try --help", length, name.data);
    if (option && !option->value) {
        if (value) errx(EXIT_USAGE, "%s takes no value", option->name);
        *((bool *)options + option->field) = true;
        return arguments + 1;
    }
    if (!value) value = *++arguments;
    if (!value) errx(EXIT_USAGE, "%.*s needs a value", length, name.data);
    /* With rules after the name, it is the servers' setting. */
    if (takes & TAKES_SETTINGS && slice_is(name, "--user") && strchr(value, ' ')) option = NULL;
    if (option && option->set) {
        option->set(options, value);
    } else if (option) {
        memcpy((char *)options + option->field, (const void *)&value, sizeof value);
    } else {
        if (options->setting_count == SETTINGS_MAX) errx(EXIT_USAGE, "too many settings");
        options->settings[options->setting_count++] = (struct setting){slice_skip(name, 2), value};
    }
    return arguments + 1;
}

static void take_operand(struct options *options, const char *operand, unsigned takes) {
    int64_t shard;
    if (takes & TAKES_SHARD && number_parse(slice_of(operand), &shard)) {
        if (shard < 0 || shard >= SHARDS_MAX) errx(EXIT_USAGE, "there is no shard %s", operand);
        options->has_shard = true;
        options->shard = (uint16_t)shard;
    } else if (takes & (TAKES_TARGET | TAKES_TARGETS)) {
        add_addresses(options->targets, &options->target_count, takes & TAKES_TARGETS ? SHARD_MEMBERS_MAX : 1,
                      operand);
    } else {
        add_seeds(options, operand);
    }
}

void options_parse(struct options *options, char **arguments, unsigned takes) {
    *options = (struct options){.access.timeout = 2 * SECOND};
    set_password(options, getenv("REDISCLI_AUTH"));
    for (size_t operands = 0; *arguments;) {
        if (**arguments == '-') {
            arguments = take_option(options, arguments, takes);
        } else {
            if (operands++ > 0 && !(takes & TAKES_TARGETS))
                errx(EXIT_USAGE, "too many arguments; try --help");
            take_operand(options, *arguments++, takes);
        }
    }
    options->access.tls = tls_prepare(&options->tls);
    options->access.tls_name = options->tls.sni;
    options->names_cluster = options->seed_count > 0;
    if (options->names_cluster) return;
    while (options->seed_count < options->target_count) {
        options->seeds[options->seed_count] = options->targets[options->seed_count];
        options->seed_count++;
    }
    add_seeds(options, DEFAULT_SEEDS);
}

void options_print_help(unsigned takes) {
    for (const struct option *option = known_options; option < known_options + COUNT_OF(known_options);
         option++)
        if ((option->needs & ~takes) == 0)
            printf("  %-3s %-23s %s\n", option->letter ? line_of("%s,", option->letter).text : "",
                   line_of("%s %s", option->name, option->value ? option->value : "").text, option->help);
    if (takes & TAKES_SETTINGS) printf("      %-23s %s\n", "--SETTING VALUE", "for the throwaway servers");
}
