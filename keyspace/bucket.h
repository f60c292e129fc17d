/* keyspace/bucket.h: one cache line of the table.
 *
 *   | 8 tags: 8 | 8 pointers of 48 bits: 48 | earliest deadline: 6 | overflow count: 2 |
 *
 * A tag is a byte of the key's hash, or zero for an empty slot. A key whose home bucket is full goes to
 * the next with room, and counts in `overflow` of each bucket that it passed; so a search stops at the
 * first bucket whose count is zero, and a removal leaves no tombstone. */
#pragma once

#include "keyspace/entry.h"

#include <assert.h>
#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    BUCKET_SLOTS = 8,
    BUCKET_POINTER_BYTES = 6
};

/* Deadlines are clamped to 48 bits, which reach the year 10889, wherever they serve as bounds. */
#define BOUND_NEVER (((uint64_t)1 << 48) - 1)

struct bucket {
    uint8_t tags[BUCKET_SLOTS];
    uint8_t pointers[BUCKET_SLOTS][BUCKET_POINTER_BYTES];
    uint64_t earliest : 48; /* No deadline here is earlier. See keyspace/expiry.h. */
    uint64_t overflow : 16;
};
static_assert(sizeof(struct bucket) == 64, "a bucket is one cache line");

static inline uint8_t bucket_tag(uint64_t hash) {
    return (uint8_t)hash ? (uint8_t)hash : 1;
}

/* Bit n is set if slot n has `tag`. Compares all eight in one ordinary register. */
static inline unsigned bucket_match_portable(const struct bucket *bucket, uint8_t tag) {
    const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
    uint64_t tags;
    memcpy(&tags, bucket->tags, sizeof tags);
    uint64_t difference = le64toh(tags) ^ tag * (uint64_t)0x0101010101010101;
    uint64_t equal = ~(((difference & low_bits) + low_bits) | difference | low_bits);
    return (unsigned)((equal >> 7) * 0x0102040810204080 >> 56);
}

static inline unsigned bucket_match(const struct bucket *bucket, uint8_t tag) {
#ifdef __SSE2__
    __m128i tags = _mm_loadl_epi64((const __m128i *)(const void *)bucket->tags);
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(tags, _mm_set1_epi8((char)tag))) & 0xff;
#else
    return bucket_match_portable(bucket, tag);
#endif
}

static inline unsigned bucket_occupied(const struct bucket *bucket) {
    return bucket_match(bucket, 0) ^ 0xff;
}

/* Takes the lowest slot out of a set of them. */
static inline unsigned slots_pop(unsigned *slots) {
    unsigned slot = (unsigned)__builtin_ctz(*slots);
    *slots &= *slots - 1;
    return slot;
}

static inline struct entry *bucket_entry(const struct bucket *bucket, unsigned slot) {
    uint64_t bits; /* Reading two bytes past the pointer stays inside the bucket, and takes one load. */
    memcpy(&bits, (const char *)bucket + BUCKET_SLOTS + slot * BUCKET_POINTER_BYTES, sizeof bits);
    return (struct entry *)(uintptr_t)(le64toh(bits) << 16 >> 16);
}

static inline void bucket_point(struct bucket *bucket, unsigned slot, struct entry *entry) {
    /* Linux hands out higher addresses only to a program that asks for them. */
    assert((uintptr_t)entry >> 48 == 0);
    uint64_t bits = htole64((uintptr_t)entry);
    memcpy(bucket->pointers[slot], &bits, BUCKET_POINTER_BYTES);
}

/* Returns how many. */
static inline size_t bucket_list(const struct bucket *bucket, struct entry **entries) {
    size_t count = 0;
    for (unsigned slots = bucket_occupied(bucket); slots;)
        entries[count++] = bucket_entry(bucket, slots_pop(&slots));
    return count;
}

/* Lists the entries and starts to fetch them, so that their cache misses overlap. Returns how many. */
static inline size_t bucket_gather(const struct bucket *bucket, struct entry **entries) {
    size_t count = 0;
    for (unsigned slots = bucket_occupied(bucket); slots; count++) {
        entries[count] = bucket_entry(bucket, slots_pop(&slots));
        prefetch(entries[count]);
    }
    return count;
}
