/* keyspace/base/slice.h: a borrowed run of bytes. It may hold NULs and is not terminated. */
#pragma once

#include "keyspace/base/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

struct slice {
    const char *data;
    size_t length;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})

static inline struct slice slice_of(const char *text) {
    return (struct slice){text, strlen(text)};
}

static inline struct slice slice_skip(struct slice slice, size_t count) {
    return (struct slice){slice.data + count, slice.length - count};
}

/* Keys of the usual lengths are compared a word at a time, without a library call. */
static inline bool slice_equal(struct slice a, struct slice b) {
    if (a.length != b.length) return false;
    if (a.length < 8 || a.length > 64) return a.length == 0 || memcmp(a.data, b.data, a.length) == 0;
    for (size_t at = 0; at + 8 < a.length; at += 8)
        if (memcmp(a.data + at, b.data + at, 8) != 0) return false;
    return memcmp(a.data + a.length - 8, b.data + a.length - 8, 8) == 0;
}

static inline bool slice_has_prefix(struct slice slice, struct slice prefix) {
    return slice.length >= prefix.length && slice_equal((struct slice){slice.data, prefix.length}, prefix);
}

/* As memcmp orders them, with a prefix before what it begins. */
static inline int slice_compare(struct slice a, struct slice b) {
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

/* Ignores ASCII case, as Redis does for commands, options and settings. */
static inline bool slice_is(struct slice slice, const char *word) {
    return slice.length == strlen(word) && strncasecmp(slice.data, word, slice.length) == 0;
}

/* memcpy, but without a library call for the short runs that most keys and values are. */
static ALWAYS_INLINE void slice_copy(char *to, struct slice from) {
    if (from.length >= 16 && from.length <= 64) {
        for (size_t at = 0; at + 16 < from.length; at += 16) memcpy(to + at, from.data + at, 16);
        memcpy(to + from.length - 16, from.data + from.length - 16, 16);
    } else if (from.length > 0) {
        memcpy(to, from.data, from.length);
    }
}
