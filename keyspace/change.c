#include "keyspace/change.h"

#include "keyspace/entry.h"

#include <assert.h>
#include <endian.h>

struct __attribute__((packed, may_alias)) header {
    uint8_t kind, cause;
    uint16_t database;
    uint32_t key_length, value_length;
    uint64_t number;
};

void change_encode(struct buffer *buffer, const struct change *change) {
    assert(change->value.length <= CHANGE_VALUE_MAX);
    struct slice key = change->key.name;
    size_t size = sizeof(struct header) + key.length + change->value.length;
    char *record = buffer_reserve(buffer, size);
    *(struct header *)record = (struct header){.kind = (uint8_t)change->kind,
                                               .cause = (uint8_t)change->cause,
                                               .database = htole16(change->key.database),
                                               .key_length = htole32((uint32_t)key.length),
                                               .value_length = htole32((uint32_t)change->value.length),
                                               .number = htole64((uint64_t)change->number)};
    slice_copy(record + sizeof(struct header), key);
    slice_copy(record + sizeof(struct header) + key.length, change->value);
    buffer->length += size;
}

bool change_decode(struct slice *bytes, struct change *change) {
    if (bytes->length < sizeof(struct header)) return false;
    const struct header *header = (const struct header *)bytes->data;
    struct slice body = slice_skip(*bytes, sizeof *header);
    size_t key_length = le32toh(header->key_length), value_length = le32toh(header->value_length);
    int64_t number = (int64_t)le64toh(header->number);

    if (header->kind >= CHANGE_KINDS || header->cause >= CHANGE_CAUSES || number < 0) return false;
    size_t value_max = change_is_edit(header->kind) ? CHANGE_VALUE_MAX : STRING_MAX;
    if (key_length > STRING_MAX || value_length > value_max || key_length + value_length > body.length)
        return false;
    if (header->kind == CHANGE_SETRANGE && (size_t)number > STRING_MAX - value_length) return false;

    *change = (struct change){.kind = header->kind,
                              .cause = header->cause,
                              .key = {.name = {body.data, key_length}, .database = le16toh(header->database)},
                              .value = {body.data + key_length, value_length},
                              .number = number};
    *bytes = slice_skip(body, key_length + value_length);
    return true;
}
