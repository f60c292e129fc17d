#include "node/commands/catalog.h"

#include "node/commands/families.h"

static const struct command *const families[] = {
    string_commands, store_commands,  increx_commands, scan_commands,        counter_commands,
    lcs_commands,    ttl_commands,    key_commands,    connection_commands,  subscription_commands,
    server_commands, config_commands, info_commands,   replication_commands, cluster_commands,
};

enum {
    SIGNATURE_LETTERS = 7
};

/* The length and the first letters, in lower case. It settles a short name without comparing strings. */
static uint64_t signature_of(struct slice name) {
    uint64_t signature = MIN(name.length, UINT8_MAX);
    for (size_t i = 0; i < MIN(name.length, SIGNATURE_LETTERS); i++) {
        unsigned letter = (unsigned char)name.data[i];
        signature |= (uint64_t)(letter | (letter & 0x40) >> 1) << 8 * (i + 1);
    }
    return signature;
}

static size_t first_slot(uint64_t signature) {
    return signature * 0x9e3779b97f4a7c15 >> (64 - CATALOG_SLOT_BITS);
}

static bool offers(const struct catalog *catalog, const struct command *command) {
    return catalog->service == SERVICE_DATA || command->flags & ON_SENTINEL;
}

static void add_family(struct catalog *catalog, const struct command *family) {
    for (const struct command *command = family; command->name; command++) {
        if (!offers(catalog, command)) continue;
        uint64_t signature = signature_of(slice_of(command->name));
        size_t slot = first_slot(signature);
        while (catalog->slots[slot].command) slot = (slot + 1) % COUNT_OF(catalog->slots);
        catalog->slots[slot] = (struct catalog_slot){signature, command};
    }
}

void catalog_init(struct catalog *catalog, enum service service) {
    *catalog = (struct catalog){service};
    for (size_t i = 0; i < COUNT_OF(families); i++) add_family(catalog, families[i]);
    if (service == SERVICE_SENTINEL) add_family(catalog, sentinel_commands);
}

const struct command *catalog_find(const struct catalog *catalog, struct slice name) {
    uint64_t signature = signature_of(name);
    for (size_t slot = first_slot(signature); catalog->slots[slot].command;
         slot = (slot + 1) % COUNT_OF(catalog->slots)) {
        const struct command *command = catalog->slots[slot].command;
        if (catalog->slots[slot].signature == signature &&
            (name.length <= SIGNATURE_LETTERS || slice_is(name, command->name)))
            return command;
    }
    return NULL;
}

const struct command *catalog_find_subcommand(const struct catalog *catalog, const struct command *parent,
                                              struct slice name) {
    size_t prefix = strlen(parent->name) + 1;
    for (const struct command *command = parent->subcommands; command->name; command++)
        if (slice_is(name, command->name + prefix) && offers(catalog, command)) return command;
    return NULL;
}
