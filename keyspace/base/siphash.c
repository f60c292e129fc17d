#include "keyspace/base/siphash.h"

#include <endian.h>

struct lanes {
    uint64_t a, b, c, d;
};

static inline uint64_t rotate(uint64_t bits, unsigned by) {
    return bits << by | bits >> (64 - by);
}

static inline void mix(struct lanes *lanes) {
    lanes->a += lanes->b;
    lanes->c += lanes->d;
    lanes->b = rotate(lanes->b, 13) ^ lanes->a;
    lanes->d = rotate(lanes->d, 16) ^ lanes->c;
    lanes->a = rotate(lanes->a, 32) + lanes->d;
    lanes->c += lanes->b;
    lanes->b = rotate(lanes->b, 17) ^ lanes->c;
    lanes->d = rotate(lanes->d, 21) ^ lanes->a;
    lanes->c = rotate(lanes->c, 32);
}

static inline void absorb(struct lanes *lanes, uint64_t word) {
    lanes->d ^= word;
    mix(lanes);
    lanes->a ^= word;
}

static inline uint64_t load(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* The bytes after the last whole word. */
static inline uint64_t load_tail(struct slice bytes) {
    size_t count = bytes.length % 8;
    if (count == 0) return 0;
    if (bytes.length > 8) return load(bytes.data + bytes.length - 8) >> (64 - 8 * count);
    uint64_t word = 0;
    for (size_t i = 0; i < count; i++) word |= (uint64_t)(uint8_t)bytes.data[i] << 8 * i;
    return word;
}

uint64_t siphash(struct siphash_key key, struct slice bytes) {
    struct lanes lanes = {key.low ^ 0x736f6d6570736575, key.high ^ 0x646f72616e646f6d,
                          key.low ^ 0x6c7967656e657261, key.high ^ 0x7465646279746573};
    for (size_t at = 0; at + 8 <= bytes.length; at += 8) absorb(&lanes, load(bytes.data + at));
    absorb(&lanes, load_tail(bytes) | (uint64_t)bytes.length << 56);
    lanes.c ^= 0xff;
    mix(&lanes);
    mix(&lanes);
    mix(&lanes);
    return lanes.a ^ lanes.b ^ lanes.c ^ lanes.d;
}
