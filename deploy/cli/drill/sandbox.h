/* deploy/cli/drill/sandbox.h: a throwaway cluster on loopback, whose links all pass through proxies. */
#pragma once

#include "deploy/cli/drill/proxy.h"
#include "deploy/cli/fleet.h"

struct sandbox {
    struct fleet fleet;
    struct weather weather;
    struct proxy proxies[FOUNDERS_MAX];
};

/* Starts the nodes with the options' settings, without waiting for them. Call it before any thread starts. A
 * failure ends the program. */
void sandbox_create(struct sandbox *sandbox, const struct options *options);
void sandbox_destroy(struct sandbox *sandbox);

void sandbox_start(struct sandbox *sandbox, size_t node);
void sandbox_print_logs(const struct sandbox *sandbox); /* The end of each, to standard error. */
