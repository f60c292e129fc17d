#include "keyspace/clones.h"

#include <assert.h>
#include <stdlib.h>

struct clone {
    struct list link;
    struct key key;      /* The source's. */
    struct entry *entry; /* NULL while it has no elements. */
    struct value_cursor cursor;
    /* Bytes of records. Steps differ from node to node, but by this measure all finish together. */
    int64_t credit;
    bool is_whole, has_advanced;
    struct mono_time forsaken_at;
    struct memory memory;
    struct buffer records;
    char name[];
};

static struct clone *clone_at(const struct list *link) {
    return CONTAINER_OF(link, struct clone, link);
}

static bool is_of(const struct clone *clone, uint16_t database, struct slice name) {
    return clone->key.database == database && slice_equal(clone->key.name, name);
}

static struct clone *find(const struct clones *clones, struct key key) {
    LIST_EACH(link, &clones->all)
        if (key_equal(clone_at(link)->key, key)) return clone_at(link);
    return NULL;
}

static struct clone *find_or_begin(struct clones *clones, struct key key) {
    struct clone *clone = find(clones, key);
    if (clone) return clone;
    clone = memory_or_abort(malloc(sizeof *clone + key.name.length));
    *clone = (struct clone){.key = key, .records.memory = &clone->memory};
    slice_copy(clone->name, key.name);
    clone->key.name.data = clone->name;
    list_append(&clones->all, &clone->link);
    return clone;
}

static void drop(struct clones *clones, struct clone *clone) {
    if (clone->entry) entry_free(clones->heap, clone->entry);
    list_remove(&clone->link);
    buffer_release(&clone->records);
    free(clone);
}

void clones_init(struct clones *clones, struct heap *heap, struct siphash_key secret) {
    *clones = (struct clones){.heap = heap, .secret = secret};
    list_init(&clones->all);
}

void clones_destroy(struct clones *clones) {
    LIST_EACH(link, &clones->all) drop(clones, clone_at(link));
}

bool clones_have(const struct clones *clones, struct key key) {
    return find(clones, key);
}

void clones_drop(struct clones *clones, struct key key) {
    struct clone *clone = find(clones, key);
    if (clone) drop(clones, clone);
}

const struct key *clones_latest(const struct clones *clones) {
    return list_is_empty(&clones->all) ? NULL : &clone_at(clones->all.previous)->key;
}

static void apply(const struct clones *clones, struct clone *clone, struct change edit) {
    struct editor editor = {clones->heap, clones->secret, clone->entry};
    edit.key.name = SLICE("");
    value_edit(&editor, &edit);
    clone->entry = editor.entry;
}

static void apply_records(const struct clones *clones, struct clone *clone) {
    struct change edit;
    for (struct slice rest = buffer_slice(&clone->records); change_decode(&rest, &edit);)
        apply(clones, clone, edit);
    clone->records.length = 0;
}

static void take_step(const struct clones *clones, struct clone *clone, const struct entry *source) {
    const struct value_class *class = value_class_of(source);
    size_t copied = clone->entry && class->copy_blocks
                        ? class->copy_blocks(source, &clone->cursor, clones->heap, clone->entry)
                        : 0;
    clone->credit -= (int64_t)copied;
    if (copied > 0) return;
    clone->is_whole = class->copy_some(source, (struct key){SLICE("")}, &clone->cursor, &clone->records);
    clone->credit -= (int64_t)clone->records.length;
    apply_records(clones, clone);
}

bool clones_advance(struct clones *clones, struct key key, const struct entry *source) {
    struct clone *clone = find_or_begin(clones, key);
    clone->has_advanced = true;
    clone->credit += VALUE_COPY_BYTES;
    while (clone->credit > 0 && !clone->is_whole) take_step(clones, clone, source);
    return clone->is_whole;
}

struct entry *clones_take(struct clones *clones, struct key key, const struct entry *source) {
    struct clone *clone = find_or_begin(clones, key);
    while (!clone->is_whole) take_step(clones, clone, source);
    struct entry *entry = clone->entry;
    assert(entry);
    clone->entry = NULL;
    drop(clones, clone);
    return entry;
}

static void follow_edit(const struct clones *clones, struct clone *clone, const struct change *edit) {
    if (clone->is_whole) {
        apply(clones, clone, *edit);
        return;
    }
    value_classes[value_type_edited_by(edit->kind)]->copy_edit(edit, &clone->cursor, &clone->records);
    apply_records(clones, clone);
    clone->credit += 2 * (int64_t)edit->value.length; /* Or a busy queue could outrun its clone for ever. */
}

static bool ends_source(const struct clone *clone, const struct change *change) {
    if (change_is_of_databases(change->kind)) return change_reaches_database(change, clone->key.database);
    if (change->kind == CHANGE_RENAME && is_of(clone, (uint16_t)change->number, change->value)) return true;
    bool keeps_value = change_is_edit(change->kind) ? !(change->outcome & OUTCOME_EMPTIED)
                                                    : change->kind == CHANGE_PEXPIREAT;
    return change_has_key(change->kind) && !keeps_value && key_equal(clone->key, change->key);
}

void clones_follow(struct clones *clones, const struct change *change) {
    LIST_EACH(link, &clones->all) {
        struct clone *clone = clone_at(link);
        if (ends_source(clone, change)) {
            drop(clones, clone);
        } else if (change_is_edit(change->kind) && key_equal(clone->key, change->key)) {
            follow_edit(clones, clone, change);
        }
    }
}

struct mono_time clones_drop_forsaken(struct clones *clones, struct mono_time now) {
    struct mono_time due_at = MONO_NEVER;
    LIST_EACH(link, &clones->all) {
        struct clone *clone = clone_at(link);
        if (clone->has_advanced) clone->forsaken_at = mono_add(now, CLONE_PATIENCE);
        clone->has_advanced = false;
        due_at = mono_earlier(due_at, clone->forsaken_at);
        if (!mono_before(now, clone->forsaken_at)) drop(clones, clone);
    }
    return due_at;
}
