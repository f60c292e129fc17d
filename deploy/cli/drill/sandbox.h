/* deploy/cli/drill/sandbox.h: a throwaway cluster of three on loopback, whose links all pass through proxies.
 */
#pragma once

#include "deploy/cli/drill/proxy.h"
#include "deploy/cli/drill/scratch.h"
#include "deploy/cli/options.h"

enum {
    SANDBOX_NODES = 3
};

struct sandbox {
    const struct options *options;
    char program[PATH_MAX];
    struct scratch scratch;
    struct weather weather;
    struct address addresses[SANDBOX_NODES]; /* In the order in which the cluster lists its members. */
    struct proxy proxies[SANDBOX_NODES];
    pid_t pids[SANDBOX_NODES]; /* 0 while we have it down. */
};

/* Starts the nodes with the options' settings, without waiting for them. Call it before any thread starts. A
 * failure ends the program. */
void sandbox_create(struct sandbox *sandbox, const struct options *options);
void sandbox_destroy(struct sandbox *sandbox);
const char *sandbox_password(const struct sandbox *sandbox); /* Or NULL. */

void sandbox_start(struct sandbox *sandbox, size_t node);
void sandbox_kill(struct sandbox *sandbox, size_t node);
void sandbox_signal(const struct sandbox *sandbox, size_t node, int signal);

/* Returns false, and says which, if a node has ended by itself. */
MUST_USE bool sandbox_is_intact(const struct sandbox *sandbox, struct line *problem);
void sandbox_print_logs(const struct sandbox *sandbox); /* The end of each, to standard error. */
