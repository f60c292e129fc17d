/* mayfly-sim: runs tests/sim/trial.h for a range of seeds, or tests/sim/scale.h. */
#include "keyspace/base/number.h"
#include "tests/sim/scale.h"
#include "tests/sim/trial.h"

#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] =
    "Usage: mayfly-sim [--seed N] [--seeds N] [--from N] [--until CHECKER] [--scale N] [--verbose]\n\n"
    "Runs a simulated cluster under random faults, and checks its promises.\n"
    "  --seed N         run only this seed\n"
    "  --seeds N        run this many (100)\n"
    "  --from N         begin with this one (1)\n"
    "  --until CHECKER  stop at the first that violates this\n"
    "  --scale N        instead, measure a cluster of N shards of three, up to 128\n"
    "  --verbose        trace the faults, the nodes' logs and the clients' commands\n";

enum {
    SEED_SECONDS_MAX = 120 /* Of real time. One that takes so long is stuck. */
};

struct options {
    int64_t from, seeds, scale;
    const char *until;
    bool verbose;
};

/* Global, so that it can be printed when a node trips an assertion or a sanitizer, or never returns. */
static char replay_hint[4096];

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

const char *__asan_default_options(void) {
    return "abort_on_error=1";
}

const char *__ubsan_default_options(void) {
    return "abort_on_error=1";
}

static void on_fatal_signal(int number) {
    _exit(write(STDERR_FILENO, replay_hint, strlen(replay_hint)) < 0 ? EXIT_FAILURE : 128 + number);
}

static bool parse_count(int64_t *count) {
    return number_parse(slice_of(optarg), count) && *count > 0;
}

static bool parse_options(int count, char **arguments, struct options *options) {
    static const struct option known[] = {{"seed", required_argument, NULL, 's'},
                                          {"seeds", required_argument, NULL, 'n'},
                                          {"from", required_argument, NULL, 'f'},
                                          {"scale", required_argument, NULL, 'c'},
                                          {"until", required_argument, NULL, 'u'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {0}};
    bool is_valid = true;
    for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
        switch (option) {
        case 's':
            options->seeds = 1;
            is_valid &= parse_count(&options->from);
            break;
        case 'n': is_valid &= parse_count(&options->seeds); break;
        case 'f': is_valid &= parse_count(&options->from); break;
        case 'c': is_valid &= parse_count(&options->scale); break;
        case 'u': options->until = optarg; break;
        case 'v': options->verbose = true; break;
        default: return false;
        }
    }
    return is_valid && optind == count && options->scale <= SHARDS_MAX;
}

static int measure_scale(const struct options *options) {
    struct sim *sim =
        sim_create(&(struct sim_options){(uint64_t)options->from, 3 * (size_t)options->scale,
                                         .settings = "cluster-enabled yes", .verbose = options->verbose});
    scale_found(sim);
    struct scale_figures figures = scale_measure(sim);
    struct violation violation = sim->violation;
    sim_destroy(sim);
    if (violation.checker) {
        printf("It violates %s: %s\n", violation.checker, violation.detail);
        return EXIT_FAILURE;
    }
    printf("The topology:    %zu bytes\n", figures.topology_bytes);
    printf("A voter:         %zu messages and %zu bytes a second\n", figures.voter.messages,
           figures.voter.bytes);
    printf("The last member: %zu messages and %zu bytes a second\n", figures.other.messages,
           figures.other.bytes);
    printf("One failover:    %" PRId64 " ms\n", figures.failover / MILLISECOND);
    printf("A lost host:     %" PRId64 " ms, in %" PRIu64
           " changes of the topology, with %zu bytes through one voter\n",
           figures.host_loss / MILLISECOND, figures.host_loss_versions, figures.host_loss_bytes);
    return EXIT_SUCCESS;
}

int main(int count, char **arguments) {
    struct options options = {.from = 1, .seeds = 100};
    if (!parse_options(count, arguments, &options)) {
        fputs(usage, stderr);
        return 2;
    }
    setlinebuf(stdout);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
#ifndef __SANITIZE_ADDRESS__
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    /* Or much of the time goes to faulting in the pages that the last node gave back. */
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 512 * MIB);
#endif
    if (options.scale > 0) return measure_scale(&options);

    size_t failures = 0, faults = 0, failovers = 0, moves = 0, writes = 0;
    for (int64_t i = 0; i < options.seeds; i++) {
        uint64_t seed = (uint64_t)options.from + (uint64_t)i;
        snprintf(replay_hint, sizeof replay_hint, "  Replay it: %s --seed %" PRIu64 " --verbose\n",
                 arguments[0], seed);
        alarm(SEED_SECONDS_MAX);
        struct trial trial = trial_run(seed, options.verbose);
        faults += trial.faults;
        failovers += trial.failovers;
        moves += trial.moves;
        writes += trial.acknowledged_writes;
        if (!trial.violation.checker) continue;
        failures++;
        printf("Seed %" PRIu64 " violates %s: %s\n%s", seed, trial.violation.checker, trial.violation.detail,
               replay_hint);
        if (options.until && strcmp(trial.violation.checker, options.until) == 0) return EXIT_FAILURE;
    }
    printf("%zu of %" PRId64
           " seeds failed, with %zu faults, %zu failovers, %zu slot moves and %zu acknowledged writes\n",
           failures, options.seeds, faults, failovers, moves, writes);
    return failures > 0;
}
