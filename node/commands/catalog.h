/* node/commands/catalog.h: finds a command's row by its name, in any letter case. */
#pragma once

#include "node/commands/call.h"

enum {
    CATALOG_SLOT_BITS = 10
};

/* What a port offers. Each has its own commands, connections and channels. */
enum service {
    SERVICE_DATA,
    SERVICE_SENTINEL,
    SERVICE_COUNT,
};

struct catalog {
    enum service service;
    struct catalog_slot {
        uint64_t signature;
        const struct command *command;
    } slots[1 << CATALOG_SLOT_BITS];
};

void catalog_init(struct catalog *catalog, enum service service);

/* Each returns NULL if there is none. */
const struct command *catalog_find(const struct catalog *catalog, struct slice name);
const struct command *catalog_find_subcommand(const struct catalog *catalog, const struct command *parent,
                                              struct slice name);
