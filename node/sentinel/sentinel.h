/* node/sentinel/sentinel.h: the Sentinel port's connections, and the events that they hear.
 *
 * It decides nothing: it only tells clients what the mandate says. Its connections have their own places,
 * memory and channels, so they take nothing from data clients, and stay open when the node's role changes. */
#pragma once

#include "node/clients/clients.h"
#include "node/sentinel/survey.h"

enum {
    SENTINEL_CLIENTS_MAX = 10000,
    SENTINEL_MEMORY_MAX = 32 * 1024 * 1024,
};

struct sentinel {
    struct clients clients;
    struct subscriptions subscriptions;
    uint64_t announced_serial; /* Of the mandate. */
    struct survey announced;
};

void sentinel_init(struct node *node);
void sentinel_destroy(struct node *node);

void sentinel_accept(struct node *node, struct socket *socket, const char *address);

/* Call it once a loop turn. Returns when it wants to be called again. */
struct mono_time sentinel_step(struct node *node);
