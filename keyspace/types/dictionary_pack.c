/* Editing a small dictionary, in its pack. */
#include "keyspace/base/number.h"
#include "keyspace/base/weak_hash.h"
#include "keyspace/types/dictionary_layout.h"

static size_t deadline_size(struct shard_time deadline) {
    return pack_size(deadline.ms != NO_DEADLINE.ms ? sizeof deadline : 0);
}

static void write_deadline(char *at, struct shard_time deadline) {
    uint64_t number = htole64((uint64_t)deadline.ms);
    pack_put(at, (struct slice){(const char *)&number, deadline.ms != NO_DEADLINE.ms ? sizeof number : 0});
}

static size_t element_size(const struct entry *packed, const struct element *element) {
    return pack_size(element->name.length) +
           (packed->type != VALUE_SET ? pack_size(element->value.length) : 0) +
           (packed->has_field_deadlines ? deadline_size(element->deadline) : 0);
}

static void write_element(struct entry *packed, size_t offset, const struct element *element) {
    char *at = pack_put(entry_writable_value(packed) + offset, element->name);
    if (packed->type != VALUE_SET) at = pack_put(at, element->value);
    if (packed->has_field_deadlines) write_deadline(at, element->deadline);
}

static void reshape(struct editor *editor, size_t offset, size_t removed, size_t inserted) {
    if (removed != inserted)
        editor->entry = entry_reshape(editor->heap, editor->entry, offset, removed, inserted);
}

/* Gives each field an empty word for its deadline. The room is made in front, and the fields slide into it.
 */
static void make_room_for_deadlines(struct editor *editor) {
    size_t count = dictionary_count(editor->entry, DICTIONARY_STORED);
    reshape(editor, 0, 0, count);
    char *to = entry_writable_value(editor->entry);
    for (struct slice rest = slice_skip(entry_value(editor->entry), count); rest.length > 0;) {
        const char *field = rest.data;
        pack_take(&rest);
        pack_take(&rest);
        size_t size = (size_t)(rest.data - field);
        memmove(to, field, size);
        to = pack_put(to + size, SLICE(""));
    }
    editor->entry->has_field_deadlines = true;
}

static bool is_negative(struct slice number) {
    return number.length > 0 && number.data[0] == '-';
}

/* Orders integers by their text, which spares parsing them. Other names fall somewhere among them. */
static bool is_greater_integer(const struct element *a, const struct element *b) {
    struct slice x = a->name, y = b->name;
    if (is_negative(x) != is_negative(y)) return is_negative(y);
    bool is_farther_from_zero =
        x.length != y.length ? x.length > y.length : memcmp(x.data, y.data, x.length) > 0;
    return is_farther_from_zero != is_negative(x);
}

static bool ranks_higher(const struct element *a, const struct element *b) {
    uint64_t x = pack_number(a->value), y = pack_number(b->value);
    return x != y ? x > y : slice_compare(a->name, b->name) > 0;
}

typedef bool element_order(const struct element *later, const struct element *earlier);

/* NULL if a new element goes last. */
static inline element_order *order_for(const struct entry *packed, const struct element *element) {
    if (packed->type == VALUE_SORTED_SET) return ranks_higher;
    return packed->type == VALUE_SET && number_parse(element->name, &(int64_t){0}) ? is_greater_integer
                                                                                   : NULL;
}

/* The offset of the first element that follows this one. */
static ALWAYS_INLINE size_t place_in_order(const struct entry *packed, const struct element *element,
                                           element_order *follows) {
    struct element_reader reader = element_reader_of(packed);
    size_t length = reader.rest.length, offset = 0;
    for (struct element other; element_read(&reader, &other) && !follows(&other, element);)
        offset = length - reader.rest.length;
    return offset;
}

static size_t place_for_new(const struct entry *packed, const struct element *element) {
    element_order *follows = order_for(packed, element);
    return follows ? place_in_order(packed, element, follows) : entry_value(packed).length;
}

/* A new score leaves the size as it is, so only the elements between the two places move. */
static void rescore(struct entry *packed, struct spot spot, const struct element *element) {
    size_t place = place_in_order(packed, element, ranks_higher);
    char *bytes = entry_writable_value(packed);
    if (place > spot.offset) {
        place -= spot.size;
        memmove(bytes + spot.offset, bytes + spot.offset + spot.size, place - spot.offset);
    } else {
        memmove(bytes + place + spot.size, bytes + place, spot.offset - place);
    }
    write_element(packed, place, element);
}

static bool put(struct editor *editor, struct spot spot, const struct element *element) {
    size_t size = element_size(editor->entry, element);
    if (spot.rank == DICTIONARY_PACK_ELEMENTS ||
        entry_value(editor->entry).length - spot.size + size > DICTIONARY_PACK_BYTES)
        return false;
    size_t offset = spot.size > 0 ? spot.offset : place_for_new(editor->entry, element);
    reshape(editor, offset, spot.size, size);
    write_element(editor->entry, offset, element);
    ++*(spot.size > 0 ? &editor->tally.updated : &editor->tally.added);
    return true;
}

static void retime(struct editor *editor, struct spot spot, struct shard_time old,
                   struct shard_time deadline) {
    if (editor->entry->has_field_deadlines) {
        size_t offset = spot.offset + spot.size - deadline_size(old);
        reshape(editor, offset, deadline_size(old), deadline_size(deadline));
        write_deadline(entry_writable_value(editor->entry) + offset, deadline);
    }
    editor->tally.updated++;
}

bool dictionary_edit_pack(struct editor *editor, enum deed deed, const struct element *element) {
    if (element->deadline.ms != NO_DEADLINE.ms && !editor->entry->has_field_deadlines)
        make_room_for_deadlines(editor);
    struct element old;
    struct spot spot = element_seek(editor->entry, element->name, &old);
    if (spot.size == 0) return !deed_adds(deed) || put(editor, spot, element);

    if (deed == DEED_REMOVE) {
        reshape(editor, spot.offset, spot.size, 0);
        editor->tally.removed++;
    } else if (deed == DEED_RETIME) {
        retime(editor, spot, old.deadline, element->deadline);
    } else if (deed == DEED_PUT_VALUE) {
        return put(editor, spot, &(struct element){element->name, element->value, old.deadline});
    } else if (editor->entry->type == VALUE_HASH) {
        return put(editor, spot, element);
    } else if (!slice_equal(old.value, element->value)) {
        rescore(editor->entry, spot, element);
        editor->tally.updated++;
    }
    return true;
}

/* The distinct elements of a pack that is yet to be written. */
struct draft {
    struct element elements[DICTIONARY_PACK_ELEMENTS];
    uint8_t order[DICTIONARY_PACK_ELEMENTS];
    uint8_t slots[2 * DICTIONARY_PACK_ELEMENTS]; /* Finds elements by name. It counts them from 1. */
    size_t count;
};

static uint8_t *slot_for(struct draft *draft, struct slice name) {
    size_t at = weak_hash(name) % COUNT_OF(draft->slots);
    while (draft->slots[at] && !slice_equal(draft->elements[draft->slots[at] - 1].name, name))
        at = (at + 1) % COUNT_OF(draft->slots);
    return &draft->slots[at];
}

static size_t place_in_draft(const struct draft *draft, const struct element *element,
                             element_order *follows) {
    size_t low = 0, high = draft->count;
    /* The last is tried first, since elements tend to come in order. */
    for (size_t probe = high - 1; low < high; probe = (low + high) / 2) {
        if (follows(&draft->elements[draft->order[probe]], element))
            high = probe;
        else
            low = probe + 1;
    }
    return low;
}

bool dictionary_fill_pack(struct editor *editor, struct element_reader *reader) {
    struct draft draft;
    draft.count = 0;
    memset(draft.slots, 0, sizeof draft.slots);
    size_t size = 0;
    struct element element;
    struct element_reader next = *reader;
    struct slice untaken = next.rest;
    for (; element_read(&next, &element); untaken = next.rest) {
        uint8_t *slot = slot_for(&draft, element.name);
        if (*slot) break;
        size += element_size(editor->entry, &element);
        if (draft.count == DICTIONARY_PACK_ELEMENTS || size > DICTIONARY_PACK_BYTES) return false;
        element_order *follows = order_for(editor->entry, &element);
        size_t place = follows ? place_in_draft(&draft, &element, follows) : draft.count;
        memmove(draft.order + place + 1, draft.order + place, draft.count - place);
        draft.order[place] = (uint8_t)draft.count;
        draft.elements[draft.count++] = element;
        *slot = (uint8_t)draft.count;
    }
    reader->rest = untaken;
    reshape(editor, 0, 0, size);
    for (size_t i = 0, offset = 0; i < draft.count; i++) {
        write_element(editor->entry, offset, &draft.elements[draft.order[i]]);
        offset += element_size(editor->entry, &draft.elements[draft.order[i]]);
    }
    editor->tally.added += draft.count;
    return true;
}
