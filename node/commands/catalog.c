#include "node/commands/catalog.h"

#include "node/commands/families.h"

#include <endian.h>
#include <stdlib.h>

static const struct family families[] = {
    {string_commands, "string", CATEGORY_STRING},
    {store_commands, "string", CATEGORY_STRING},
    {counter_commands, "string", CATEGORY_STRING},
    {increx_commands, "string", CATEGORY_STRING},
    {lcs_commands, "string", CATEGORY_STRING},
    {bitmap_commands, "bitmap", CATEGORY_BITMAP},
    {bitfield_commands, "bitmap", CATEGORY_BITMAP},
    {hyperloglog_commands, "hyperloglog", CATEGORY_HYPERLOGLOG},
    {list_commands, "list", CATEGORY_LIST},
    {list_pop_commands, "list", CATEGORY_LIST},
    {hash_commands, "hash", CATEGORY_HASH},
    {hash_ttl_commands, "hash", CATEGORY_HASH},
    {hash_browse_commands, "hash", CATEGORY_HASH},
    {set_commands, "set", CATEGORY_SET},
    {set_algebra_commands, "set", CATEGORY_SET},
    {set_browse_commands, "set", CATEGORY_SET},
    {zset_commands, "sorted-set", CATEGORY_SORTED_SET},
    {zset_range_commands, "sorted-set", CATEGORY_SORTED_SET},
    {zset_pop_commands, "sorted-set", CATEGORY_SORTED_SET},
    {zset_algebra_commands, "sorted-set", CATEGORY_SORTED_SET},
    {zset_browse_commands, "sorted-set", CATEGORY_SORTED_SET},
    {stream_commands, "stream", CATEGORY_STREAM},
    {stream_read_commands, "stream", CATEGORY_STREAM},
    {stream_group_commands, "stream", CATEGORY_STREAM},
    {stream_claim_commands, "stream", CATEGORY_STREAM},
    {stream_info_commands, "stream", CATEGORY_STREAM},
    {ttl_commands, "generic", CATEGORY_KEYSPACE},
    {key_commands, "generic", CATEGORY_KEYSPACE},
    {scan_commands, "generic", CATEGORY_KEYSPACE},
    {object_commands, "generic", CATEGORY_KEYSPACE},
    {sort_commands, "generic"},
    {transaction_commands, "transactions", CATEGORY_TRANSACTION},
    {subscription_commands, "pubsub", CATEGORY_PUBSUB},
    {script_commands, "scripting", CATEGORY_SCRIPTING},
    {connection_commands, "connection", CATEGORY_CONNECTION},
    {client_commands, "connection", CATEGORY_CONNECTION},
    {server_commands, "server"},
    {config_commands, "server"},
    {acl_commands, "server"},
    {info_commands, "server"},
    {introspection_commands, "server", CATEGORY_CONNECTION},
    {memory_commands, "server"},
    {slowlog_commands, "server"},
    {latency_commands, "server"},
    {debug_commands, "server"},
    {replication_commands, "server"},
    {reconfigure_commands, "cluster"},
    {cluster_commands, "cluster"},
};

static const struct family sentinel_family = {sentinel_commands, "sentinel"};

enum {
    SIGNATURE_LETTERS = 7
};

static inline uint64_t load_four(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

/* The length and the first letters, in lower case. It settles a short name without comparing strings. */
static inline uint64_t signature_of(struct slice name) {
    size_t count = MIN(name.length, SIGNATURE_LETTERS);
    uint64_t letters = 0;
    if (count >= 4) {
        letters = load_four(name.data) | load_four(name.data + count - 4) << 8 * (count - 4);
    } else if (count == 3) {
        const unsigned char *bytes = (const unsigned char *)name.data;
        letters = bytes[0] | (uint64_t)bytes[1] << 8 | (uint64_t)bytes[2] << 16;
    } /* No command is shorter. */
    return (letters | (letters & 0x40404040404040) >> 1) << 8 | MIN(name.length, UINT8_MAX);
}

static size_t first_slot(uint64_t signature) {
    return signature * 0x9e3779b97f4a7c15 >> (64 - CATALOG_SLOT_BITS);
}

static bool offers(const struct catalog *catalog, const struct command *command) {
    return catalog->service == SERVICE_DATA || command->flags & ON_SENTINEL;
}

static struct catalog_entry *add_entry(struct catalog *catalog, const struct family *family,
                                       const struct command *command) {
    assert(catalog->count < CATALOG_MAX);
    const struct key_positions *keys = &command->keys;
    bool has_one_key = keys->first == 1 && keys->last == 1 && !keys->more && abs(command->arity) > 1;
    catalog->entries[catalog->count] = (struct catalog_entry){command, has_one_key, .family = family};
    return &catalog->entries[catalog->count++];
}

static void add_family(struct catalog *catalog, const struct family *family) {
    for (const struct command *command = family->commands; command->name; command++) {
        if (!offers(catalog, command)) continue;
        assert(strlen(command->name) >= 3);
        uint64_t signature = signature_of(slice_of(command->name));
        size_t slot = first_slot(signature);
        while (catalog->slots[slot].entry) slot = (slot + 1) % COUNT_OF(catalog->slots);
        struct catalog_entry *entry = add_entry(catalog, family, command);
        catalog->slots[slot] = (struct catalog_slot){signature, entry};
        for (const struct command *child = command->subcommands; child && child->name; child++)
            if (offers(catalog, child))
                entry->subcommand_count = (size_t)(add_entry(catalog, family, child) - entry);
    }
}

void catalog_init(struct catalog *catalog, enum service service) {
    *catalog = (struct catalog){service};
    for (size_t i = 0; i < COUNT_OF(families); i++) add_family(catalog, &families[i]);
    if (service == SERVICE_SENTINEL) add_family(catalog, &sentinel_family);
}

struct catalog_entry *catalog_find(const struct catalog *catalog, struct slice name) {
    uint64_t signature = signature_of(name);
    for (size_t slot = first_slot(signature); catalog->slots[slot].entry;
         slot = (slot + 1) % COUNT_OF(catalog->slots)) {
        struct catalog_entry *entry = catalog->slots[slot].entry;
        if (catalog->slots[slot].signature == signature &&
            (name.length <= SIGNATURE_LETTERS || slice_is(name, entry->command->name)))
            return entry;
    }
    return NULL;
}

struct catalog_entry *catalog_find_subcommand(struct catalog_entry *parent, struct slice name) {
    size_t prefix = strlen(parent->command->name) + 1;
    for (struct catalog_entry *child = parent + 1; child <= parent + parent->subcommand_count; child++)
        if (slice_is(name, child->command->name + prefix)) return child;
    return NULL;
}

struct catalog_entry *catalog_find_by_full_name(const struct catalog *catalog, struct slice name) {
    const char *bar = memchr(name.data, '|', name.length);
    if (!bar) return catalog_find(catalog, name);
    struct slice first = {name.data, (size_t)(bar - name.data)};
    struct catalog_entry *parent = catalog_find(catalog, first);
    return parent ? catalog_find_subcommand(parent, slice_skip(name, first.length + 1)) : NULL;
}
