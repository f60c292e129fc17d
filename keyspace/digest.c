#include "keyspace/digest.h"

struct walk {
    uint16_t database;
    uint64_t sum;
};

uint64_t digest_of_value(const struct entry *entry) {
    return value_digest_word(value_class_of(entry)->digest(entry), slice_of(value_class_of(entry)->name));
}

static void add_key(void *context, struct entry *entry) {
    struct walk *walk = context;
    struct siphash_key rest = {digest_of_value(entry) + walk->database, (uint64_t)entry_deadline(entry).ms};
    walk->sum += siphash(rest, entry_key(entry));
}

uint64_t digest_of_keyspace(const struct keyspace *keyspace) {
    struct walk walk = {0};
    for (; walk.database < keyspace->options.database_count; walk.database++) {
        const struct table *table = &keyspace->databases[walk.database].table;
        for (uint64_t cursor = 0; (cursor = table_scan(table, cursor, SEGMENT_BUCKETS, add_key, &walk));)
            continue;
    }
    return walk.sum;
}
