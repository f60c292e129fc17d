/* mayfly-sim: runs tests/sim/trial.h for a range of seeds. */
#include "keyspace/base/number.h"
#include "tests/sim/trial.h"

#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] = "Usage: mayfly-sim [--seed N] [--seeds N] [--from N] [--verbose]\n\n"
                            "Runs a simulated cluster under random faults, and checks its promises.\n"
                            "  --seed N    run only this seed\n"
                            "  --seeds N   run this many (100)\n"
                            "  --from N    begin with this one (1)\n"
                            "  --verbose   trace the faults, the nodes' logs and the clients' commands\n";

struct options {
    int64_t from, seeds;
    bool verbose;
};

/* Global, so that it can be printed when a node trips an assertion or a sanitizer. */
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

static bool parse_options(int count, char **arguments, struct options *options) {
    static const struct option known[] = {{"seed", required_argument, NULL, 's'},
                                          {"seeds", required_argument, NULL, 'n'},
                                          {"from", required_argument, NULL, 'f'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {0}};
    for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
        int64_t *number = option == 'n' ? &options->seeds : &options->from;
        if (option == '?' || (option != 'v' && (!number_parse(slice_of(optarg), number) || *number < 1)))
            return false;
        if (option == 's') options->seeds = 1;
        options->verbose |= option == 'v';
    }
    return optind == count;
}

int main(int count, char **arguments) {
    struct options options = {.from = 1, .seeds = 100};
    if (!parse_options(count, arguments, &options)) {
        fputs(usage, stderr);
        return 2;
    }
    setlinebuf(stdout);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
#ifndef __SANITIZE_ADDRESS__
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    /* Or much of the time goes to faulting in the pages that the last node gave back. */
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 512 * MIB);
#endif

    size_t failures = 0, faults = 0, failovers = 0, writes = 0;
    for (int64_t i = 0; i < options.seeds; i++) {
        uint64_t seed = (uint64_t)options.from + (uint64_t)i;
        snprintf(replay_hint, sizeof replay_hint, "  Replay it: %s --seed %" PRIu64 " --verbose\n",
                 arguments[0], seed);
        struct trial trial = trial_run(seed, options.verbose);
        faults += trial.faults;
        failovers += MAX(trial.epochs, 1) - 1;
        writes += trial.acknowledged_writes;
        if (!trial.violation.checker) continue;
        failures++;
        printf("Seed %" PRIu64 " violates %s: %s\n%s", seed, trial.violation.checker, trial.violation.detail,
               replay_hint);
    }
    printf("%zu of %" PRId64 " seeds failed, with %zu faults, %zu failovers and %zu acknowledged writes\n",
           failures, options.seeds, faults, failovers, writes);
    return failures > 0;
}
