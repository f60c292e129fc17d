#include "node/acl/categories.h"

/* Those that follow from a command's flags. They carry on from `enum category`. */
enum {
    CATEGORY_READ = CATEGORY_DANGEROUS << 1,
    CATEGORY_WRITE = CATEGORY_READ << 1,
    CATEGORY_FAST = CATEGORY_READ << 2,
    CATEGORY_SLOW = CATEGORY_READ << 3,
    CATEGORY_BLOCKING = CATEGORY_READ << 4,
    CATEGORY_GEO = CATEGORY_READ << 5, /* Empty, but rules written for Redis name it. */
};

const struct acl_category acl_categories[] = {
    {"keyspace", CATEGORY_KEYSPACE},
    {"read", CATEGORY_READ},
    {"write", CATEGORY_WRITE},
    {"set", CATEGORY_SET},
    {"sortedset", CATEGORY_SORTED_SET},
    {"list", CATEGORY_LIST},
    {"hash", CATEGORY_HASH},
    {"string", CATEGORY_STRING},
    {"bitmap", CATEGORY_BITMAP},
    {"hyperloglog", CATEGORY_HYPERLOGLOG},
    {"geo", CATEGORY_GEO},
    {"stream", CATEGORY_STREAM},
    {"pubsub", CATEGORY_PUBSUB},
    {"admin", CATEGORY_ADMIN},
    {"fast", CATEGORY_FAST},
    {"slow", CATEGORY_SLOW},
    {"blocking", CATEGORY_BLOCKING},
    {"dangerous", CATEGORY_DANGEROUS},
    {"connection", CATEGORY_CONNECTION},
    {"transaction", CATEGORY_TRANSACTION},
    {"scripting", CATEGORY_SCRIPTING},
    {0},
};

unsigned acl_categories_of(const struct catalog_entry *entry) {
    const struct command *command = entry->command;
    if (!command->handler && !(command->flags & ADMIN))
        return CATEGORY_SLOW; /* Its subcommands have their own. */
    unsigned flags = command->flags, bits = entry->family->categories | command->categories;
    /* These need a lease too, but show no data of their own. */
    bool is_about_data =
        !(bits & (CATEGORY_PUBSUB | CATEGORY_SCRIPTING | CATEGORY_TRANSACTION | CATEGORY_CONNECTION)) &&
        !(flags & ADMIN) && strcmp(entry->family->group, "cluster") != 0;
    if (is_about_data && flags & (READS | WRITES)) bits |= flags & WRITES ? CATEGORY_WRITE : CATEGORY_READ;
    if (flags & ADMIN) bits |= CATEGORY_ADMIN | CATEGORY_DANGEROUS;
    if (flags & BLOCKS) bits |= CATEGORY_BLOCKING;
    return bits | (flags & FAST ? CATEGORY_FAST : CATEGORY_SLOW);
}

unsigned acl_category_find(struct slice name) {
    const struct acl_category *category = acl_categories;
    while (category->name && !slice_is(name, category->name)) category++;
    return category->bit;
}
