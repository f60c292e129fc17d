/* deploy/cli/drill/faults.h: what the drill does to a cluster, one row for each fault. */
#pragma once

#include "deploy/cli/drill/compose.h"
#include "deploy/cli/drill/sandbox.h"
#include "deploy/cli/drill/traffic.h"

enum venue {
    VENUE_RUNNING = 1 << 0, /* Someone's cluster, of which we have only the address. */
    VENUE_SANDBOX = 1 << 1,
    VENUE_COMPOSE = 1 << 2,
};

struct scene {
    enum venue venue;
    struct survey *survey;
    struct sandbox *sandbox; /* Each is NULL at the other venues. */
    struct compose *compose;
    struct chart *chart;
    struct traffic *traffic;
    struct lane *lane; /* One of those of the victim's shard. */
    size_t victim;
    uint16_t target;     /* Of a slot move. */
    struct line problem; /* Set by a fault that could not be brought about, or healed. */
};

struct fault {
    const char *name, *description;
    unsigned venues;
    enum duty victim;
    void (*inflict)(struct scene *scene);
    bool (*is_answered)(struct scene *scene); /* The cluster has done what the fault calls for. */
    void (*heal)(struct scene *scene);        /* NULL if it is over at once. */
    bool needs_shards;
};

enum {
    FAULT_COUNT = 12
};

extern const struct fault faults[FAULT_COUNT];
