#include "keyspace/types/value.h"

#include "keyspace/base/number.h"

enum {
    REDIS_EMBEDDED_MAX = 44
};

static const char *string_encoding(const struct entry *entry) {
    struct slice value = entry_value(entry);
    return number_parse(value, &(int64_t){0}) ? "int" : value.length <= REDIS_EMBEDDED_MAX ? "embstr" : "raw";
}

static uint64_t string_digest(const struct entry *entry) {
    return value_digest_word(0, entry_value(entry));
}

static bool copy_string(const struct entry *entry, struct key key, struct value_cursor *cursor,
                        struct buffer *records) {
    (void)cursor;
    change_encode(
        records, &(struct change){CHANGE_SET, CAUSE_SYNC, key, entry_value(entry), entry_deadline(entry).ms});
    return true;
}

const struct value_class string_class = {"string", string_encoding, string_digest, copy_string};

const struct value_class *const value_classes[VALUE_TYPES] = {
    [VALUE_STRING] = &string_class,         [VALUE_LIST] = &list_class, [VALUE_SET] = &set_class,
    [VALUE_SORTED_SET] = &sorted_set_class, [VALUE_HASH] = &hash_class, [VALUE_STREAM] = &stream_class,
};

static bool is_spent(const struct entry *entry) {
    const struct object *object = entry_object(entry);
    return object ? object->count == 0 && !value_class_of(entry)->lives_when_empty
                  : entry_value(entry).length == 0;
}

static void edit_and_measure(struct editor *editor, const struct change *edit) {
    bool was_object = entry_object(editor->entry);
    size_t footprint = entry_footprint(editor->entry), elsewhere = editor->heap->used - footprint;
    value_class_of(editor->entry)->edit(editor, edit);
    struct object *object = entry_object(editor->entry);
    if (!object) return;
    if (!was_object) object->bytes = 0;
    object->bytes += editor->heap->used - elsewhere - entry_footprint(editor->entry);
}

void value_edit(struct editor *editor, const struct change *edit) {
    bool is_new = !editor->entry;
    if (is_new) editor->entry = entry_create(editor->heap, edit->key.name, value_type_edited_by(edit->kind));
    edit_and_measure(editor, edit);
    if (!is_spent(editor->entry) && (!is_new || tally_has_any(editor->tally))) return;
    entry_free(editor->heap, editor->entry);
    editor->entry = NULL;
}
