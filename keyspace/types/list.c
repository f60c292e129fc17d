#include "keyspace/types/list.h"

#include <assert.h>

struct change list_splice(struct buffer *words, size_t index, size_t removed, enum change_cause cause) {
    char digits[sizeof(uint64_t)];
    size_t width = 0;
    for (; removed > 0; removed >>= 8) digits[width++] = (char)removed;
    pack_append(words, (struct slice){digits, width});
    return (struct change){CHANGE_LSPLICE, cause, .value = buffer_slice(words), .number = (int64_t)index};
}

static struct deque *deque_of(const struct entry *entry) {
    return (struct deque *)entry_object(entry);
}

void list_open(struct list_reader *reader, const struct entry *entry) {
    reader->deque = entry ? deque_of(entry) : NULL;
    size_t length = reader->deque ? reader->deque->object.count : 0;
    if (entry && !reader->deque)
        for (struct slice rest = entry_value(entry); rest.length > 0;)
            reader->elements[length++] = pack_take(&rest);
    reader->length = length;
}

size_t list_length(const struct entry *entry) {
    struct list_reader reader;
    list_open(&reader, entry);
    return reader.length;
}

static bool accepts(const struct entry *entry, const struct change *edit, size_t words) {
    if (words == 0) return false;
    struct splice splice = list_splice_of(edit);
    size_t length = list_length(entry);
    return splice.last_word.length <= sizeof(uint64_t) && splice.index <= length &&
           splice.removed <= length - splice.index;
}

/* Returns false, and changes nothing, if the result would be too much for a pack. */
static bool splice_pack(struct editor *editor, const struct splice *splice) {
    struct slice pack = entry_value(editor->entry), rest = pack;
    for (size_t i = 0; i < splice->index; i++) pack_take(&rest);
    size_t start = pack.length - rest.length;
    for (size_t i = 0; i < splice->removed; i++) pack_take(&rest);
    size_t end = pack.length - rest.length;
    if (start + splice->elements.length + rest.length > LIST_PACK_BYTES_MAX) return false;
    if (splice->inserted > splice->removed) {
        size_t length = splice->index + splice->inserted;
        for (; rest.length > 0; length++) pack_take(&rest);
        if (length > LIST_PACK_ELEMENTS_MAX) return false;
    }
    editor->entry = entry_reshape(editor->heap, editor->entry, start, end - start, splice->elements.length);
    slice_copy(entry_writable_value(editor->entry) + start, splice->elements);
    return true;
}

static void apply_edit(struct editor *editor, const struct change *edit) {
    struct splice splice = list_splice_of(edit);
    editor->tally = (struct tally){.added = splice.inserted, .removed = splice.removed};
    struct deque *deque = deque_of(editor->entry);
    if (!deque) {
        if (splice_pack(editor, &splice)) return;
        deque = deque_create(editor->heap, siphash(editor->secret, SLICE("")));
        deque_splice(deque, editor->heap, 0, 0, entry_value(editor->entry));
        editor->entry = entry_adopt(editor->heap, editor->entry, &deque->object);
    }
    deque_splice(deque, editor->heap, splice.index, splice.removed, splice.elements);
}

static const char *encoding(const struct entry *entry) {
    return deque_of(entry) ? "quicklist" : "listpack";
}

static uint64_t digest(const struct entry *entry) {
    struct list_reader reader;
    list_open(&reader, entry);
    list_seek_end(&reader, SIDE_FRONT);
    uint64_t sum = 0;
    for (size_t i = 0; i < reader.length; i++) sum = value_digest_word(sum, list_next(&reader));
    return sum;
}

/* Encodes the edit, and releases `words`. */
static void send_splice(struct buffer *records, struct key key, struct buffer *words, size_t index,
                        size_t removed) {
    struct change edit = list_splice(words, index, removed, CAUSE_SYNC);
    edit.key = key;
    change_encode(records, &edit);
    buffer_release(words);
}

/* A half-made copy is a prefix of the list, and the cursor is its length. */
static bool copy_some(const struct entry *entry, struct key key, struct value_cursor *cursor,
                      struct buffer *records) {
    static_assert((int)LIST_PACK_BYTES_MAX < VALUE_COPY_BYTES, "a pack takes one step");
    struct list_reader reader;
    list_open(&reader, entry);
    size_t sent = cursor->position[0], end = sent;
    if (sent == reader.length) return true;
    struct buffer words = {.memory = records->memory};
    list_seek(&reader, sent, SIDE_BACK);
    for (; end < reader.length && words.length < VALUE_COPY_BYTES; end++)
        pack_append(&words, list_next(&reader));
    send_splice(records, key, &words, sent, 0);
    cursor->position[0] = end;
    return end == reader.length;
}

static void copy_edit(const struct change *edit, struct value_cursor *cursor, struct buffer *records) {
    struct splice splice = list_splice_of(edit);
    size_t sent = cursor->position[0];
    if (splice.index >= sent) return;
    if (splice.index + splice.removed <= sent) {
        change_encode(records, edit);
        cursor->position[0] = sent - splice.removed + splice.inserted;
    } else {
        struct buffer words = {.memory = records->memory};
        send_splice(records, edit->key, &words, splice.index, sent - splice.index);
        cursor->position[0] = splice.index;
    }
}

static bool compact_some(struct heap *heap, struct entry *entry, struct value_cursor *cursor) {
    struct deque *deque = heap_relocate(heap, deque_of(entry), sizeof *deque);
    entry_point(entry, deque);
    return deque_compact_some(deque, heap, &cursor->position[0]);
}

const struct value_class list_class = {
    .name = "list",
    .encoding = encoding,
    .digest = digest,
    .copy_some = copy_some,
    .accepts = accepts,
    .edit = apply_edit,
    .copy_edit = copy_edit,
    .compact_some = compact_some,
};
