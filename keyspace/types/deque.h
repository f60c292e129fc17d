/* keyspace/types/deque.h: a large list, as a rope of blocks of a few kilobytes.
 *
 *   | room | length | bytes | length, mirrored | length | bytes | length, mirrored | ... | room |
 *
 * Lengths are written as in a pack, but on both sides, so a block can be read, grown and cut from either end.
 * An element that fits in no block has one to itself. */
#pragma once

#include "keyspace/base/pack.h"
#include "keyspace/entry.h"
#include "keyspace/types/rope.h"

struct deque {
    struct object object;
    struct rope blocks;
    size_t stored; /* The bytes in use, in all blocks. */
};

/* Stands between two elements, until the deque changes. */
struct deque_cursor {
    const struct deque_block *block;
    const char *at, *limit;
    enum side toward;
};

struct deque *deque_create(struct heap *heap, uint64_t seed);
/* Replaces `removed` elements at `index` with the words of a pack. */
void deque_splice(struct deque *deque, struct heap *heap, size_t index, size_t removed, struct slice words);
/* Passes the blocks from `*index` on through heap_relocate, some at a time. Returns true at the end. */
bool deque_compact_some(struct deque *deque, struct heap *heap, uint64_t *index);

/* The first element that it gives is the one at `index`, which must exist. */
struct deque_cursor deque_seek(const struct deque *deque, size_t index, enum side toward);
void deque_enter_next_block(struct deque_cursor *cursor);

/* Moves over one element of a block. */
static ALWAYS_INLINE struct slice deque_step(const char **at, enum side toward) {
    ptrdiff_t step = toward == SIDE_BACK ? 1 : -1;
    const unsigned char *byte = (const unsigned char *)*at - (toward == SIDE_FRONT);
    size_t length = *byte, width = 1;
    if (UNLIKELY(length >= PACK_MORE)) {
        for (length -= PACK_MORE; *byte >= PACK_MORE; width++) {
            byte += step;
            length |= (size_t)(*byte % PACK_MORE) << 7 * width;
        }
    }
    const char *data = toward == SIDE_BACK ? *at + width : *at - width - length;
    *at = toward == SIDE_BACK ? data + length + width : data - width;
    return (struct slice){data, length};
}

/* There must be another. */
static ALWAYS_INLINE struct slice deque_next(struct deque_cursor *cursor) {
    if (UNLIKELY(cursor->at == cursor->limit)) deque_enter_next_block(cursor);
    return cursor->toward == SIDE_BACK ? deque_step(&cursor->at, SIDE_BACK)
                                       : deque_step(&cursor->at, SIDE_FRONT);
}
