/* mayfly SUBCOMMAND [HOST:PORT] [--option ...]: the operator's tool. */
#include "deploy/cli/health.h"
#include "deploy/cli/subcommands.h"
#include "deploy/cli/system.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum cluster_need {
    CLUSTER_MUST_ANSWER,
    CLUSTER_MAY_BE_SILENT,
    CLUSTER_IF_NAMED,
    CLUSTER_OF_ITS_OWN,
};

static const struct subcommand {
    const char *name, *operand;
    int (*run)(const struct options *, struct survey *);
    unsigned takes;
    enum cluster_need need;
    const char *summary, *details;
} subcommands[] = {
    {"up", "", run_up, TAKES_SETTINGS, CLUSTER_OF_ITS_OWN,
     "Run a primary and two replicas on loopback, until Ctrl-C",
     "Each run starts empty. The nodes take ports in a row, from --port (7001), and speak the Sentinel\n"
     "protocol 20000 above those. With --shards N there are N such shards, for Redis Cluster clients."},
    {"status", "[HOST:PORT]", run_status, TAKES_JSON | TAKES_WATCH, CLUSTER_MAY_BE_SILENT,
     "Show the members, whether each shard serves, and what to do",
     "HOST:PORT is any member. Exits with 1 if a shard is not serving."},
    {"doctor", "[HOST:PORT]", run_doctor, TAKES_JSON | TAKES_RULE, CLUSTER_MAY_BE_SILENT,
     "Explain where the memory went, and what would mend it",
     "HOST:PORT is a single server, or any member. It walks each primary's keys in short steps, and changes\n"
     "nothing unless given --add-rule. Exits with 1 if it had to leave a shard out."},
    {"switchover", "[HOST:PORT]", run_switchover, TAKES_TARGET, CLUSTER_MUST_ANSWER,
     "Hand the primary's role to a replica, losing nothing",
     "HOST:PORT is the new primary. Without it, the fittest replica takes over."},
    {"remove", "HOST:PORT", run_remove, TAKES_TARGET, CLUSTER_MUST_ANSWER,
     "Take a member out of the cluster, running or not",
     "A primary hands over first. Stop the node afterwards."},
    {"recover", "[HOST:PORT]", run_recover, TAKES_YES, CLUSTER_MUST_ANSWER,
     "Serve again after losing a majority, or the last in-sync copy",
     "HOST:PORT is any member. It picks the best copy left, says what may be lost, and asks first."},
    {"add-shard", "HOST:PORT...", run_add_shard, TAKES_TARGETS | TAKES_DRY_RUN, CLUSTER_MUST_ANSWER,
     "Make a new shard of these members, and give it its share of the slots",
     "First start them with --cluster-enabled yes and --join. The first becomes the primary."},
    {"remove-shard", "SHARD", run_remove_shard, TAKES_TARGET | TAKES_SHARD | TAKES_DRY_RUN,
     CLUSTER_MUST_ANSWER, "Move a shard's slots to the others, and take its members out",
     "SHARD is its number in `mayfly status`, or the HOST:PORT of one of its members. Stop those "
     "afterwards."},
    {"rebalance", "[HOST:PORT]", run_rebalance, TAKES_DRY_RUN, CLUSTER_MUST_ANSWER,
     "Move slots until each shard has an equal share",
     "HOST:PORT is any member. Clients are served throughout."},
    {"drill", "[HOST:PORT]", run_drill, TAKES_JSON | TAKES_REPORT | TAKES_SETTINGS | TAKES_COMPOSE,
     CLUSTER_IF_NAMED, "Put a throwaway cluster through faults, and check that nothing is lost",
     "With --shards N the cluster has N shards, and slots move too.\n"
     "With HOST:PORT or --node, it drills only a switchover, on that running cluster, under keys of its "
     "own.\n"
     "Exits with 1 on a lost write, a resurrected key, a stale read or a failure to recover."},
};

static void print_help(FILE *to) {
    fputs("Usage: mayfly SUBCOMMAND [HOST:PORT] [--option ...]\n"
          "       mayfly [SUBCOMMAND] --help | --version\n\n"
          "Looks after a Mayfly cluster.\n\n",
          to);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        fprintf(to, "  %-12s %-12s %s\n", subcommands[i].name, subcommands[i].operand,
                subcommands[i].summary);
    fputs(
        "\nExit status: 0 for success, 1 for failure, 2 for bad usage, 3 if no cluster answers or starts.\n",
        to);
}

int conclude(bool succeeded, const struct line *problem) {
    if (!succeeded) warnx("%s", problem->text);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

void print_json(json_t *json, size_t indent) {
    json_dumpf(json, stdout, JSON_INDENT(indent));
    putchar('\n');
    json_decref(json);
}

static int run_on_cluster(const struct subcommand *subcommand, const struct options *options) {
    struct survey *survey = survey_create(options->seeds, options->seed_count, options->access);
    int status = EXIT_NO_CLUSTER;
    if (survey->member_count > 0 || subcommand->need == CLUSTER_MAY_BE_SILENT) {
        status = subcommand->run(options, survey);
    } else {
        warnx("%s", health_line(health_of(survey)).text);
    }
    survey_destroy(survey);
    return status;
}

static int run(const struct subcommand *subcommand, char **arguments) {
    struct options options;
    options_parse(&options, arguments, subcommand->takes);
    if (options.help) {
        printf("Usage: mayfly %s %s [--option ...]\n\n%s.\n%s\n\n", subcommand->name, subcommand->operand,
               subcommand->summary, subcommand->details);
        options_print_help(subcommand->takes);
        return EXIT_SUCCESS;
    }
    if (subcommand->need == CLUSTER_OF_ITS_OWN) {
        if (options.names_cluster) errx(EXIT_USAGE, "%s takes no address; try --port", subcommand->name);
        return subcommand->run(&options, NULL);
    }
    if (subcommand->operand[0] != '[' && options.target_count == 0 && !options.has_shard)
        errx(EXIT_USAGE, "%s needs %s", subcommand->name, subcommand->operand);
    if (options.names_cluster && options.setting_count > 0)
        errx(EXIT_USAGE, "unknown option --%.*s: settings are for a throwaway cluster, not a running one",
             (int)options.settings[0].name.length, options.settings[0].name.data);
    if (subcommand->need == CLUSTER_IF_NAMED && !options.names_cluster)
        return subcommand->run(&options, NULL);
    return run_on_cluster(subcommand, &options);
}

static int dispatch(const char *name, char **arguments) {
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (strcmp(name, subcommands[i].name) == 0) return run(&subcommands[i], arguments);
    if (strcmp(name, "--version") == 0 || strcmp(name, "-v") == 0) {
        puts("mayfly " MAYFLY_VERSION);
    } else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(stdout);
    } else {
        errx(EXIT_USAGE, "unknown subcommand '%.*s'; try --help", (int)strcspn(name, "="), name);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0); /* So that it keeps its order with stderr in a log. */
    int status = dispatch(argv[1], argv + 2);
    if (interruption()) raise(interruption()); /* A shell stops a script only if we die of it. */
    if (fflush(stdout) != 0 || ferror(stdout)) errx(EXIT_FAILURE, "cannot write to standard output");
    return status;
}
