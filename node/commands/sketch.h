/* node/commands/sketch.h: a HyperLogLog, as a string in Redis's format.
 *
 *   | "HYLL" | dense 0, sparse 1 | unused: 3 | cached count: 8, little-endian | registers |
 *
 * The top bit of the cached count says that it is stale. Dense registers are packed.
 * Sparse ones come in runs, whose lengths and values are stored less one:
 *   00llllll           zeros
 *   01llllll llllllll  zeros
 *   1vvvvvll           a value
 *
 * A client may store any bytes. All these functions need a sketch that has a sound header, and those that
 * return false have found that its runs do not add up. */
#pragma once

#include "keyspace/base/buffer.h"
#include "node/commands/registers.h"

enum {
    SKETCH_COUNT_OFFSET = 8,
    SKETCH_HEADER_BYTES = 16,
    SKETCH_STALE = 0x80, /* In the last byte of the header. */
};

#define SKETCH_EMPTY SLICE("HYLL\x01\0\0\0\0\0\0\0\0\0\0\0\x7f\xff")

/* What an element leaves behind: this register is at least that high. */
struct sketch_mark {
    unsigned index, rank;
};

/* The bytes that a mark changes in a dense sketch. */
struct sketch_patch {
    size_t offset, length; /* No length: nothing changes. */
    char bytes[2];
};

bool sketch_has_sound_header(struct slice value);
bool sketch_is_dense(struct slice sketch);
int64_t sketch_cached_count(struct slice sketch); /* Negative if it is stale. */

struct sketch_mark sketch_mark_of(struct slice element);
struct sketch_patch sketch_dense_patch(struct slice sketch, struct sketch_mark mark);
/* Sets `*has_changed` if it does. The sketch turns dense when it must. The cached count is left alone. */
MUST_USE bool sketch_add(struct buffer *sketch, struct sketch_mark mark, bool *has_changed);

/* Raises `registers` to those of the sketch. */
MUST_USE bool sketch_merge(struct registers *registers, struct slice sketch);
/* Merges a dense sketch into another, or into a bare header, which then becomes dense. */
void sketch_merge_dense(struct buffer *sketch, struct slice dense);
/* Replaces the sketch's registers. It becomes dense if asked to, or if it must. */
void sketch_assign(struct buffer *sketch, const struct registers *registers, bool as_dense);

/* Ignores the cached count. */
MUST_USE bool sketch_count(struct slice sketch, int64_t *count);
