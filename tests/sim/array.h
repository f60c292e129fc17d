/* tests/sim/array.h: a buffer used as a growable array. */
#pragma once

#include "keyspace/base/buffer.h"

#define ARRAY_ITEMS(buffer, type) ((type *)(void *)(buffer)->data)
#define ARRAY_COUNT(buffer, type) ((buffer)->length / sizeof(type))

static inline void array_push(struct buffer *array, const void *item, size_t size) {
    buffer_append(array, (struct slice){item, size});
}

static inline bool array_pop(struct buffer *array, void *item, size_t size) {
    if (array->length == 0) return false;
    array->length -= size;
    memcpy(item, array->data + array->length, size);
    return true;
}
