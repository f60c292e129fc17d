/* tests/bench/load/options.h: the command line. */
#pragma once

#include <stdint.h>

enum {
    BAD_USAGE = 2 /* The exit status. */
};

struct options {
    const char *workload, *greeting, *subscription, *certificate, *servers;
    int64_t port;
    int64_t connections;
    int64_t pipeline;
    int64_t keys;
    int64_t first_key;
    int64_t value_size;
    int64_t duration_ms;
    int64_t each_key_once;
    int64_t ttl;
    int64_t deadline;
    int64_t wait;
    int64_t seed;
    int64_t listeners;
    int64_t fan_out;
    int64_t reconnect;
    int64_t interval_us;
};

/* Exits on --help, and with a message on a mistake. */
struct options options_parse(int count, char **arguments);
