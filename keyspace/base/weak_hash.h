/* keyspace/base/weak_hash.h: a quick hash that a client can make collide. It is for tables so small that
 * comparing each name with all the others would do no harm. */
#pragma once

#include "keyspace/base/slice.h"

#include <stdint.h>

static inline uint32_t weak_hash(struct slice bytes) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = bytes.length, word;
    for (; bytes.length >= sizeof word; bytes = slice_skip(bytes, sizeof word)) {
        memcpy(&word, bytes.data, sizeof word);
        hash = (hash ^ word) * odd;
        hash ^= hash >> 29; /* Not 32, which the last step would undo. */
    }
    for (size_t i = 0; i < bytes.length; i++) hash ^= (uint64_t)(uint8_t)bytes.data[i] << 8 * i;
    return (uint32_t)((hash ^ hash >> 32) * odd >> 32);
}
