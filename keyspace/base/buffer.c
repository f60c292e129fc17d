#include "keyspace/base/buffer.h"

#include <assert.h>
#include <stdio.h>

enum {
    SMALLEST_CAPACITY = 256
};

void buffer_grow(struct buffer *buffer, size_t room) {
    size_t needed = MAX(buffer->length + room + 1, (size_t)SMALLEST_CAPACITY);
    size_t capacity = MAX(needed, buffer->capacity + buffer->capacity / 2);
    buffer->data = memory_resize(buffer->memory, buffer->data, buffer->capacity, capacity);
    buffer->capacity = capacity;
}

void buffer_release(struct buffer *buffer) {
    memory_free(buffer->memory, buffer->data, buffer->capacity);
    *buffer = (struct buffer){.memory = buffer->memory};
}

void buffer_drop_front(struct buffer *buffer, size_t count) {
    assert(count <= buffer->length);
    buffer->length -= count;
    if (count > 0 && buffer->length > 0) memmove(buffer->data, buffer->data + count, buffer->length);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    assert(length >= 0);
    vsnprintf(buffer_reserve(buffer, (size_t)length + 1), (size_t)length + 1, format, again);
    buffer->length += (size_t)length;
    va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}
