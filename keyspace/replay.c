#include "keyspace/replay.h"

#include "keyspace/base/pack.h"
#include "keyspace/reclaim.h"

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

static bool apply_edit(struct keyspace *keyspace, struct item *item, const struct change *edit) {
    enum value_type type = value_type_edited_by(edit->kind);
    size_t words;
    if ((item->entry && item->entry->type != type) || !pack_check(edit->value, STRING_MAX, &words) ||
        !value_classes[type]->accepts(item->entry, edit, words))
        return false;
    keyspace_edit(keyspace, item, *edit);
    return true;
}

static bool apply_copy(struct keyspace *keyspace, struct item *target, const struct change *copy) {
    struct item source;
    struct key key = keyspace_key(keyspace, (uint16_t)copy->number, copy->value);
    if (!keyspace_find_stored(keyspace, key, &source) || source.entry->type == VALUE_STRING) return false;
    keyspace_copy(keyspace, &source, target);
    return true;
}

static bool apply(struct keyspace *keyspace, const struct change *change) {
    struct item item;
    const struct entry *entry = keyspace_find_stored(keyspace, change->key, &item);
    struct shard_time deadline = {change->number};
    bool names_database = change->number < keyspace->options.database_count;
    /* The primary counted this write when it looked the key up. */
    if (entry && change->kind != CHANGE_DEL && change->cause != CAUSE_HEXPIRED && !keyspace->may_delete)
        keyspace_use(keyspace, item.entry);
    switch (change->kind) {
    case CHANGE_SET: keyspace_set(keyspace, &item, change->value, deadline, change->cause); return true;
    case CHANGE_SETRANGE:
        if (entry && entry->type != VALUE_STRING) return false;
        keyspace_splice(keyspace, &item, (size_t)change->number, change->value, change->cause);
        return true;
    case CHANGE_PEXPIREAT:
        if (entry) keyspace_set_deadline(keyspace, &item, deadline, change->cause);
        return entry;
    case CHANGE_DEL:
        if (entry) keyspace_delete(keyspace, &item, change->cause);
        return entry || change->cause == CAUSE_SYNC; /* Of a half-copied key, nothing may have arrived. */
    case CHANGE_RENAME:
        if (entry && names_database)
            keyspace_rename(keyspace, &item, keyspace_rename_target(keyspace, change));
        return entry && names_database;
    case CHANGE_PREPARE_COPY:
        if (!entry || entry->type == VALUE_STRING) return false;
        if (change->number == 0) {
            keyspace_prepare_copy(keyspace, &item);
        } else {
            reclaim_clone(keyspace, change->key);
        }
        return true;
    case CHANGE_COPY: return !entry && names_database && apply_copy(keyspace, &item, change);
    case CHANGE_FLUSHDB: keyspace_flush(keyspace, change->key.database); return true;
    case CHANGE_FLUSHALL: keyspace_flush_all(keyspace, change->cause); return true;
    case CHANGE_SWAPDB:
        if (keyspace->slots) return false;
        if (names_database) keyspace_swap(keyspace, change->key.database, (uint16_t)change->number);
        return names_database;
    case CHANGE_TOUCH: return false;
    case CHANGE_PUBLISH:
    case CHANGE_SPUBLISH:
    case CHANGE_CONFIG: keyspace_announce(keyspace, change); return true;
    default: return apply_edit(keyspace, &item, change);
    }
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
        if (keyspace_find_stored(keyspace, change.key, &item)) keyspace_use(keyspace, item.entry);
    }
    return true;
}

bool replay_encode_some(const struct entry *entry, struct key key, struct value_cursor *cursor,
                        struct buffer *records) {
    if (!value_class_of(entry)->copy_some(entry, key, cursor, records)) return false;
    /* Last, since a half-made copy may run empty, and lose its deadline with its key. */
    if (entry->type != VALUE_STRING && entry->has_deadline)
        change_encode(
            records, &(struct change){CHANGE_PEXPIREAT, CAUSE_SYNC, key, .number = entry_deadline(entry).ms});
    return true;
}

bool replay_is_large(const struct entry *entry) {
    return entry_object(entry) && entry_footprint(entry) > RANGE_BYTES_MAX;
}

void replay_encode_whole(const struct entry *entry, struct key key, struct buffer *records) {
    for (struct value_cursor cursor = {0}; !replay_encode_some(entry, key, &cursor, records);) continue;
}

void replay_duplicate(struct keyspace *keyspace, const struct entry *source, struct key target) {
    struct buffer records = {.memory = &(struct memory){0}};
    struct value_cursor cursor = {0};
    enum change_cause cause = CAUSE_COPY_TO;
    for (bool is_whole = false; !is_whole; records.length = 0) {
        is_whole = replay_encode_some(source, (struct key){SLICE("")}, &cursor, &records);
        struct change change;
        for (struct slice rest = buffer_slice(&records); change_decode(&rest, &change); cause = CAUSE_NONE) {
            change.key = target;
            change.cause = cause;
            bool applied = apply(keyspace, &change);
            assert(applied);
        }
    }
    buffer_release(&records);
}

struct range {
    size_t count, bytes;
    struct entry *entries[SEGMENT_BUCKETS * BUCKET_SLOTS];
};

static void add_to_range(void *context, struct entry *entry) {
    struct range *range = context;
    range->entries[range->count++] = entry;
    range->bytes += entry_footprint(entry);
}

static void cut_range(const struct table *table, struct range *range, uint64_t last_hash) {
    size_t count = range->count;
    range->count = range->bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (siphash(table->secret, entry_key(range->entries[i])) <= last_hash)
            add_to_range(range, range->entries[i]);
}

uint64_t replay_scan(const struct keyspace *keyspace, uint16_t database, uint64_t cursor,
                     table_visitor *visit, void *context) {
    const struct table *table = &keyspace->databases[database].table;
    struct range range;
    range.count = range.bytes = 0;
    uint64_t last_hash = table_scan(table, cursor, SEGMENT_BUCKETS, add_to_range, &range) - 1;
    while (range.bytes > RANGE_BYTES_MAX && range.count > 1 && last_hash > cursor) {
        last_hash = cursor + (last_hash - cursor) / 2;
        cut_range(table, &range, last_hash);
    }
    for (size_t i = 0; i < range.count; i++) visit(context, range.entries[i]);
    return last_hash + 1;
}
