/* keyspace/types/integers.h: a pack of distinct integers, spelled as number_format does, in numeric order.
 *
 * Every byte of such a word is greater than any length. So from anywhere in the pack, a few steps back lead
 * to the start of a word, which allows a binary search without an index. */
#pragma once

#include "keyspace/base/number.h"
#include "keyspace/base/pack.h"

static inline bool integers_is_word_start(char byte) {
    return byte <= NUMBER_TEXT_MAX;
}

size_t integers_count(struct slice integers);
/* The size of the words that come before `name`, which need not be an integer. */
size_t integers_size_before(struct slice integers, struct slice name);

/* The start of any sound pack that is such a pack, with at most `most` words. Counts them. */
struct slice integers_leading(struct slice pack, size_t most, size_t *count);

/* Which words a merge keeps, by where they are found. */
enum {
    INTEGERS_FIRST_ONLY = 1 << 0,
    INTEGERS_SECOND_ONLY = 1 << 1,
    INTEGERS_BOTH = 1 << 2,
};

/* Appends to `result`, which they may point into only if it has room for both of them already. */
void integers_merge(struct slice first, struct slice second, unsigned kept, struct buffer *result);
