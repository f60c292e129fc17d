/* tests/fuzz/forge.h: turns a fuzzer's bytes into a protobuf message of any type, field by field.
 *
 * A zero byte, like the end of the input, gives a field the value that its hint says an honest peer would
 * send. Other bytes give near misses and extremes. So a short input is already a plausible message. */
#pragma once

#include "keyspace/base/buffer.h"

#include <assert.h>
#include <endian.h>
#include <protobuf-c/protobuf-c.h>
#include <stdint.h>

struct forge {
    struct slice input;
    uint64_t (*hint)(struct forge *forge, const char *field);
    size_t (*hint_count)(struct forge *forge, const char *field); /* Of a repeated or an optional field. */
    void (*chose)(struct forge *forge, const char *field, uint64_t number);
    struct slice (*hint_text)(struct forge *forge, const char *field);
};

static inline uint8_t forge_byte(struct forge *forge) {
    if (forge->input.length == 0) return 0;
    uint8_t byte = (uint8_t)forge->input.data[0];
    forge->input = slice_skip(forge->input, 1);
    return byte;
}

static inline struct slice forge_bytes(struct forge *forge, size_t length) {
    struct slice bytes = {forge->input.data, MIN(length, forge->input.length)};
    forge->input = slice_skip(forge->input, bytes.length);
    return bytes;
}

static inline uint64_t forge_number(struct forge *forge, uint64_t hint) {
    uint8_t byte = forge_byte(forge);
    uint64_t detail = byte % 64;
    switch (byte / 64) {
    case 0: return detail % 2 ? hint + (detail + 1) / 2 : hint - detail / 2;
    case 1: return detail;
    case 2: return (uint64_t)1 << detail;
    default: return UINT64_MAX >> detail;
    }
}

enum wire_type {
    WIRE_VARINT,
    WIRE_FIXED64,
    WIRE_DELIMITED,
};

static inline void put_varint(struct buffer *message, uint64_t number) {
    do {
        uint8_t byte = (uint8_t)(number % 128 | (number >= 128 ? 128 : 0));
        buffer_append(message, (struct slice){(const char *)&byte, 1});
    } while (number /= 128);
}

static inline void put_delimited(struct buffer *message, uint32_t id, struct slice bytes) {
    put_varint(message, id << 3 | WIRE_DELIMITED);
    put_varint(message, bytes.length);
    buffer_append(message, bytes);
}

static inline void forge_scalar(struct forge *forge, const ProtobufCFieldDescriptor *field,
                                struct buffer *message) {
    if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES) {
        size_t length = forge_byte(forge);
        put_delimited(message, field->id,
                      length > 0 ? forge_bytes(forge, length - 1) : forge->hint_text(forge, field->name));
        return;
    }
    uint64_t number = forge_number(forge, forge->hint(forge, field->name));
    forge->chose(forge, field->name, number);
    if (field->type == PROTOBUF_C_TYPE_FIXED64) {
        put_varint(message, field->id << 3 | WIRE_FIXED64);
        buffer_append(message, (struct slice){(const char *)&(uint64_t){htole64(number)}, sizeof number});
    } else {
        put_varint(message, field->id << 3 | WIRE_VARINT);
        put_varint(message, number);
    }
}

static inline size_t forge_count(struct forge *forge, const ProtobufCFieldDescriptor *field) {
    if (field->label == PROTOBUF_C_LABEL_REQUIRED) return 1;
    return (forge->hint_count(forge, field->name) + forge_byte(forge)) %
           (field->label == PROTOBUF_C_LABEL_REPEATED ? 18 : 2);
}

/* NOLINTNEXTLINE(misc-no-recursion): messages nest, but none contains its own type. */
static inline void forge_message(struct forge *forge, const ProtobufCMessageDescriptor *type,
                                 struct buffer *message) {
    size_t alternative = SIZE_MAX; /* Of its oneof: how many are still to be skipped. */
    for (size_t i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        bool is_alternative = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
        if (is_alternative && alternative == SIZE_MAX) alternative = forge_byte(forge) % 8;
        size_t count = is_alternative ? alternative == 0 : forge_count(forge, field);
        if (is_alternative) alternative = count > 0 ? type->n_fields : alternative - 1;
        for (; count > 0; count--) {
            if (field->type != PROTOBUF_C_TYPE_MESSAGE) {
                forge_scalar(forge, field, message);
                continue;
            }
            struct buffer part = {.memory = message->memory};
            forge_message(forge, field->descriptor, &part);
            put_delimited(message, field->id, buffer_slice(&part));
            buffer_release(&part);
        }
    }
}
