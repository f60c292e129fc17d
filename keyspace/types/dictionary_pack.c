/* Editing a small dictionary, in its pack. */
#include "keyspace/types/dictionary_edit.h"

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

/* Here and below, offsets count from the first element. */
static char *writable_at(struct entry *packed, size_t offset) {
    return entry_writable_value(packed) + pack_head_size(packed) + offset;
}

static void write_element(struct entry *packed, size_t offset, const struct element *element) {
    char *at = pack_put(writable_at(packed, offset), element->name);
    if (packed->type != VALUE_SET) at = pack_put(at, element->value);
    if (packed->has_field_deadlines) write_deadline(at, element->deadline);
}

static void reshape(struct editor *editor, size_t offset, size_t removed, size_t inserted) {
    if (removed == inserted) return;
    offset += pack_head_size(editor->entry);
    editor->entry = entry_reshape(editor->heap, editor->entry, offset, removed, inserted);
}

static void set_earliest(struct entry *packed, struct shard_time earliest) {
    memcpy(entry_writable_value(packed) + sizeof(struct pack_head), &earliest, sizeof earliest);
}

static struct shard_time earlier(struct shard_time a, struct shard_time b) {
    return a.ms == NO_DEADLINE.ms || (b.ms != NO_DEADLINE.ms && b.ms < a.ms) ? b : a;
}

static struct shard_time find_earliest(const struct entry *packed) {
    struct shard_time earliest = NO_DEADLINE;
    struct element element;
    for (struct element_reader reader = element_reader_of(packed); element_read(&reader, &element);)
        earliest = earlier(earliest, element.deadline);
    return earliest;
}

/* Gives each field an empty word for its deadline. The room is made in front, and the fields slide into it.
 */
static void make_room_for_deadlines(struct editor *editor) {
    size_t count = pack_head_of(editor->entry).count;
    reshape(editor, 0, 0, sizeof(struct shard_time) + count);
    editor->entry->has_field_deadlines = true;
    set_earliest(editor->entry, NO_DEADLINE);
    char *to = writable_at(editor->entry, 0);
    for (struct slice rest = slice_skip(pack_elements_of(editor->entry), count); rest.length > 0;) {
        const char *field = rest.data;
        pack_take(&rest);
        pack_take(&rest);
        size_t size = (size_t)(rest.data - field);
        memmove(to, field, size);
        to = pack_put(to + size, SLICE(""));
    }
}

/* The offset of the first member that ranks higher. */
static size_t place_by_score(const struct entry *packed, const struct element *member) {
    struct element_reader reader = element_reader_of(packed);
    size_t length = reader.rest.length, offset = 0;
    for (struct element other; element_read(&reader, &other) && !element_ranks_higher(&other, member);)
        offset = length - reader.rest.length;
    return offset;
}

/* A new score leaves the size as it is, so only the elements between the two places move. */
static void rescore(struct entry *packed, struct spot spot, const struct element *member) {
    size_t place = place_by_score(packed, member);
    char *bytes = writable_at(packed, 0);
    if (place > spot.offset) {
        place -= spot.size;
        memmove(bytes + spot.offset, bytes + spot.offset + spot.size, place - spot.offset);
    } else {
        memmove(bytes + place + spot.size, bytes + place, spot.offset - place);
    }
    write_element(packed, place, member);
}

static bool put(struct editor *editor, struct spot spot, const struct element *element) {
    size_t size = element_size(editor->entry, element);
    if (pack_elements_of(editor->entry).length - spot.size + size > DICTIONARY_PACK_BYTES) return false;
    reshape(editor, spot.offset, spot.size, size);
    write_element(editor->entry, spot.offset, element);
    return true;
}

static bool add(struct editor *editor, struct spot spot, const struct element *element) {
    struct pack_head head = pack_head_of(editor->entry);
    if (head.are_integers && !number_parse(element->name, &(int64_t){0})) {
        head.are_integers = false;
        spot.offset = pack_elements_of(editor->entry).length;
    }
    if (head.count++ >= (head.are_integers ? DICTIONARY_PACK_INTEGERS : DICTIONARY_PACK_ELEMENTS))
        return false;
    if (editor->entry->type == VALUE_SORTED_SET) spot.offset = place_by_score(editor->entry, element);
    if (!put(editor, spot, element)) return false;
    pack_set_head(editor->entry, head);
    editor->tally.added++;
    return true;
}

static void take_out(struct editor *editor, struct spot spot) {
    struct pack_head head = pack_head_of(editor->entry);
    head.count--;
    pack_set_head(editor->entry, head);
    reshape(editor, spot.offset, spot.size, 0);
    editor->tally.removed++;
}

static void retime(struct editor *editor, struct spot spot, struct shard_time old,
                   struct shard_time deadline) {
    if (!editor->entry->has_field_deadlines) return;
    size_t offset = spot.offset + spot.size - deadline_size(old);
    reshape(editor, offset, deadline_size(old), deadline_size(deadline));
    write_deadline(writable_at(editor->entry, offset), deadline);
}

static bool update(struct editor *editor, enum deed deed, struct spot spot, const struct element *old,
                   const struct element *element) {
    if (deed == DEED_RETIME) {
        retime(editor, spot, old->deadline, element->deadline);
    } else if (editor->entry->type == VALUE_HASH) {
        if (!put(editor, spot, element)) return false;
    } else {
        if (slice_equal(old->value, element->value)) return true;
        rescore(editor->entry, spot, element);
    }
    editor->tally.updated++;
    return true;
}

/* Returns false, and changes nothing, if there is no room. Sets `*is_earliest_stale` if the field that has
 * the earliest deadline loses it. */
static bool edit_element(struct editor *editor, enum deed deed, struct element element, size_t search_from,
                         bool *is_earliest_stale) {
    struct element old = {0};
    struct spot spot = element_seek(editor->entry, search_from, element.name, &old);
    if (spot.size == 0) {
        if (!deed_adds(deed)) return true;
        if (!add(editor, spot, &element)) return false;
    } else if (deed == DEED_REMOVE) {
        take_out(editor, spot);
    } else {
        if (deed == DEED_PUT_VALUE) element.deadline = old.deadline;
        if (!update(editor, deed, spot, &old, &element)) return false;
    }
    if (LIKELY(!editor->entry->has_field_deadlines)) return true;
    struct shard_time earliest = pack_earliest_of(editor->entry);
    *is_earliest_stale |= spot.size > 0 && old.deadline.ms == earliest.ms &&
                          earlier(earliest, element.deadline).ms != element.deadline.ms;
    set_earliest(editor->entry, earlier(earliest, element.deadline));
    return true;
}

bool dictionary_edit_pack(struct editor *editor, struct agenda *agenda, size_t first_offset) {
    if (agenda->deadline.ms != NO_DEADLINE.ms && !editor->entry->has_field_deadlines) {
        make_room_for_deadlines(editor);
        first_offset = 0;
    }
    bool is_earliest_stale = false;
    struct element element;
    for (struct agenda rest = *agenda; agenda_take(&rest, &element); *agenda = rest, first_offset = 0)
        if (!edit_element(editor, agenda->deed, element, first_offset, &is_earliest_stale)) return false;
    if (is_earliest_stale) set_earliest(editor->entry, find_earliest(editor->entry));
    if (pack_head_of(editor->entry).count == 0) /* The keyspace deletes a collection that has no bytes. */
        editor->entry = entry_reshape(editor->heap, editor->entry, 0, entry_value(editor->entry).length, 0);
    return true;
}
