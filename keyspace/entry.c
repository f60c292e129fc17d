#include "keyspace/entry.h"

#include "keyspace/base/stow.h"

#include <assert.h>

enum {
    INLINE_VALUE_MAX = 4096
};
static_assert(sizeof(struct entry) == 8, "the header is drawn in entry.h");

static size_t payload_size(size_t value_length) {
    return value_length >= ENTRY_OBJECT ? sizeof(void *) : value_length;
}

static size_t size_for(size_t key_length, size_t value_length, bool has_deadline) {
    return sizeof(struct entry) + (has_deadline ? sizeof(struct shard_time) : 0) +
           (key_length >= ENTRY_ELSEWHERE ? sizeof(uint32_t) : 0) + key_length + payload_size(value_length);
}

static size_t size_of(const struct entry *entry) {
    return size_for(entry_key(entry).length, entry->value_length, entry->has_deadline);
}

static char *payload(struct entry *entry) {
    return entry->bytes + (entry_payload(entry) - entry->bytes);
}

void entry_set_deadline(struct entry *entry, struct shard_time deadline) {
    assert(entry->has_deadline);
    memcpy(entry->bytes, &deadline, sizeof deadline);
}

/* Leaves the payload unwritten. */
static struct entry *create(struct heap *heap, struct slice key, size_t value_length,
                            struct shard_time deadline) {
    bool has_deadline = deadline.ms != NO_DEADLINE.ms;
    struct entry *entry = heap_allocate(heap, size_for(key.length, value_length, has_deadline));
    *entry = (struct entry){.type = VALUE_STRING,
                            .has_deadline = has_deadline,
                            .key_length = (uint16_t)MIN(key.length, ENTRY_ELSEWHERE),
                            .value_length = (uint16_t)value_length};
    char *next = entry->bytes;
    if (has_deadline) next = mempcpy(next, &deadline, sizeof deadline);
    if (key.length >= ENTRY_ELSEWHERE)
        next = mempcpy(next, &(uint32_t){(uint32_t)key.length}, sizeof(uint32_t));
    slice_copy(next, key);
    return entry;
}

struct entry *entry_create(struct heap *heap, struct slice key, enum value_type type) {
    struct entry *entry = create(heap, key, 0, NO_DEADLINE);
    entry->type = type & 7;
    return entry;
}

/* Leaves the payload unwritten, and `old` as it is. */
static struct entry *create_like(struct heap *heap, const struct entry *old, struct slice key,
                                 size_t value_length, struct shard_time deadline) {
    struct entry *entry = create(heap, key, value_length, deadline);
    entry->usage = old->usage;
    entry->type = old->type;
    entry->has_field_deadlines = old->has_field_deadlines;
    return entry;
}

void entry_point(struct entry *entry, void *moved_object) {
    memcpy(payload(entry), &moved_object, sizeof moved_object);
}

static struct long_string *long_string_of(const struct entry *entry) {
    return entry->value_length == ENTRY_ELSEWHERE ? entry_pointer(entry) : NULL;
}

void entry_lend(const struct entry *entry, struct loan *loan) {
    assert(entry_may_lend(entry));
    loan_begin(loan, &long_string_of(entry)->loans);
}

static void recall_loans(const struct long_string *string) {
    while (UNLIKELY(string->loans)) string->loans->recall(string->loans);
}

char *entry_writable_value(struct entry *entry) {
    struct long_string *string = long_string_of(entry);
    if (!string) return payload(entry);
    recall_loans(string);
    return string->bytes;
}

static void free_long_string(struct heap *heap, struct long_string *string) {
    recall_loans(string);
    heap_free(heap, string, sizeof *string + string->capacity);
}

static void attach_long_string(struct heap *heap, struct entry *entry, size_t length, size_t capacity) {
    struct long_string *string = heap_allocate(heap, sizeof *string + capacity);
    *string = (struct long_string){length, capacity};
    entry_point(entry, string);
}

void entry_free(struct heap *heap, struct entry *entry) {
    if (entry->value_length == ENTRY_ELSEWHERE) free_long_string(heap, entry_pointer(entry));
    if (entry->value_length == ENTRY_OBJECT) heap_discard(heap, &entry_object(entry)->garbage);
    heap_free(heap, entry, size_of(entry));
}

size_t entry_footprint(const struct entry *entry) {
    const struct long_string *string = long_string_of(entry);
    const struct object *object = entry_object(entry);
    return heap_round(size_of(entry)) + (string ? heap_round(sizeof *string + string->capacity) : 0) +
           (object ? object->bytes : 0);
}

static bool fits_in_place(const struct entry *entry, size_t value_length) {
    if (entry->value_length >= ENTRY_OBJECT || value_length > INLINE_VALUE_MAX) return false;
    if (entry->value_length == value_length) return true;
    size_t size = size_of(entry);
    return heap_round(size) == heap_round(size - entry->value_length + value_length);
}

/* Beyond HEAP_WIDE_MAX, a new block has fresh pages, which cost more than to fill them. */
static bool is_worth_refilling(const struct long_string *string, size_t length) {
    return string && length > HEAP_WIDE_MAX && length <= string->capacity &&
           string->capacity - length <= length / 8;
}

struct entry *entry_set_string(struct heap *heap, struct entry *old, struct slice key, struct slice value,
                               struct shard_time deadline) {
    if (old && old->type == VALUE_STRING && old->has_deadline == (deadline.ms != NO_DEADLINE.ms) &&
        fits_in_place(old, value.length)) {
        if (old->has_deadline) entry_set_deadline(old, deadline);
        old->value_length = (uint16_t)value.length;
        slice_copy(payload(old), value);
        return old;
    }
    if (old && is_worth_refilling(long_string_of(old), value.length)) {
        long_string_of(old)->length = value.length;
        stow(entry_writable_value(old), value);
        return entry_move(heap, old, key, deadline);
    }
    struct entry header = old ? *old : (struct entry){0};
    if (old) entry_free(heap, old);
    bool is_long = value.length > INLINE_VALUE_MAX;
    struct entry *entry = create(heap, key, is_long ? ENTRY_ELSEWHERE : value.length, deadline);
    entry->usage = header.usage;
    if (is_long) attach_long_string(heap, entry, value.length, value.length);
    stow(entry_writable_value(entry), value);
    return entry;
}

static bool resize_in_place(struct entry *entry, size_t length) {
    struct long_string *string = long_string_of(entry);
    if (string && length <= string->capacity && length > string->capacity / 2) {
        string->length = length;
    } else if (fits_in_place(entry, length)) {
        entry->value_length = (uint16_t)length;
    } else {
        return false;
    }
    return true;
}

/* Spare room in proportion keeps a run of appends linear. */
static size_t capacity_for(size_t length, size_t old_length) {
    return length + MIN(length, old_length) / 4;
}

size_t entry_cost_of_growing(const struct entry *entry, size_t length) {
    const struct long_string *string = entry ? long_string_of(entry) : NULL;
    if (string && length <= string->capacity) return 0;
    return capacity_for(length, string ? string->length : 0);
}

struct entry *entry_reshape(struct heap *heap, struct entry *old, size_t offset, size_t removed,
                            size_t inserted) {
    struct slice value = entry_value(old), tail = slice_skip(value, offset + removed);
    size_t length = value.length - removed + inserted;
    if (resize_in_place(old, length)) {
        if (removed != inserted)
            memmove(entry_writable_value(old) + offset + inserted, tail.data, tail.length);
        return old;
    }
    bool is_long = length > INLINE_VALUE_MAX;
    struct entry *entry =
        create_like(heap, old, entry_key(old), is_long ? ENTRY_ELSEWHERE : length, entry_deadline(old));
    if (is_long) attach_long_string(heap, entry, length, capacity_for(length, value.length));
    slice_copy(entry_writable_value(entry), (struct slice){value.data, offset});
    slice_copy(entry_writable_value(entry) + offset + inserted, tail);
    entry_free(heap, old);
    return entry;
}

struct entry *entry_splice(struct heap *heap, struct entry *old, struct slice key, size_t offset,
                           struct slice bytes) {
    struct entry *entry = old ? old : entry_create(heap, key, VALUE_STRING);
    size_t old_length = entry_value(entry).length;
    if (offset + bytes.length > old_length)
        entry = entry_reshape(heap, entry, old_length, 0, offset + bytes.length - old_length);
    char *value = entry_writable_value(entry);
    if (offset > old_length) memset(value + old_length, 0, offset - old_length);
    slice_copy(value + offset, bytes);
    return entry;
}

struct entry *entry_adopt(struct heap *heap, struct entry *old, struct object *object) {
    struct entry *entry = create_like(heap, old, entry_key(old), ENTRY_OBJECT, entry_deadline(old));
    entry_point(entry, object);
    entry_free(heap, old);
    return entry;
}

struct entry *entry_move(struct heap *heap, struct entry *old, struct slice key, struct shard_time deadline) {
    struct entry *entry = create_like(heap, old, key, old->value_length, deadline);
    slice_copy(payload(entry), (struct slice){entry_payload(old), payload_size(old->value_length)});
    heap_free(heap, old, size_of(old));
    return entry;
}

struct entry *entry_relocate(struct heap *heap, struct entry *old) {
    struct long_string *string = long_string_of(old);
    if (string) entry_point(old, heap_relocate(heap, string, sizeof *string + string->capacity));
    return heap_relocate(heap, old, size_of(old));
}
