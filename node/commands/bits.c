#include "node/commands/bits.h"

#include "keyspace/base/macros.h"

#ifdef HAS_X86_VERSIONS
#include <immintrin.h>
#endif

enum {
    LINE = 64,
    /* The processor's own prefetching stops at the end of each page. */
    FETCH_AHEAD = 2048,
};

typedef uint64_t lanes __attribute__((vector_size(16), aligned(1), may_alias));

static ALWAYS_INLINE uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static ALWAYS_INLINE void fetch_ahead(const char *at) {
    __builtin_prefetch((const void *)((uintptr_t)at + FETCH_AHEAD));
}

#ifdef HAS_X86_VERSIONS
/* By hand, since target_clones does not know this extension. */
__attribute__((target("avx512vpopcntdq"))) static size_t count_with_avx512(const char *bytes, size_t length) {
    __m512i counts = {0};
    for (size_t at = 0; at < length; at += LINE) {
        fetch_ahead(bytes + at);
        counts += _mm512_popcnt_epi64(_mm512_loadu_si512(bytes + at));
    }
    return (size_t)_mm512_reduce_add_epi64(counts);
}

/* Looks each half of a byte up in a table that fits a register. */
__attribute__((target("avx2"))) static size_t count_with_avx2(const char *bytes, size_t length) {
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i low_half = _mm256_set1_epi8(0x0f), zero = {0};
    __m256i counts = zero;
    for (size_t at = 0; at < length; at += LINE) {
        fetch_ahead(bytes + at);
        __m256i sums = zero; /* One in each byte. None can carry. */
        for (size_t i = 0; i < LINE; i += sizeof sums) {
            __m256i bits = _mm256_loadu_si256((const void *)(bytes + at + i));
            sums += _mm256_shuffle_epi8(table, bits & low_half) +
                    _mm256_shuffle_epi8(table, _mm256_srli_epi16(bits, 4) & low_half);
        }
        counts += _mm256_sad_epu8(sums, zero);
    }
    return (size_t)(counts[0] + counts[1] + counts[2] + counts[3]);
}
#endif

FOR_EACH_PROCESSOR static size_t count_in_bytes(const char *bytes, size_t length) {
    size_t count = 0, at = 0;
#ifdef HAS_X86_VERSIONS
    if (length >= 4 * (size_t)LINE && __builtin_cpu_supports("avx2")) {
        at = length - length % LINE;
        /* Each has lengths of its own, so that one processor can test both. */
        bool is_wide = length >= 8 * (size_t)LINE && __builtin_cpu_supports("avx512vpopcntdq");
        count = is_wide ? count_with_avx512(bytes, at) : count_with_avx2(bytes, at);
    }
#endif
    for (; at + LINE <= length; at += LINE) {
        fetch_ahead(bytes + at);
#pragma GCC unroll 8
        for (size_t i = 0; i < LINE; i += 8) count += (size_t)__builtin_popcountll(word_at(bytes + at + i));
    }
    for (; at < length; at++) count += (size_t)__builtin_popcount((uint8_t)bytes[at]);
    return count;
}

size_t bits_count(const char *bytes, struct bit_range range) {
    size_t first = range.first / 8, last = (range.end - 1) / 8;
    char outside[] = {(char)(bytes[first] & ~(0xff >> range.first % 8)),
                      (char)(bytes[last] & 0x7f >> (range.end - 1) % 8)};
    return count_in_bytes(bytes + first, last + 1 - first) - count_in_bytes(outside, sizeof outside);
}

/* Skips whole lines that hold nothing but `filler`. */
static size_t skip_lines(const char *bytes, size_t at, size_t end, uint64_t filler) {
    for (; at + LINE <= end; at += LINE) {
        fetch_ahead(bytes + at);
        const lanes *line = (const lanes *)(bytes + at);
        lanes other = (line[0] ^ filler) | (line[1] ^ filler) | (line[2] ^ filler) | (line[3] ^ filler);
        if (other[0] | other[1]) break;
    }
    return at;
}

size_t bits_find(const char *bytes, struct bit_range range, bool bit) {
    uint64_t filler = bit ? 0 : UINT64_MAX;
    size_t at = range.first / 8, last = (range.end - 1) / 8;
    unsigned found = (uint8_t)((uint8_t)bytes[at] ^ filler) & 0xffU >> range.first % 8;
    if (!found) at = skip_lines(bytes, at + 1, last, filler) - 1;
    while (!found && at < last) found = (uint8_t)((uint8_t)bytes[++at] ^ filler);
    return found ? MIN(8 * at + (size_t)__builtin_clz(found << 24), range.end) : range.end;
}

static ALWAYS_INLINE lanes apply(enum bit_operation operation, lanes a, lanes b) {
    if (operation == BITS_AND) return a & b;
    if (operation == BITS_OR) return a | b;
    if (operation == BITS_XOR) return a ^ b;
    return ~b;
}

static ALWAYS_INLINE void combine(enum bit_operation operation, char *target, struct slice source) {
    size_t at = 0;
    for (; at + LINE <= source.length; at += LINE) {
        fetch_ahead(source.data + at);
        lanes *to = (lanes *)(target + at);
        const lanes *from = (const lanes *)(source.data + at);
#pragma GCC unroll 4
        for (size_t i = 0; i < LINE / sizeof(lanes); i++) to[i] = apply(operation, to[i], from[i]);
    }
    for (; at < source.length; at++)
        target[at] =
            (char)apply(operation, (lanes){(uint8_t)target[at]}, (lanes){(uint8_t)source.data[at]})[0];
}

void bits_combine(enum bit_operation operation, char *target, struct slice source) {
    switch (operation) { /* A loop of its own for each. */
    case BITS_AND: combine(BITS_AND, target, source); break;
    case BITS_OR: combine(BITS_OR, target, source); break;
    case BITS_XOR: combine(BITS_XOR, target, source); break;
    case BITS_NOT: combine(BITS_NOT, target, source); break;
    }
}
