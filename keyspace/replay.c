#include "keyspace/replay.h"

#include "keyspace/usage.h"

enum {
    PREFETCH_BATCH = 32,
    RANGE_BYTES_MAX = 256 * 1024
};

static bool decode(const struct keyspace *keyspace, struct slice *records, struct change *change) {
    if (!change_decode(records, change) || change->key.database >= keyspace->options.database_count)
        return false;
    change->key = keyspace_key(keyspace, change->key.database, change->key.name);
    return true;
}

static bool apply(struct keyspace *keyspace, const struct change *change) {
    struct item item;
    bool exists = keyspace_find_stored(keyspace, change->key, &item);
    struct shard_time deadline = {change->number};
    switch (change->kind) {
    case CHANGE_SET: keyspace_set(keyspace, &item, change->value, deadline, change->cause); return true;
    case CHANGE_SETRANGE:
        keyspace_splice(keyspace, &item, (size_t)change->number, change->value, change->cause);
        return true;
    case CHANGE_PEXPIREAT:
        if (exists) keyspace_set_deadline(keyspace, &item, deadline);
        return exists;
    case CHANGE_DEL:
        if (exists) keyspace_delete(keyspace, &item, change->cause);
        return exists;
    case CHANGE_RENAME:
        if (exists) keyspace_rename(keyspace, &item, change->value);
        return exists;
    case CHANGE_FLUSHDB: keyspace_flush(keyspace, change->key.database); return true;
    case CHANGE_FLUSHALL: keyspace_flush_all(keyspace, change->cause); return true;
    case CHANGE_TOUCH:
    case CHANGE_KINDS: break;
    }
    return false;
}

bool replay_apply(struct keyspace *keyspace, struct slice records) {
    while (records.length > 0) {
        struct change batch[PREFETCH_BATCH];
        struct wanted_key wanted[PREFETCH_BATCH];
        size_t count = 0;
        for (; count < PREFETCH_BATCH && records.length > 0; count++) {
            if (!decode(keyspace, &records, &batch[count])) return false;
            wanted[count] = (struct wanted_key){batch[count].key.database, batch[count].key.hash};
        }
        keyspace_prefetch(keyspace, wanted, count);
        for (size_t i = 0; i < count; i++)
            if (!apply(keyspace, &batch[i])) return false;
    }
    return true;
}

bool replay_touches(struct keyspace *keyspace, struct slice records) {
    while (records.length > 0) {
        struct change change;
        struct item item;
        if (!decode(keyspace, &records, &change) || change.kind != CHANGE_TOUCH) return false;
        if (keyspace_find_stored(keyspace, change.key, &item)) usage_touch(item.entry, keyspace->now);
    }
    return true;
}

static void encode_entry(const struct entry *entry, uint16_t database, struct buffer *records) {
    struct key key = {.name = entry_key(entry), .database = database};
    change_encode(records, &(struct change){CHANGE_SET, CAUSE_COPY, key, entry_string(entry),
                                            entry_deadline(entry).ms});
}

void replay_encode_key(const struct keyspace *keyspace, struct key key, struct buffer *records) {
    struct item item;
    if (keyspace_find_stored(keyspace, key, &item)) encode_entry(item.entry, key.database, records);
}

struct range {
    size_t count, bytes;
    struct entry *entries[SEGMENT_BUCKETS * BUCKET_SLOTS];
};

static void add_to_range(void *context, struct entry *entry) {
    struct range *range = context;
    range->entries[range->count++] = entry;
    range->bytes += entry_key(entry).length + entry_string(entry).length;
}

static void cut_range(const struct table *table, struct range *range, uint64_t last_hash) {
    size_t count = range->count;
    range->count = range->bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (siphash(table->secret, entry_key(range->entries[i])) <= last_hash)
            add_to_range(range, range->entries[i]);
}

uint64_t replay_encode_range(const struct keyspace *keyspace, uint16_t database, uint64_t cursor,
                             size_t buckets, struct buffer *records) {
    const struct table *table = &keyspace->databases[database].table;
    struct range range;
    range.count = range.bytes = 0;
    uint64_t last_hash = table_scan(table, cursor, buckets, add_to_range, &range) - 1;
    while (range.bytes > RANGE_BYTES_MAX && range.count > 1 && last_hash > cursor) {
        last_hash = cursor + (last_hash - cursor) / 2;
        cut_range(table, &range, last_hash);
    }
    for (size_t i = 0; i < range.count; i++) encode_entry(range.entries[i], database, records);
    return last_hash + 1;
}
