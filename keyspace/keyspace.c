#include "keyspace/keyspace.h"

#include "keyspace/expiry.h"

#include <stdlib.h>

enum {
    PREFETCHED_VALUE_MAX = 512,
    SERVED_BYTES_MAX = 64 * 1024,
    RANDOM_TRIES = 5000 /* A few milliseconds, if every key is dead. */
};

struct flushed_table {
    struct garbage garbage;
    struct table table;
    uint64_t cursor;
};

static void init_database(struct keyspace *keyspace, struct database *database) {
    *database = (struct database){0};
    table_init(&database->table, &keyspace->heap, keyspace->options.secret);
}

static bool free_some_flushed(struct heap *heap, struct garbage *garbage) {
    struct flushed_table *flushed = CONTAINER_OF(garbage, struct flushed_table, garbage);
    flushed->cursor = table_dismantle(&flushed->table, flushed->cursor);
    if (flushed->cursor != 0) return false;
    heap_free(heap, flushed, sizeof *flushed);
    return true;
}

static void retire_table(struct keyspace *keyspace, const struct table *table) {
    struct flushed_table *flushed = heap_allocate(&keyspace->heap, sizeof *flushed);
    *flushed = (struct flushed_table){{free_some_flushed}, *table};
    heap_discard(&keyspace->heap, &flushed->garbage);
}

void keyspace_init(struct keyspace *keyspace, const struct keyspace_options *options) {
    *keyspace = (struct keyspace){.options = *options, .random = {options->seed}};
    heap_init(&keyspace->heap, options->source);
    clones_init(&keyspace->clones, &keyspace->heap, options->secret);
    usage_init(&keyspace->usage, &keyspace->heap, options->seed);
    /* Not from the heap, which aligns to 8 bytes only. */
    keyspace->databases = memory_or_abort(calloc(options->database_count, sizeof(struct database)));
    for (size_t i = 0; i < options->database_count; i++) init_database(keyspace, &keyspace->databases[i]);
    if (!options->has_slots) return;
    keyspace->slots = memory_or_abort(malloc(sizeof *keyspace->slots));
    slot_map_init(keyspace->slots);
}

void keyspace_destroy(struct keyspace *keyspace) {
    clones_destroy(&keyspace->clones);
    for (size_t i = 0; i < keyspace->options.database_count; i++)
        retire_table(keyspace, &keyspace->databases[i].table);
    while (heap_collect(&keyspace->heap)) continue;
    ghosts_release(&keyspace->usage.ghosts);
    free(keyspace->databases);
    free(keyspace->slots);
    heap_destroy(&keyspace->heap);
}

static void emit(struct keyspace *keyspace, const struct change *change) {
    if (UNLIKELY(!list_is_empty(&keyspace->clones.all))) clones_follow(&keyspace->clones, change);
    keyspace->options.observe(keyspace->options.observer, change);
}

/* Routes, buckets, entries, and then the rest of their values. Tight loops measure faster than fetches spread
 * among other work: a fetch that misses the TLB stalls, and only those close behind it share the wait. */
void keyspace_prefetch(const struct keyspace *keyspace, const struct wanted_key *keys, size_t count) {
    assert(count <= KEYSPACE_PREFETCH_MAX);
    struct place homes[KEYSPACE_PREFETCH_MAX];
    const struct entry *entries[KEYSPACE_PREFETCH_MAX];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        homes[i] = table_home(&keyspace->databases[keys[i].database].table, keys[i].hash);
    for (size_t i = 0; i < count; i++) prefetch(homes[i].bucket);
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = table_guess(homes[i], keys[i].hash);
        if (!entry) continue;
        entry_prefetch(entry);
        entries[found++] = entry;
    }
    /* The processor drops fetches when too many are in flight. Reads make sure, and share one wait. */
    for (size_t i = 0; i < found; i++) {
        struct slice value = {entry_payload(entries[i]), entries[i]->value_length};
        if (value.length <= CACHE_LINE / 2) {
            (void)*(const volatile char *)(value.data + value.length - 1);
            continue;
        }
        if (value.length >= ENTRY_OBJECT) value.data = entry_pointer(entries[i]);
        /* The processor sees for itself that a longer one is being read in order. */
        for (size_t at = 0; at < MIN(value.length, PREFETCHED_VALUE_MAX) + CACHE_LINE - 1; at += CACHE_LINE)
            prefetch(value.data + at);
    }
}

void keyspace_note_served(struct keyspace *keyspace, struct key key) {
    if (keyspace->served->length + key.name.length < SERVED_BYTES_MAX)
        change_encode(keyspace->served, &(struct change){CHANGE_TOUCH, .key = key});
}

static void count_in_slot(struct keyspace *keyspace, struct key key, int change) {
    if (UNLIKELY(keyspace->slots) && key.database == 0)
        slot_map_count(keyspace->slots, slot_of_key(keyspace->slots, key.name), change);
}

static void count_if_stored(struct keyspace *keyspace, struct slice name, int change) {
    struct key key = keyspace_key(keyspace, 0, name);
    if (keyspace_find_stored(keyspace, key, &(struct item){0})) count_in_slot(keyspace, key, change);
}

void keyspace_set_local_key(struct keyspace *keyspace, struct slice name) {
    struct slot_map *map = keyspace->slots;
    if (!map || slice_equal(name, (struct slice){map->local_name, map->local_name_length})) return;
    assert(name.length <= SLOT_LOCAL_NAME_MAX);
    char old_bytes[SLOT_LOCAL_NAME_MAX];
    struct slice old = {memcpy(old_bytes, map->local_name, sizeof old_bytes), map->local_name_length};
    count_if_stored(keyspace, old, -1);
    count_if_stored(keyspace, name, -1);
    slice_copy(map->local_name, name);
    map->local_name_length = name.length;
    count_if_stored(keyspace, old, 1);
    count_if_stored(keyspace, name, 1);
}

static void remove_item(struct keyspace *keyspace, struct item *item) {
    table_remove(&keyspace->databases[item->key.database].table, item->key.hash, &item->place);
    count_in_slot(keyspace, item->key, -1);
    item->entry = NULL;
}

/* Every mutation withdraws the item's entry, reshapes it, and then stores or removes it. */
static struct entry *withdraw(struct keyspace *keyspace, const struct item *item) {
    struct database *database = &keyspace->databases[item->key.database];
    if (item->entry && item->entry->has_deadline) {
        database->deadline_count--;
        database->deadline_sum -= entry_deadline(item->entry).ms;
    }
    return item->entry;
}

static void put(struct keyspace *keyspace, struct item *item, struct entry *entry) {
    struct database *database = &keyspace->databases[item->key.database];
    database->deadline_count += entry->has_deadline;
    database->deadline_sum += entry_deadline(entry).ms;
    if (item->entry) {
        table_update(&database->table, &item->place, entry);
    } else {
        item->place = table_insert(&database->table, item->key.hash, entry);
        count_in_slot(keyspace, item->key, 1);
    }
    item->entry = entry;
}

static void store(struct keyspace *keyspace, struct item *item, struct entry *entry) {
    if (!item->entry) {
        if (UNLIKELY(usage_ends_tick(&keyspace->usage, keyspace->now))) usage_advance(keyspace);
        usage_begin(&keyspace->usage, entry, item->key.hash);
    }
    put(keyspace, item, entry);
}

static struct entry *take_out(struct keyspace *keyspace, struct item *item) {
    struct entry *entry = withdraw(keyspace, item);
    remove_item(keyspace, item);
    return entry;
}

static unsigned outcome_of_replacing(const struct entry *old, enum value_type type,
                                     struct shard_time deadline) {
    if (!old) return OUTCOME_CREATED;
    return OUTCOME_OVERWRITTEN | (old->type != type ? OUTCOME_RETYPED : 0) |
           (old->has_deadline && deadline.ms == NO_DEADLINE.ms ? OUTCOME_LOST_DEADLINE : 0);
}

void keyspace_set(struct keyspace *keyspace, struct item *item, struct slice value,
                  struct shard_time deadline, enum change_cause cause) {
    unsigned outcome = outcome_of_replacing(item->entry, VALUE_STRING, deadline);
    store(keyspace, item,
          entry_set_string(&keyspace->heap, withdraw(keyspace, item), item->key.name, value, deadline));
    emit(keyspace, &(struct change){CHANGE_SET, cause, item->key, value, deadline.ms, outcome});
}

void keyspace_splice(struct keyspace *keyspace, struct item *item, size_t offset, struct slice bytes,
                     enum change_cause cause) {
    unsigned outcome = item->entry ? 0 : OUTCOME_CREATED;
    store(keyspace, item,
          entry_splice(&keyspace->heap, withdraw(keyspace, item), item->key.name, offset, bytes));
    emit(keyspace, &(struct change){CHANGE_SETRANGE, cause, item->key, bytes, (int64_t)offset, outcome});
}

struct tally keyspace_edit(struct keyspace *keyspace, struct item *item, struct change edit) {
    enum value_type type = value_type_edited_by(edit.kind);
    assert(change_is_edit(edit.kind) && (!item->entry || item->entry->type == type));
    edit.key = item->key;
    edit.outcome = item->entry ? 0 : OUTCOME_CREATED;
    struct editor editor = {&keyspace->heap, keyspace->options.secret, withdraw(keyspace, item)};
    value_edit(&editor, &edit);
    if (editor.entry) {
        store(keyspace, item, editor.entry);
    } else {
        if (item->entry) remove_item(keyspace, item);
        edit.outcome = OUTCOME_EMPTIED;
    }
    if (edit.cause == CAUSE_HEXPIRED) keyspace->counters.expired_fields += editor.tally.removed;
    if (tally_has_any(editor.tally)) emit(keyspace, &edit);
    return editor.tally;
}

void keyspace_set_deadline(struct keyspace *keyspace, struct item *item, struct shard_time deadline,
                           enum change_cause cause) {
    struct entry *entry = withdraw(keyspace, item);
    if (entry->has_deadline && deadline.ms != NO_DEADLINE.ms) {
        entry_set_deadline(entry, deadline);
    } else {
        entry = entry_move(&keyspace->heap, entry, item->key.name, deadline);
    }
    store(keyspace, item, entry);
    unsigned outcome = cause == CAUSE_NONE && !entry->has_deadline ? OUTCOME_LOST_DEADLINE : 0;
    emit(keyspace,
         &(struct change){CHANGE_PEXPIREAT, cause, item->key, .number = deadline.ms, .outcome = outcome});
}

void keyspace_delete(struct keyspace *keyspace, struct item *item, enum change_cause cause) {
    struct entry *entry = take_out(keyspace, item);
    keyspace->counters.expired += cause == CAUSE_EXPIRED;
    keyspace->counters.evicted += cause == CAUSE_EVICTED;
    if (cause == CAUSE_EVICTED && keyspace->usage.settings.is_adaptive)
        ghosts_add(&keyspace->usage.ghosts, item->key.hash, usage_class(entry));
    unsigned outcome = cause == CAUSE_NONE && entry->has_deadline ? OUTCOME_LOST_DEADLINE : 0;
    emit(keyspace, &(struct change){CHANGE_DEL, cause, item->key, .outcome = outcome, .type = entry->type});
    entry_free(&keyspace->heap, entry); /* Last, since the key's name may lie inside it. */
}

void keyspace_expire(struct keyspace *keyspace, struct item *item) {
    bool by_fields = !entry_is_dead(item->entry, keyspace->now);
    if (by_fields) keyspace->counters.expired_fields += dictionary_count(item->entry, (struct shard_time){0});
    keyspace_delete(keyspace, item, by_fields ? CAUSE_HEXPIRED : CAUSE_EXPIRED);
}

void keyspace_expire_key(struct keyspace *keyspace, struct key key) {
    struct item item;
    if (keyspace_find_stored(keyspace, key, &item)) keyspace_expire(keyspace, &item);
}

struct item keyspace_item_of(const struct keyspace *keyspace, uint16_t database, const struct entry *entry) {
    struct item item;
    bool found = keyspace_find_stored(keyspace, keyspace_key(keyspace, database, entry_key(entry)), &item);
    assert(found);
    return item;
}

void keyspace_rename(struct keyspace *keyspace, struct item *item, struct key target) {
    struct entry *entry = take_out(keyspace, item);
    struct item replaced;
    keyspace_find_stored(keyspace, target, &replaced);
    unsigned outcome = outcome_of_replacing(replaced.entry, entry->type, entry_deadline(entry));
    if (replaced.entry) entry_free(&keyspace->heap, withdraw(keyspace, &replaced));
    put(keyspace, &replaced, entry_move(&keyspace->heap, entry, target.name, entry_deadline(entry)));
    emit(keyspace,
         &(struct change){CHANGE_RENAME, CAUSE_COMMAND, item->key, target.name, target.database, outcome});
}

bool keyspace_prepare_copy(struct keyspace *keyspace, const struct item *source) {
    bool is_ready = clones_advance(&keyspace->clones, source->key, source->entry);
    emit(keyspace, &(struct change){CHANGE_PREPARE_COPY, CAUSE_NONE, source->key});
    return is_ready;
}

void keyspace_copy(struct keyspace *keyspace, const struct item *source, struct item *target) {
    struct entry *clone = clones_take(&keyspace->clones, source->key, source->entry);
    store(keyspace, target, entry_move(&keyspace->heap, clone, target->key.name, NO_DEADLINE));
    emit(keyspace, &(struct change){CHANGE_COPY, CAUSE_COPY_TO, target->key, source->key.name,
                                    source->key.database, OUTCOME_CREATED, .type = target->entry->type});
}

static void empty_database(struct keyspace *keyspace, struct database *database) {
    if (database->table.count == 0) return;
    if (keyspace->slots && database == keyspace->databases) slot_map_empty(keyspace->slots);
    retire_table(keyspace, &database->table);
    init_database(keyspace, database);
}

void keyspace_flush(struct keyspace *keyspace, uint16_t database) {
    empty_database(keyspace, &keyspace->databases[database]);
    emit(keyspace, &(struct change){CHANGE_FLUSHDB, .key.database = database});
}

void keyspace_flush_all(struct keyspace *keyspace, enum change_cause cause) {
    for (size_t i = 0; i < keyspace->options.database_count; i++)
        empty_database(keyspace, &keyspace->databases[i]);
    ghosts_release(&keyspace->usage.ghosts);
    emit(keyspace, &(struct change){CHANGE_FLUSHALL, cause});
}

void keyspace_swap(struct keyspace *keyspace, uint16_t database, uint16_t other) {
    struct database first = keyspace->databases[database];
    keyspace->databases[database] = keyspace->databases[other];
    keyspace->databases[other] = first;
    emit(keyspace, &(struct change){CHANGE_SWAPDB, .key.database = database, .number = other});
}

void keyspace_announce(struct keyspace *keyspace, const struct change *change) {
    assert(!change_has_key(change->kind) && !change_is_of_databases(change->kind));
    emit(keyspace, change);
}

static bool is_owned(const struct keyspace *keyspace, const struct entry *entry) {
    return slot_state_of_key(keyspace->slots, entry_key(entry)) == SLOT_OWNED;
}

struct living_scan {
    const struct keyspace *keyspace;
    table_visitor *visit;
    void *context;
};

static void visit_if_living(void *context, struct entry *entry) {
    const struct living_scan *scan = context;
    if (!keyspace_is_dead(scan->keyspace, entry) && is_owned(scan->keyspace, entry))
        scan->visit(scan->context, entry);
}

uint64_t keyspace_scan(const struct keyspace *keyspace, uint16_t database, uint64_t cursor, size_t buckets,
                       table_visitor *visit, void *context) {
    struct living_scan scan = {keyspace, visit, context};
    return table_scan(&keyspace->databases[database].table, cursor, buckets, visit_if_living, &scan);
}

const struct entry *keyspace_random(struct keyspace *keyspace, uint16_t database) {
    const struct table *table = &keyspace->databases[database].table;
    for (size_t tries = 0; table->count > 0 && tries < RANDOM_TRIES; tries++) {
        /* Choosing among several evens out the odds of keys that follow a run of empty buckets. */
        struct entry *sample[2 * BUCKET_SLOTS];
        size_t count = table_sample(table, &keyspace->random, sample, BUCKET_SLOTS);
        size_t first = random_below(&keyspace->random, count);
        for (size_t i = 0; i < count; i++) {
            const struct entry *entry = sample[(first + i) % count];
            if (!is_owned(keyspace, entry)) continue;
            if (!keyspace_is_dead(keyspace, entry)) return entry;
            if (!keyspace->may_delete) continue;
            struct item item = keyspace_item_of(keyspace, database, entry);
            keyspace_expire(keyspace, &item);
        }
    }
    return NULL;
}

size_t keyspace_count(const struct keyspace *keyspace) {
    size_t count = 0;
    for (size_t i = 0; i < keyspace->options.database_count; i++) count += keyspace->databases[i].table.count;
    return count;
}

size_t keyspace_count_shown(const struct keyspace *keyspace, uint16_t database) {
    size_t hidden = keyspace->slots && database == 0 ? keyspace->slots->hidden_keys : 0;
    return keyspace->databases[database].table.count - hidden;
}

uint16_t keyspace_earliest_database(const struct keyspace *keyspace) {
    uint16_t best = 0;
    for (uint16_t i = 1; i < keyspace->options.database_count; i++)
        if (expiry_earliest(&keyspace->databases[i].table).ms <
            expiry_earliest(&keyspace->databases[best].table).ms)
            best = i;
    return best;
}
