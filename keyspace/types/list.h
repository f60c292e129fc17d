/* keyspace/types/list.h: lists. A small one is a pack of its elements, and a large one a `struct deque`.
 *
 * The one edit, LSPLICE, removes elements at the index `number` and inserts others there. Its pack holds the
 * inserted elements, and then a word for how many are removed: little-endian, in at most eight bytes. So that
 * word is empty in a push, and a pop has no other. */
#pragma once

#include "keyspace/types/deque.h"
#include "keyspace/types/value.h"

enum {
    LIST_PACK_ELEMENTS_MAX = 64,
    LIST_PACK_BYTES_MAX = 2048,
};

/* Reads a list in either direction, until its key changes. */
struct list_reader {
    size_t length;
    const struct deque *deque; /* NULL for a pack, whose elements are listed here. */
    struct deque_cursor cursor;
    size_t index;
    struct slice elements[LIST_PACK_ELEMENTS_MAX];
};

/* Completes the edit whose inserted elements are in `words`. */
struct change list_splice(struct buffer *words, size_t index, size_t removed, enum change_cause cause);

/* An edit, taken apart. */
struct splice {
    size_t index, removed, inserted;
    struct slice elements, last_word;
};

/* The edit must have a word. */
static inline struct splice list_splice_of(const struct change *edit) {
    struct splice splice = {.index = (size_t)edit->number, .elements.data = edit->value.data};
    struct slice rest = edit->value;
    for (splice.last_word = pack_take(&rest); rest.length > 0; splice.inserted++) {
        splice.elements.length = edit->value.length - rest.length;
        splice.last_word = pack_take(&rest);
    }
    for (size_t i = splice.last_word.length; i > 0; i--)
        splice.removed = splice.removed << 8 | (unsigned char)splice.last_word.data[i - 1];
    return splice;
}

/* In both, `entry` may be NULL, which has no elements. */
size_t list_length(const struct entry *entry);
void list_open(struct list_reader *reader, const struct entry *entry);

/* The element at `index`, which must exist, comes next, and then those toward that side. */
static inline void list_seek(struct list_reader *reader, size_t index, enum side toward) {
    reader->index = index;
    reader->cursor =
        reader->deque ? deque_seek(reader->deque, index, toward) : (struct deque_cursor){.toward = toward};
}

/* The element at that end, which must exist, comes next, and then the others. */
static inline void list_seek_end(struct list_reader *reader, enum side end) {
    list_seek(reader, end == SIDE_FRONT ? 0 : reader->length - 1, side_opposite(end));
}

/* There must be another. */
static ALWAYS_INLINE struct slice list_next(struct list_reader *reader) {
    if (reader->deque) return deque_next(&reader->cursor);
    return reader->elements[reader->cursor.toward == SIDE_BACK ? reader->index++ : reader->index--];
}
