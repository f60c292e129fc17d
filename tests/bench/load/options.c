#include "options.h"

#include "keyspace/base/number.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Two of these add up to the 12 digits of a key. */
#define MOST_KEYS INT64_C(500000000000)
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
};

static int64_t *field_of(struct options *options, const struct number_option *option) {
    return (void *)((char *)options + option->field);
}

static void print_help(void) {
    puts("Usage: mayfly-load [--option value ...]\n"
         "Loads a Redis-compatible server and prints its rate and latency as JSON.\n"
         "An error reply, a closed connection or a long silence fails the run.\n\n"
         "  --workload       get, set, incr, mix (9 GETs to a SET), mget (of 16 keys), or a\n"
         "                   pattern such as 'ZADD board # name:@; ZRANK board name:#' [get]");
    for (size_t i = 0; i < COUNT_OF(number_options); i++) {
        const struct number_option *option = &number_options[i];
        printf("  %-16s %s [%" PRId64 "]\n", option->name, option->help, option->initial);
    }
}

static void set_number(struct options *options, const char *name, const char *text) {
    for (size_t i = 0; i < COUNT_OF(number_options); i++) {
        const struct number_option *option = &number_options[i];
        if (strcmp(name, option->name) != 0) continue;
        int64_t *value = field_of(options, option);
        if (number_parse(slice_of(text), value) && *value >= option->least && *value <= option->most) return;
        errx(BAD_USAGE, "%s takes a number from %" PRId64 " to %" PRId64, name, option->least, option->most);
    }
    errx(BAD_USAGE, "unknown option %s; try --help", name);
}

struct options options_parse(int count, char **arguments) {
    struct options options = {.workload = "get"};
    for (size_t i = 0; i < COUNT_OF(number_options); i++)
        *field_of(&options, &number_options[i]) = number_options[i].initial;

    for (int i = 1; i < count; i += 2) {
        const char *name = arguments[i];
        const char *value = i + 1 < count ? arguments[i + 1] : "";
        if (strcmp(name, "--help") == 0) {
            print_help();
            exit(EXIT_SUCCESS);
        }
        if (strcmp(name, "--workload") == 0) {
            options.workload = value;
        } else {
            set_number(&options, name, value);
        }
    }
    if (options.ttl && options.deadline) errx(BAD_USAGE, "give --ttl or --deadline, not both");
    return options;
}
