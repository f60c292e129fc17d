#include "keyspace/entry.h"

#include <assert.h>

enum {
    INLINE_VALUE_MAX = 4096
};
static_assert(sizeof(struct entry) == 8, "the header is drawn in entry.h");

static size_t payload_size(size_t value_length) {
    return value_length == ENTRY_ELSEWHERE ? sizeof(void *) : value_length;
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

static void free_long_string(struct heap *heap, struct long_string *string) {
    heap_free(heap, string, sizeof *string + string->capacity);
}

static struct long_string *attach_long_string(struct heap *heap, struct entry *entry, struct slice value,
                                              size_t capacity) {
    struct long_string *string = heap_allocate(heap, sizeof *string + capacity);
    *string = (struct long_string){value.length, capacity};
    slice_copy(string->bytes, value);
    memcpy(payload(entry), &string, sizeof(void *));
    return string;
}

void entry_free(struct heap *heap, struct entry *entry) {
    if (entry->value_length == ENTRY_ELSEWHERE) free_long_string(heap, entry_pointer(entry));
    heap_free(heap, entry, size_of(entry));
}

static bool fits_in_place(const struct entry *entry, size_t value_length) {
    if (entry->value_length == ENTRY_ELSEWHERE || value_length > INLINE_VALUE_MAX) return false;
    if (entry->value_length == value_length) return true;
    size_t size = size_of(entry);
    return heap_round(size) == heap_round(size - entry->value_length + value_length);
}

struct entry *entry_set_string(struct heap *heap, struct entry *old, struct slice key, struct slice value,
                               struct shard_time deadline) {
    if (old && old->has_deadline == (deadline.ms != NO_DEADLINE.ms) && fits_in_place(old, value.length)) {
        if (old->has_deadline) entry_set_deadline(old, deadline);
        old->value_length = (uint16_t)value.length;
        slice_copy(payload(old), value);
        return old;
    }
    if (old) entry_free(heap, old);
    bool is_long = value.length > INLINE_VALUE_MAX;
    struct entry *entry = create(heap, key, is_long ? ENTRY_ELSEWHERE : value.length, deadline);
    if (is_long) {
        attach_long_string(heap, entry, value, value.length);
    } else {
        slice_copy(payload(entry), value);
    }
    return entry;
}

/* Makes the string `length` bytes long. The new bytes are unwritten. */
static struct entry *lengthen(struct heap *heap, struct entry *old, size_t length) {
    if (fits_in_place(old, length)) {
        old->value_length = (uint16_t)length;
        return old;
    }
    struct long_string *string = old->value_length == ENTRY_ELSEWHERE ? entry_pointer(old) : NULL;
    if (string && string->capacity >= length) {
        string->length = length;
        return old;
    }

    struct slice value = entry_string(old);
    bool is_long = length > INLINE_VALUE_MAX;
    struct entry *entry =
        create(heap, entry_key(old), is_long ? ENTRY_ELSEWHERE : length, entry_deadline(old));
    if (is_long) {
        /* Spare room in proportion keeps a run of appends linear. */
        attach_long_string(heap, entry, value, length + value.length / 4)->length = length;
    } else {
        slice_copy(payload(entry), value);
    }
    entry_free(heap, old);
    return entry;
}

struct entry *entry_splice(struct heap *heap, struct entry *old, struct slice key, size_t offset,
                           struct slice bytes) {
    struct entry *entry = old ? old : create(heap, key, 0, NO_DEADLINE);
    size_t old_length = entry_string(entry).length;
    if (offset + bytes.length > old_length) entry = lengthen(heap, entry, offset + bytes.length);

    char *value = entry->value_length == ENTRY_ELSEWHERE ? ((struct long_string *)entry_pointer(entry))->bytes
                                                         : payload(entry);
    if (offset > old_length) memset(value + old_length, 0, offset - old_length);
    slice_copy(value + offset, bytes);
    return entry;
}

struct entry *entry_move(struct heap *heap, struct entry *old, struct slice key, struct shard_time deadline) {
    struct entry *entry = create(heap, key, old->value_length, deadline);
    entry->type = old->type;
    slice_copy(payload(entry), (struct slice){entry_payload(old), payload_size(old->value_length)});
    heap_free(heap, old, size_of(old));
    return entry;
}
