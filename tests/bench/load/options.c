#include "options.h"

#include "keyspace/base/number.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Two of these add up to the 12 digits of a key. */
#define MOST_KEYS INT64_C(500000000000)
#define END_OF(array) ((array) + COUNT_OF(array))
#define FIELD(name) offsetof(struct options, name)

static const struct number_option {
    const char *name;
    size_t field;
    int64_t initial, least, most;
    const char *help;
} number_options[] = {
    {"--port", FIELD(port), 6379, 1, UINT16_MAX, "the server's port on 127.0.0.1"},
    {"--connections", FIELD(connections), 50, 1, 10000, "each has one batch in flight"},
    {"--pipeline", FIELD(pipeline), 1, 1, 10000, "requests in a batch"},
    {"--keys", FIELD(keys), 1000000, 1, MOST_KEYS, "how many keys of 16 bytes to pick from"},
    {"--first-key", FIELD(first_key), 0, 0, MOST_KEYS, "the number of the first key"},
    {"--value-size", FIELD(value_size), 32, 0, 16 * MIB, "bytes in a value"},
    {"--duration-ms", FIELD(duration_ms), 0, 0, INT32_MAX, "0 runs until SIGINT or SIGTERM"},
    {"--each-key-once", FIELD(each_key_once), 0, 0, 1, "1 takes the keys in order, then stops"},
    {"--ttl", FIELD(ttl), 0, 0, INT32_MAX, "SET with EX, in seconds"},
    {"--deadline", FIELD(deadline), 0, 0, INT64_MAX, "SET with PXAT, in Unix milliseconds"},
    {"--wait", FIELD(wait), 0, 0, 100, "end each batch with a WAIT for so many replicas"},
    {"--seed", FIELD(seed), 1, 0, INT64_MAX, "decides the random keys"},
    {"--listeners", FIELD(listeners), 0, 0, 10000, "more connections, which only send --subscription"},
    {"--fan-out", FIELD(fan_out), 0, 0, 10000, "the messages that they must hear for each request"},
    {"--reconnect", FIELD(reconnect), 0, 0, 1, "1 opens a new connection for each batch"},
    {"--interval-us", FIELD(interval_us), 0, 0, 100000,
     "sleep so long between batches; a late reply then also counts\n"
     "                   for each batch that it kept from being sent"},
};

static const struct text_option {
    const char *name;
    size_t field;
    const char *initial, *help;
} text_options[] = {
    {"--workload", FIELD(workload), "get",
     "get, set, incr, mix (9 GETs to a SET), mget (of 16 keys), or a\n"
     "                   pattern such as 'ZADD board # name:@; ZRANK board name:#'"},
    {"--greeting", FIELD(greeting), "", "a pattern that each connection sends first, such as 'HELLO 3'"},
    {"--subscription", FIELD(subscription), "", "the same for a listener; # is its number"},
    {"--certificate", FIELD(certificate), "", "speak TLS, with the certificate and key in this PEM file"},
    {"--servers", FIELD(servers), "", "process ids, parted by commas, whose processor time to report"},
};

static int64_t *number_in(struct options *options, const struct number_option *option) {
    return (void *)((char *)options + option->field);
}

static const char **text_in(struct options *options, const struct text_option *option) {
    return (void *)((char *)options + option->field);
}

static void print_help(void) {
    puts("Usage: mayfly-load [--option value ...]\n"
         "Loads a Redis-compatible server and prints its rate and latency as JSON.\n"
         "An error reply, a closed connection or a long silence fails the run.\n");
    for (const struct text_option *option = text_options; option < END_OF(text_options); option++)
        printf("  %-16s %s [%s]\n", option->name, option->help, option->initial);
    for (const struct number_option *option = number_options; option < END_OF(number_options); option++)
        printf("  %-16s %s [%" PRId64 "]\n", option->name, option->help, option->initial);
}

static void set(struct options *options, const char *name, const char *text) {
    for (const struct text_option *option = text_options; option < END_OF(text_options); option++) {
        if (strcmp(name, option->name) != 0) continue;
        *text_in(options, option) = text;
        return;
    }
    for (const struct number_option *option = number_options; option < END_OF(number_options); option++) {
        if (strcmp(name, option->name) != 0) continue;
        int64_t *value = number_in(options, option);
        if (number_parse(slice_of(text), value) && *value >= option->least && *value <= option->most) return;
        errx(BAD_USAGE, "%s takes a number from %" PRId64 " to %" PRId64, name, option->least, option->most);
    }
    errx(BAD_USAGE, "unknown option %s; try --help", name);
}

struct options options_parse(int count, char **arguments) {
    struct options options = {0};
    for (const struct text_option *option = text_options; option < END_OF(text_options); option++)
        *text_in(&options, option) = option->initial;
    for (const struct number_option *option = number_options; option < END_OF(number_options); option++)
        *number_in(&options, option) = option->initial;

    for (int i = 1; i < count; i += 2) {
        if (strcmp(arguments[i], "--help") == 0) {
            print_help();
            exit(EXIT_SUCCESS);
        }
        set(&options, arguments[i], i + 1 < count ? arguments[i + 1] : "");
    }
    if (options.ttl && options.deadline) errx(BAD_USAGE, "give --ttl or --deadline, not both");
    if (options.reconnect && options.greeting[0]) errx(BAD_USAGE, "give --reconnect or --greeting, not both");
    if (options.interval_us && options.connections > 1)
        errx(BAD_USAGE, "--interval-us needs --connections 1");
    return options;
}
