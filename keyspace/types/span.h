/* keyspace/types/span.h: a run of places in a list or a sorted set. */
#pragma once

#include "keyspace/base/macros.h"

#include <stdint.h>

/* From `first` up to but without `end`. It is empty unless `first` is the lower. */
struct span {
    size_t first, end;
};

static inline size_t span_length(struct span span) {
    return span.first < span.end ? span.end - span.first : 0;
}

/* Between two indexes as commands give them: both included, and counted from the end if negative. An empty
 * span starts and ends at 0. */
static inline struct span span_of_indexes(int64_t first, int64_t last, size_t length) {
    if (first < 0) first = MAX(first + (int64_t)length, 0);
    last = last < 0 ? last + (int64_t)length : MIN(last, (int64_t)length - 1);
    return first <= last ? (struct span){(size_t)first, (size_t)last + 1} : (struct span){0};
}

/* The same places, counted from the other end. */
static inline struct span span_mirrored(struct span span, size_t length) {
    return (struct span){length - span.end, length - span.first};
}
