#include "keyspace/types/stream.h"

static struct stream_id take_id(struct slice *words) {
    return stream_id_of(pack_take(words));
}

static uint64_t take_number(struct slice *words) {
    return pack_number(pack_take(words));
}

static struct shard_time take_time(struct slice *words) {
    return (struct shard_time){(int64_t)take_number(words)};
}

static struct stream_progress take_progress(struct slice *words) {
    struct stream_id last_delivered = take_id(words);
    return (struct stream_progress){last_delivered, take_number(words)};
}

/* Takes a word for each letter: w for any, n for a number, i for an ID, and m for one that a message may
 * have.
 */
static bool take_shape(struct slice *words, const char *shape) {
    for (; *shape; shape++) {
        if (words->length == 0) return false;
        struct slice word = pack_take(words);
        if (*shape == 'w') continue;
        if (word.length != (*shape == 'n' ? sizeof(uint64_t) : sizeof(struct stream_id))) return false;
        if (*shape == 'm' && stream_id_equal(stream_id_of(word), STREAM_ID_MIN)) return false;
    }
    return true;
}

static bool has_shape(struct slice words, const char *start, const char *repeated) {
    if (!take_shape(&words, start)) return false;
    while (repeated && words.length > 0)
        if (!take_shape(&words, repeated)) return false;
    return words.length == 0;
}

static bool accepts_messages(struct stream_id last, struct slice words, size_t word_count, size_t fields) {
    if (fields == 0 || fields > word_count || word_count % (1 + 2 * fields) != 0) return false;
    while (words.length > 0) {
        struct slice id = pack_take(&words);
        if (id.length != sizeof last || !stream_id_before(last, stream_id_of(id))) return false;
        last = stream_id_of(id);
        for (size_t i = 0; i < 2 * fields; i++) pack_take(&words);
    }
    return true;
}

static bool accepts_history(const struct stream *stream, struct slice words) {
    struct stream_message last;
    return has_shape(words, "iin", NULL) && (!stream || !stream_blocks_end(&stream->blocks, true, &last) ||
                                             !stream_id_before(take_id(&words), last.id));
}

static bool accepts(const struct entry *entry, const struct change *edit, size_t words) {
    const struct stream *stream = stream_of(entry);
    switch (edit->kind) {
    case CHANGE_XADD:
        return accepts_messages(stream ? stream->history.last_id : STREAM_ID_MIN, edit->value, words,
                                (size_t)edit->number);
    case CHANGE_XDEL: return has_shape(edit->value, "", "i");
    case CHANGE_XTRIM: return words == 0;
    case CHANGE_XSETID: return accepts_history(stream, edit->value);
    case CHANGE_XGROUP_SETID: return has_shape(edit->value, "win", NULL);
    case CHANGE_XGROUP_DESTROY: return words == 1;
    case CHANGE_XGROUP_CREATECONSUMER: return has_shape(edit->value, "wwnn", NULL);
    case CHANGE_XGROUP_DELCONSUMER: return words == 2;
    case CHANGE_XCLAIM: return has_shape(edit->value, "wwnnin", "mnn");
    default: return has_shape(edit->value, "w", "i");
    }
}

static void add_messages(struct editor *editor, struct stream *stream, struct slice words, size_t fields) {
    for (; words.length > 0; editor->tally.added++) {
        stream->history.last_id = take_id(&words);
        stream_blocks_append(&stream->blocks, editor->heap, stream->history.last_id, fields, &words);
        stream->history.entries_added++;
        stream->object.count++;
    }
}

static void delete_messages(struct editor *editor, struct stream *stream, struct slice ids) {
    while (ids.length > 0) {
        struct stream_id id = take_id(&ids);
        if (!stream_blocks_delete(&stream->blocks, editor->heap, id)) continue;
        if (stream_id_before(stream->history.max_deleted_id, id)) stream->history.max_deleted_id = id;
        stream->object.count--;
        editor->tally.removed++;
    }
}

static void trim(struct editor *editor, struct stream *stream, size_t most) {
    editor->tally.removed = MIN(most, stream->object.count);
    stream_blocks_drop_oldest(&stream->blocks, editor->heap, editor->tally.removed);
    stream->object.count -= editor->tally.removed;
}

static void set_history(struct editor *editor, struct stream *stream, struct slice words) {
    stream->history.last_id = take_id(&words);
    stream->history.max_deleted_id = take_id(&words);
    stream->history.entries_added = take_number(&words);
    editor->tally.updated = 1;
}

static void set_consumer(struct editor *editor, struct stream_groups *groups, struct stream_group *group,
                         struct slice words) {
    struct stream_consumer *consumer =
        stream_groups_add_consumer(groups, editor->heap, group, pack_take(&words));
    consumer->activity.seen_at = take_time(&words);
    consumer->activity.active_at = take_time(&words);
    if (words.length > 0) group->progress = take_progress(&words);
    while (words.length > 0) {
        struct stream_id id = take_id(&words);
        struct stream_delivery delivery = {take_time(&words)};
        delivery.count = take_number(&words);
        stream_groups_deliver(groups, editor->heap, consumer, group, id, delivery);
    }
    editor->tally.updated = 1;
}

static void edit_group(struct editor *editor, struct stream_groups *groups, enum change_kind kind,
                       struct slice words) {
    struct heap *heap = editor->heap;
    struct slice name = pack_take(&words);
    struct stream_group *group = kind == CHANGE_XGROUP_SETID ? stream_groups_add(groups, heap, name)
                                                             : stream_group_named(groups, name);
    if (!group) return;
    switch (kind) {
    case CHANGE_XGROUP_SETID:
        group->progress = take_progress(&words);
        editor->tally.updated = 1;
        break;
    case CHANGE_XGROUP_DESTROY: editor->tally.removed = stream_groups_remove(groups, heap, name); break;
    case CHANGE_XGROUP_DELCONSUMER:
        editor->tally.removed = stream_groups_remove_consumer(groups, heap, group, pack_take(&words));
        break;
    case CHANGE_XACK:
        while (words.length > 0)
            editor->tally.removed += stream_groups_acknowledge(groups, heap, group, take_id(&words));
        break;
    default: set_consumer(editor, groups, group, words);
    }
}

static bool free_some(struct heap *heap, struct garbage *garbage) {
    struct stream *stream = CONTAINER_OF(garbage, struct stream, object.garbage);
    if (!tree_free_some(&stream->blocks, heap, true) || !stream_groups_free_some(&stream->groups, heap))
        return false;
    heap_free(heap, stream, sizeof *stream);
    return true;
}

static void make_edit(struct editor *editor, const struct change *edit) {
    if (!entry_object(editor->entry)) {
        struct stream *empty = heap_allocate(editor->heap, sizeof *empty);
        *empty = (struct stream){.object.garbage = {free_some}};
        editor->entry = entry_adopt(editor->heap, editor->entry, &empty->object);
    }
    struct stream *stream = entry_pointer(editor->entry);
    switch (edit->kind) {
    case CHANGE_XADD: add_messages(editor, stream, edit->value, (size_t)edit->number); break;
    case CHANGE_XDEL: delete_messages(editor, stream, edit->value); break;
    case CHANGE_XTRIM: trim(editor, stream, (size_t)edit->number); break;
    case CHANGE_XSETID: set_history(editor, stream, edit->value); break;
    default: edit_group(editor, &stream->groups, edit->kind, edit->value);
    }
}

/* The blocks come last, since the groups need the whole cursor. */
static bool compact_some(struct heap *heap, struct entry *entry, struct value_cursor *cursor) {
    const uint64_t at_blocks = UINT64_MAX;
    struct stream *stream = heap_relocate(heap, entry_pointer(entry), sizeof *stream);
    entry_point(entry, stream);
    if (cursor->position[0] != at_blocks) {
        if (!stream_groups_compact_some(&stream->groups, heap, cursor->position)) return false;
        *cursor = (struct value_cursor){{at_blocks}};
    }
    return tree_compact_some(&stream->blocks, heap, true, &cursor->position[1]);
}

static const char *encoding(const struct entry *entry) {
    (void)entry;
    return "stream";
}

const struct value_class stream_class = {.name = "stream",
                                         .encoding = encoding,
                                         .digest = stream_digest,
                                         .copy_some = stream_copy_some,
                                         .copy_blocks = stream_copy_blocks,
                                         .lives_when_empty = true,
                                         .accepts = accepts,
                                         .edit = make_edit,
                                         .copy_edit = stream_copy_edit,
                                         .compact_some = compact_some};
