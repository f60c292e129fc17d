#include "replication/snapshot.h"

#include "keyspace/replay.h"

enum {
    FILTERED_STEPS_MAX = 4 /* They may find nothing to copy. */
};

struct partial {
    struct list link;
    struct key key;
    struct value_cursor cursor;
    char name[];
};

static struct partial *partial_at(const struct list *link) {
    return CONTAINER_OF(link, struct partial, link);
}

static void drop_partial(struct snapshot *snapshot, struct partial *partial) {
    list_remove(&partial->link);
    memory_free(&snapshot->queue.memory, partial, sizeof *partial + partial->key.name.length);
}

static struct partial *find_partial(const struct snapshot *snapshot, struct key key) {
    LIST_EACH(link, &snapshot->partials)
        if (key_equal(partial_at(link)->key, key)) return partial_at(link);
    return NULL;
}

void snapshot_init(struct snapshot *snapshot, const struct keyspace *keyspace) {
    *snapshot = (struct snapshot){.keyspace = keyspace, .is_walking = true};
    backlog_init(&snapshot->queue, 0);
    list_init(&snapshot->partials);
}

void snapshot_destroy(struct snapshot *snapshot) {
    LIST_EACH(link, &snapshot->partials) drop_partial(snapshot, partial_at(link));
    backlog_destroy(&snapshot->queue);
}

static void begin_key(struct snapshot *snapshot, uint16_t database, const struct entry *entry) {
    struct slice name = entry_key(entry);
    if (LIKELY(!replay_is_large(entry))) {
        replay_encode_whole(entry, (struct key){name, .database = database}, snapshot->queue.tail);
        return;
    }
    struct partial *partial = memory_allocate(&snapshot->queue.memory, sizeof *partial + name.length);
    slice_copy(partial->name, name);
    partial->key = keyspace_key(snapshot->keyspace, database, (struct slice){partial->name, name.length});
    list_append(&snapshot->partials, &partial->link);
    snapshot->is_walking = true;
}

static bool covers(const struct snapshot *snapshot, struct key key) {
    return !snapshot->slots ||
           (key.database == 0 &&
            slot_range_has(*snapshot->slots, slot_of_key(snapshot->keyspace->slots, key.name)));
}

static void visit(void *context, struct entry *entry) {
    struct snapshot *snapshot = context;
    if (covers(snapshot, (struct key){entry_key(entry), .database = snapshot->database}))
        begin_key(snapshot, snapshot->database, entry);
}

static const struct entry *entry_of(const struct snapshot *snapshot, struct key key) {
    return keyspace_find_stored(snapshot->keyspace, key, &(struct item){0});
}

static bool has_steps_left(const struct snapshot *snapshot) {
    return snapshot->database < snapshot->keyspace->options.database_count ||
           !list_is_empty(&snapshot->partials);
}

static void take_step(struct snapshot *snapshot) {
    if (list_is_empty(&snapshot->partials)) {
        snapshot->cursor =
            replay_scan(snapshot->keyspace, snapshot->database, snapshot->cursor, visit, snapshot);
        if (snapshot->cursor == 0) snapshot->database++;
        return;
    }
    struct partial *partial = partial_at(snapshot->partials.next);
    if (replay_encode_some(entry_of(snapshot, partial->key), partial->key, &partial->cursor,
                           snapshot->queue.tail))
        drop_partial(snapshot, partial);
}

void snapshot_walk(struct snapshot *snapshot) {
    struct backlog *queue = &snapshot->queue;
    size_t before = queue->tail->length;
    for (size_t steps = 0; has_steps_left(snapshot) && queue->tail->length < BACKLOG_BLOCK_BYTES &&
                           (!snapshot->slots || steps < FILTERED_STEPS_MAX);
         steps++)
        take_step(snapshot);
    snapshot->is_walking = has_steps_left(snapshot);
    backlog_extend(queue, before);
    backlog_end_unit(queue);
}

static bool has_passed(const struct snapshot *snapshot, struct key key) {
    return covers(snapshot, key) && (key.database != snapshot->database ? key.database < snapshot->database
                                                                        : key.hash < snapshot->cursor);
}

/* Sends whatever the key holds now, in place of what was sent of it. */
static void resend(struct snapshot *snapshot, struct key key) {
    if (!has_passed(snapshot, key)) return;
    struct partial *partial = find_partial(snapshot, key);
    if (partial) drop_partial(snapshot, partial);
    change_encode(snapshot->queue.tail, &(struct change){CHANGE_DEL, CAUSE_SYNC, key});
    const struct entry *entry = entry_of(snapshot, key);
    if (entry) begin_key(snapshot, key.database, entry);
}

static void follow_key(struct snapshot *snapshot, const struct change *change) {
    struct partial *partial = find_partial(snapshot, change->key);
    if (!partial) {
        change_encode(snapshot->queue.tail, change);
    } else if (change_is_edit(change->kind) && !(change->outcome & OUTCOME_EMPTIED)) {
        value_classes[value_type_edited_by(change->kind)]->copy_edit(change, &partial->cursor,
                                                                     snapshot->queue.tail);
    } else if (change->kind != CHANGE_PEXPIREAT) { /* The deadline is sent last. */
        resend(snapshot, change->key);
    }
}

/* A swap that reaches behind the walk starts it again from the lower of its two databases. */
static void follow_swap(struct snapshot *snapshot, uint16_t lower) {
    if (lower > snapshot->database) return;
    for (uint16_t i = lower; i <= snapshot->database && i < snapshot->keyspace->options.database_count; i++)
        change_encode(snapshot->queue.tail, &(struct change){CHANGE_FLUSHDB, CAUSE_SYNC, .key.database = i});
    LIST_EACH(link, &snapshot->partials)
        if (partial_at(link)->key.database >= lower) drop_partial(snapshot, partial_at(link));
    snapshot->database = lower;
    snapshot->cursor = 0;
}

static void follow_flush(struct snapshot *snapshot, const struct change *change) {
    LIST_EACH(link, &snapshot->partials)
        if (change_reaches_database(change, partial_at(link)->key.database))
            drop_partial(snapshot, partial_at(link));
    change_encode(snapshot->queue.tail, change);
}

void snapshot_observe(struct snapshot *snapshot, const struct change *change) {
    size_t before = snapshot->queue.tail->length;
    if (change->kind == CHANGE_RENAME || change->kind == CHANGE_COPY) {
        /* Either key may lie ahead of the walk, so it travels as its result. */
        resend(snapshot, change->key);
        if (change->kind == CHANGE_RENAME)
            resend(snapshot, keyspace_rename_target(snapshot->keyspace, change));
    } else if (change_is_of_databases(change->kind) && snapshot->slots) {
        snapshot->is_spoiled = true;
    } else if (change->kind == CHANGE_SWAPDB) {
        follow_swap(snapshot, MIN(change->key.database, (uint16_t)change->number));
    } else if (change_is_of_databases(change->kind)) {
        follow_flush(snapshot, change);
    } else if (change_has_key(change->kind) && has_passed(snapshot, change->key)) {
        follow_key(snapshot, change);
    }
    backlog_extend(&snapshot->queue, before);
    /* A loading replica serves nobody, so a unit may be split. */
    backlog_end_unit(&snapshot->queue);
}
