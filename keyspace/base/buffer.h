/* keyspace/base/buffer.h: a growable run of bytes. Start one as `{.memory = account}`.
 * Growing may move the bytes, so a slice of a buffer lasts only until the next append. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/memory.h"
#include "keyspace/base/slice.h"

#include <stdarg.h>

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
    struct memory *memory;
};

NEVER_INLINE void buffer_grow(struct buffer *buffer, size_t room);
void buffer_release(struct buffer *buffer); /* Leaves it empty and usable. */
void buffer_drop_front(struct buffer *buffer, size_t count);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);

/* Returns room for at least `room` more bytes. The caller adds what it wrote to `length`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t room) {
    if (UNLIKELY(buffer->capacity - buffer->length <= room)) buffer_grow(buffer, room);
    if (!buffer->data) __builtin_unreachable(); /* It has capacity, which the static analyser cannot tell. */
    return buffer->data + buffer->length;
}

static inline void buffer_append(struct buffer *buffer, struct slice bytes) {
    slice_copy(buffer_reserve(buffer, bytes.length), bytes);
    buffer->length += bytes.length;
}

/* For a buffer that serves as an array. */
#define BUFFER_PUSH(buffer, item) buffer_append(buffer, (struct slice){(const char *)&(item), sizeof(item)})

static inline struct slice buffer_slice(const struct buffer *buffer) {
    return (struct slice){buffer->data ? buffer->data : "", buffer->length};
}
