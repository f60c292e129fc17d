/* keyspace/types/dictionary_layout.h: what the dictionary's own files share: where an element lies. */
#pragma once

#include "keyspace/types/dictionary.h"
#include "keyspace/types/integers.h"

enum {
    DICTIONARY_PACK_ELEMENTS = 128,
    DICTIONARY_PACK_INTEGERS = 512,    /* Those need no walk to be found. */
    DICTIONARY_PACK_BYTES = 64 * 1024, /* Beyond this, a table's first segment is a small overhead. */
    PACK_HEAD_COUNT_MAX = (1 << 15) - 1,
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

/* Starts a small dictionary. With `has_field_deadlines` the earliest of those follows, and then the elements.
 */
struct pack_head {
    uint16_t count : 15;
    uint16_t are_integers : 1; /* The elements are as in keyspace/types/integers.h. */
};

static inline struct pack_head pack_head_of(const struct entry *packed) {
    struct pack_head head;
    memcpy(&head, entry_value(packed).data, sizeof head);
    return head;
}

static inline void pack_set_head(struct entry *packed, struct pack_head head) {
    memcpy(entry_writable_value(packed), &head, sizeof head);
}

static inline struct shard_time pack_earliest_of(const struct entry *packed) {
    struct shard_time earliest;
    memcpy(&earliest, entry_value(packed).data + sizeof(struct pack_head), sizeof earliest);
    return earliest;
}

static inline size_t pack_head_size(const struct entry *packed) {
    return sizeof(struct pack_head) + (packed->has_field_deadlines ? sizeof(struct shard_time) : 0);
}

static inline struct slice pack_elements_of(const struct entry *packed) {
    return slice_skip(entry_value(packed), pack_head_size(packed));
}

static inline bool dictionary_is_integers(const struct entry *entry) {
    return !dictionary_of(entry) && pack_head_of(entry).are_integers;
}

/* For two members of a sorted set. */
static inline bool element_ranks_higher(const struct element *a, const struct element *b) {
    uint64_t x = pack_number(a->value), y = pack_number(b->value);
    return x != y ? x > y : slice_compare(a->name, b->name) > 0;
}

struct element_reader {
    struct slice rest;
    bool has_values, has_deadlines;
};

static inline struct element_reader element_reader_of(const struct entry *packed) {
    return (struct element_reader){pack_elements_of(packed), packed->type != VALUE_SET,
                                   packed->has_field_deadlines};
}

/* Returns false at the end. */
static ALWAYS_INLINE bool element_read(struct element_reader *reader, struct element *element) {
    if (reader->rest.length == 0) return false;
    element->name = pack_take(&reader->rest);
    element->value = reader->has_values ? pack_take(&reader->rest) : SLICE("");
    element->deadline = NO_DEADLINE;
    if (LIKELY(!reader->has_deadlines)) return true;
    /* With constant steps behind a branch, the processor runs ahead without waiting for this length. */
    if (*reader->rest.data == 0) {
        reader->rest = slice_skip(reader->rest, 1);
    } else {
        element->deadline.ms = (int64_t)pack_number(slice_skip(reader->rest, 1));
        reader->rest = slice_skip(reader->rest, 1 + sizeof element->deadline);
    }
    return true;
}

/* Where an element lies in a pack. One that is missing has no size, and lies at the end, or among integers
 * where it would go. */
struct spot {
    size_t offset, size;
    size_t rank; /* Not among integers. */
};

static inline struct spot integer_seek(struct slice integers, struct slice name, struct element *element) {
    size_t offset = integers_size_before(integers, name);
    struct element_reader reader = {slice_skip(integers, offset)};
    bool is_found = element_read(&reader, element) && slice_equal(element->name, name);
    return (struct spot){offset, is_found ? pack_size(name.length) : 0};
}

/* Starts with the element at `offset`, from which the rank then counts. */
static ALWAYS_INLINE struct spot element_seek(const struct entry *packed, size_t offset, struct slice name,
                                              struct element *element) {
    struct element_reader reader = element_reader_of(packed);
    if (pack_head_of(packed).are_integers) return integer_seek(reader.rest, name, element);
    size_t length = reader.rest.length, rank = 0;
    reader.rest = slice_skip(reader.rest, offset);
    /* Names tend to differ at the end. An empty word ends with its length, which is zero. */
    char last = (char)(name.length > 0 ? name.data[name.length - 1] : 0);
    for (; element_read(&reader, element); offset = length - reader.rest.length, rank++)
        if (element->name.data[(ptrdiff_t)element->name.length - 1] == last &&
            slice_equal(element->name, name))
            break;
    return (struct spot){offset, length - reader.rest.length - offset, rank};
}

/* For hashes that are about to be looked up: buckets, and then members, so that their misses overlap. */
static inline void members_prefetch(const struct table *table, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) prefetch(table_home(table, hashes[i]).bucket);
    for (size_t i = 0; i < count; i++) {
        const struct entry *member = table_guess(table_home(table, hashes[i]), hashes[i]);
        if (member) prefetch(member);
    }
}
