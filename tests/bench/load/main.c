/* tests/bench/load/main.c: mayfly-load, a load generator for any server that speaks RESP. */
#include "driver.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static volatile sig_atomic_t interrupted;

static void interrupt(int signal_number) {
    (void)signal_number;
    interrupted = 1;
}

static void raise_file_limit(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static void print_json(uint64_t requests, const struct outcome *outcome) {
    static const struct {
        const char *name;
        double share;
    } quantiles[] = {{"p50", 0.5}, {"p99", 0.99}, {"p999", 0.999}, {"max", 1}};

    printf("{\"requests\": %" PRIu64 ", \"misses\": %" PRIu64, requests, outcome->misses);
    printf(", \"seconds\": %.6f", outcome->seconds);
    printf(", \"server_cpu_seconds\": %.6f", outcome->server_cpu_seconds);
    printf(", \"requests_per_second\": %.0f", requests ? (double)requests / outcome->seconds : 0);
    for (size_t i = 0; i < COUNT_OF(quantiles); i++) {
        uint64_t latency_ns = histogram_quantile(&outcome->latency_ns, quantiles[i].share);
        printf(", \"latency_%s_ms\": %.3f", quantiles[i].name, (double)latency_ns / 1e6);
    }
    puts("}");
}

int main(int count, char **arguments) {
    struct options options = options_parse(count, arguments);
    struct memory memory = {0};
    struct workload workload;
    if (!workload_init(&workload, &options, &memory))
        errx(BAD_USAGE, "a pattern is malformed or too long; try --help");

    raise_file_limit();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
    struct outcome outcome = {0};
    driver_run(&workload, &interrupted, &outcome);
    print_json(workload.requests, &outcome);
    workload_release(&workload);
    return EXIT_SUCCESS;
}
