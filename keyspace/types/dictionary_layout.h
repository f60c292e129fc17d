/* keyspace/types/dictionary_layout.h: what the dictionary's own files share: where an element lies. */
#pragma once

#include "keyspace/base/pack.h"
#include "keyspace/types/dictionary.h"

enum {
    DICTIONARY_PACK_ELEMENTS = 128,
    DICTIONARY_PACK_BYTES = 64 * 1024, /* Beyond this, a table's first segment is a small overhead. */
};

/* NULL for a pack. */
static inline struct dictionary *dictionary_of(const struct entry *entry) {
    return (struct dictionary *)entry_object(entry);
}

/* In a large dictionary, each element is an entry of its own. */
static inline struct element element_of(const struct entry *member) {
    return (struct element){entry_key(member), entry_value(member), entry_deadline(member)};
}

/* Whether the tree holds this member, and if so under which number. */
static inline bool member_order(enum value_type type, const struct entry *member, uint64_t *order) {
    *order =
        type == VALUE_SORTED_SET ? pack_number(entry_value(member)) : (uint64_t)entry_deadline(member).ms;
    return type == VALUE_SORTED_SET || member->has_deadline;
}

struct element_reader {
    struct slice rest;
    bool has_values, has_deadlines;
};

static inline struct element_reader element_reader_of(const struct entry *packed) {
    return (struct element_reader){entry_value(packed), packed->type != VALUE_SET,
                                   packed->has_field_deadlines};
}

/* Returns false at the end. */
static ALWAYS_INLINE bool element_read(struct element_reader *reader, struct element *element) {
    if (reader->rest.length == 0) return false;
    element->name = pack_take(&reader->rest);
    element->value = reader->has_values ? pack_take(&reader->rest) : SLICE("");
    element->deadline = NO_DEADLINE;
    if (UNLIKELY(reader->has_deadlines)) {
        struct slice word = pack_take(&reader->rest);
        if (word.length > 0) element->deadline.ms = (int64_t)pack_number(word);
    }
    return true;
}

/* Where an element lies in a pack. One that is missing lies at the end, and has no size. */
struct spot {
    size_t offset, size;
    size_t rank;
};

static ALWAYS_INLINE struct spot element_seek(const struct entry *packed, struct slice name,
                                              struct element *element) {
    struct element_reader reader = element_reader_of(packed);
    size_t length = reader.rest.length, offset = 0, rank = 0;
    /* Names tend to differ at the end. An empty word ends with its length, which is zero. */
    char last = (char)(name.length > 0 ? name.data[name.length - 1] : 0);
    for (; element_read(&reader, element); offset = length - reader.rest.length, rank++)
        if (element->name.data[(ptrdiff_t)element->name.length - 1] == last &&
            slice_equal(element->name, name))
            break;
    return (struct spot){offset, length - reader.rest.length - offset, rank};
}

/* One element's share of an edit. */
enum deed {
    DEED_PUT,
    DEED_PUT_VALUE, /* The same, but a deadline stays. */
    DEED_RETIME,
    DEED_REMOVE,
};

static inline bool deed_adds(enum deed deed) {
    return deed <= DEED_PUT_VALUE;
}

/* Returns false, and changes nothing, if the pack has no room for the element. */
MUST_USE bool dictionary_edit_pack(struct editor *editor, enum deed deed, const struct element *element);
/* Writes a new pack in one go, with the reader's elements up to the first name that comes again. Returns
 * false, and changes nothing, if those are too many for a pack. */
MUST_USE bool dictionary_fill_pack(struct editor *editor, struct element_reader *reader);
void dictionary_edit(struct editor *editor, const struct change *edit);

static inline bool dictionary_edit_has_values(enum change_kind kind) {
    return kind == CHANGE_ZADD || kind == CHANGE_HSET;
}
