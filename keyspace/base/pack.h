/* keyspace/base/pack.h: a run of words, each behind its length.
 *
 *   | length | bytes | length | bytes | ...
 *
 * A length takes seven bits to a byte, lowest first, and a set top bit means that another byte follows. Small
 * collections are stored like this, and change records carry their elements like this. */
#pragma once

#include "keyspace/base/buffer.h"

#include <endian.h>
#include <stdint.h>

enum {
    PACK_LENGTH_MAX = 5, /* Bytes. */
    PACK_MORE = 0x80,
};

/* The room that a word of this length takes. */
static inline size_t pack_size(size_t length) {
    size_t size = length + 1;
    for (; length >= PACK_MORE; length >>= 7) size++;
    return size;
}

/* Returns where the word ends. */
static inline char *pack_put(char *at, struct slice word) {
    size_t length = word.length;
    for (; length >= PACK_MORE; length >>= 7) *at++ = (char)(length | PACK_MORE);
    *at++ = (char)length;
    slice_copy(at, word);
    return at + word.length;
}

static inline void pack_append(struct buffer *pack, struct slice word) {
    pack->length = (size_t)(pack_put(buffer_reserve(pack, PACK_LENGTH_MAX + word.length), word) - pack->data);
}

/* Takes the first word off a pack that is sound and not empty. */
static inline struct slice pack_take(struct slice *pack) {
    const unsigned char *at = (const unsigned char *)pack->data;
    size_t length = *at++;
    if (UNLIKELY(length >= PACK_MORE)) {
        length -= PACK_MORE;
        for (unsigned shift = 7; at[-1] >= PACK_MORE; shift += 7)
            length |= (size_t)(*at++ % PACK_MORE) << shift;
    }
    struct slice word = {(const char *)at, length};
    *pack = slice_skip(*pack, (size_t)(word.data + length - pack->data));
    return word;
}

/* A number travels as a word of eight bytes, little-endian. */
static inline void pack_append_number(struct buffer *pack, uint64_t number) {
    pack_append(pack, (struct slice){(const char *)&(uint64_t){htole64(number)}, sizeof number});
}

static inline uint64_t pack_number(struct slice word) {
    uint64_t number;
    memcpy(&number, word.data, sizeof number);
    return le64toh(number);
}

/* Whether these bytes are whole words of at most `longest` bytes, each behind its shortest length. If so,
 * counts them. */
MUST_USE bool pack_check(struct slice pack, size_t longest, size_t *count);
