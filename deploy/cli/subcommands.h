/* deploy/cli/subcommands.h: each returns the program's exit status. Their rows are in main.c. */
#pragma once

#include "deploy/cli/options.h"
#include "deploy/cli/survey.h"

#include <jansson.h>

/* Prints the problem of a subcommand that failed, and returns the exit status. */
int conclude(bool succeeded, const struct line *problem);
void print_json(json_t *json, size_t indent); /* Frees it. */

/* These are given a survey of the cluster that the options name. For the first two it may be empty. */
int run_status(const struct options *options, struct survey *survey);
int run_doctor(const struct options *options, struct survey *survey);
int run_switchover(const struct options *options, struct survey *survey);
int run_remove(const struct options *options, struct survey *survey);
int run_recover(const struct options *options, struct survey *survey);
int run_add_shard(const struct options *options, struct survey *survey);
int run_remove_shard(const struct options *options, struct survey *survey);
int run_rebalance(const struct options *options, struct survey *survey);

int run_up(const struct options *options, struct survey *survey); /* The survey is NULL. */
/* The survey is NULL unless the options name a cluster. */
int run_drill(const struct options *options, struct survey *survey);
