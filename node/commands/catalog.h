/* node/commands/catalog.h: the commands that a port offers, found by name in any letter case. */
#pragma once

#include "node/commands/call.h"
#include "node/stats/stats.h"

enum {
    CATALOG_SLOT_BITS = 11,
    CATALOG_MAX = 512, /* Subcommands included. */
};

/* What a port offers. Each has its own commands, connections and channels. */
enum service {
    SERVICE_DATA,
    SERVICE_SENTINEL,
    SERVICE_COUNT,
};

struct family {
    const struct command *commands;
    const char *group; /* As Redis's manual has it. */
    unsigned categories;
};

struct catalog_entry {
    const struct command *command;
    bool has_one_key; /* Its first argument, as most have. */
    struct command_stats stats;
    const struct family *family;
    size_t subcommand_count; /* Their entries follow this one. */
};

struct catalog {
    enum service service;
    size_t count;
    struct catalog_entry entries[CATALOG_MAX];
    struct catalog_slot {
        uint64_t signature;
        struct catalog_entry *entry;
    } slots[1 << CATALOG_SLOT_BITS];
};

void catalog_init(struct catalog *catalog, enum service service);

/* Each returns NULL if there is none. */
struct catalog_entry *catalog_find(const struct catalog *catalog, struct slice name);
struct catalog_entry *catalog_find_subcommand(struct catalog_entry *parent, struct slice name);
struct catalog_entry *catalog_find_by_full_name(const struct catalog *catalog,
                                                struct slice name); /* a or a|b */

/* What a request asks for: a subcommand if it names one, and otherwise the command. */
static inline struct catalog_entry *catalog_resolve(const struct catalog *catalog, const struct slice *args,
                                                    size_t count) {
    struct catalog_entry *entry = catalog_find(catalog, args[0]);
    if (LIKELY(!entry || !entry->command->subcommands || count == 1)) return entry;
    struct catalog_entry *subcommand = catalog_find_subcommand(entry, args[1]);
    return subcommand ? subcommand : entry;
}
