/* deploy/cli/options.h: the command line, after the subcommand's name. */
#pragma once

#include "cluster/topology.h"
#include "deploy/cli/remote.h"
#include "deploy/cli/tls.h"

enum {
    EXIT_USAGE = 2,
    EXIT_NO_CLUSTER = 3, /* None answered, or none could be started. */
};

/* What a subcommand takes, besides the options that all do. */
enum {
    TAKES_JSON = 1 << 0,
    TAKES_YES = 1 << 1,
    TAKES_REPORT = 1 << 2,
    TAKES_SETTINGS = 1 << 3, /* Any other option is for the servers. */
    TAKES_TARGET = 1 << 4,   /* Its HOST:PORT is a member to act on, not just one to ask. */
    TAKES_TARGETS = 1 << 5,  /* Several of those. */
    TAKES_SHARD = 1 << 6,    /* A shard's number, in place of one. */
    TAKES_RULE = 1 << 7,
    TAKES_DRY_RUN = 1 << 8,
    TAKES_WATCH = 1 << 9,
    TAKES_COMPOSE = 1 << 10,
};

enum {
    SETTINGS_MAX = 64
};

struct setting {
    struct slice name;
    const char *value;
};

/* Its strings are borrowed from the arguments and the environment. */
struct options {
    struct address seeds[MEMBERS_MAX]; /* The members to ask first. */
    size_t seed_count;
    bool names_cluster; /* The seeds are not just the defaults. */
    struct access access;
    struct tls_options tls;
    size_t target_count;
    struct address targets[SHARD_MEMBERS_MAX];
    bool has_shard;
    uint16_t shard;
    bool dry_run, watch, compose;
    const char *project;
    bool help, json, yes;
    const char *report, *rule;
    struct setting settings[SETTINGS_MAX];
    size_t setting_count;
};

/* `arguments` ends with NULL. A mistake in them ends the program. */
void options_parse(struct options *options, char **arguments, unsigned takes);
void options_print_help(unsigned takes);
