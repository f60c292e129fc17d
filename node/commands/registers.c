#include "node/commands/registers.h"

#include "keyspace/base/macros.h"
#include "node/commands/bits.h"

#include <assert.h>
#include <endian.h>
#include <math.h>

typedef uint8_t octets __attribute__((vector_size(16)));
typedef uint16_t halves __attribute__((vector_size(16)));
typedef uint32_t words __attribute__((vector_size(16)));
static_assert(BYTE_ORDER == LITTLE_ENDIAN, "octets are shuffled into words");

/* Twelve bytes hold sixteen registers. Each load starts four bytes early, so that the last stays within them.
 */
FOR_EACH_PROCESSOR static void merge_dense(uint8_t *restrict ranks, const uint8_t *restrict bytes) {
#pragma GCC unroll 4
    for (size_t index = 0; index < REGISTER_COUNT; index += sizeof(octets), bytes += 12) {
        octets in;
        memcpy(&in, bytes - 4, sizeof in);
        /* Two registers to each half, and then one to each byte. The product shifts every other half. */
        halves pairs =
            (halves)__builtin_shufflevector(in, in, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11, 12, 13, 14, 14, 15);
        pairs *= (halves){16, 1, 16, 1, 16, 1, 16, 1};
        halves singles = (pairs >> 4 & 0x003f) | (pairs >> 2 & 0x3f00);
        uint8_t out[sizeof singles];
        memcpy(out, &singles, sizeof out);
#pragma GCC unroll 1 /* Unrolled, it would not be vectorized. */
        for (size_t i = 0; i < sizeof out; i++) ranks[index + i] = MAX(ranks[index + i], out[i]);
    }
}

FOR_EACH_PROCESSOR static void pack_dense(uint8_t *restrict bytes, const uint8_t *restrict ranks) {
#pragma GCC unroll 4
    for (size_t index = 0; index < REGISTER_COUNT; index += sizeof(octets), bytes += 12) {
        words singles;
        memcpy(&singles, ranks + index, sizeof singles);
        words pairs = (singles & 0x003f003f) | (singles >> 2 & 0x0fc00fc0);
        octets fours = (octets)((pairs & 0x00000fff) | (pairs >> 4 & 0x00fff000));
        octets out =
            __builtin_shufflevector(fours, fours, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
        memcpy(bytes, &out, sizeof out);
    }
}

void registers_merge_packed(struct registers *registers, const char *packed) {
    merge_dense(registers->ranks, (const uint8_t *)packed);
}

void registers_pack(const struct registers *registers, char *packed) {
    pack_dense((uint8_t *)packed, registers->ranks);
}

#define FOUR_TIMES(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define FOR_EACH_THREE(...) \
    { FOUR_TIMES(FOUR_TIMES(__VA_ARGS__, __VA_ARGS__)) }

/* The low part of a byte is the top of one register, so the greater wins. The high part is the bottom of the
 * next, and counts unless that register's top, in the next byte, is the lesser. */
FOR_EACH_PROCESSOR static void raise_bytes(uint8_t *restrict ours, const uint8_t *restrict theirs) {
    static const uint8_t lows[] = FOR_EACH_THREE(0x3f, 0x0f, 0x03),
                         next_lows[] = FOR_EACH_THREE(0x0f, 0x03, 0);
    for (size_t done = 0; done < REGISTERS_PACKED_BYTES; done += sizeof lows) {
        for (size_t i = 0; i < sizeof lows; i++, ours++, theirs++) {
            uint8_t our_low = *ours & lows[i], their_low = *theirs & lows[i];
            uint8_t our_high = *ours ^ our_low, their_high = *theirs ^ their_low;
            uint8_t our_top = ours[1] & next_lows[i], their_top = theirs[1] & next_lows[i];
            our_high = our_top < their_top ? 0 : our_high;
            their_high = their_top < our_top ? 0 : their_high;
            *ours = (uint8_t)(MAX(our_low, their_low) | MAX(our_high, their_high));
        }
    }
}

void registers_raise_packed(char *packed, const char *other) {
    uint8_t padded[REGISTERS_PACKED_BYTES + 1];
    memcpy(padded, other, REGISTERS_PACKED_BYTES);
    padded[REGISTERS_PACKED_BYTES] = 0;
    raise_bytes((uint8_t *)packed, padded);
}

/* The estimator, with its two series, is from Otmar Ertl, "New cardinality estimation algorithms for
 * HyperLogLog sketches" (2017). Each series is summed until a term adds nothing. */
static double sigma(double x) {
    if (x == 1) return INFINITY;
    double sum = x, previous = -1, weight = 1;
    while (sum != previous) {
        previous = sum;
        x *= x;
        sum += x * weight;
        weight *= 2;
    }
    return sum;
}

static double tau(double x) {
    if (x == 0 || x == 1) return 0;
    double sum = 1 - x, previous = -1, weight = 1;
    while (sum != previous) {
        previous = sum;
        x = sqrt(x);
        weight /= 2;
        sum -= (1 - x) * (1 - x) * weight;
    }
    return sum / 3;
}

int64_t registers_estimate(const unsigned *registers_by_rank) {
    const double all = REGISTER_COUNT;
    double sum = all * tau(1 - registers_by_rank[REGISTER_RANK_MAX] / all);
    for (size_t rank = REGISTER_RANK_MAX - 1; rank > 0; rank--) sum = (sum + registers_by_rank[rank]) / 2;
    sum += all * sigma(registers_by_rank[0] / all);
    double count = sum > 0 ? 1 / (2 * M_LN2) * all * all / sum : INFINITY;
    return count < 0x1p63 ? llround(count) : INT64_MAX;
}

/* Few ranks occur, so a vectorized pass for each beats one pass over an array of counters. */
FOR_EACH_PROCESSOR static unsigned count_rank(const uint8_t *ranks, uint8_t rank) {
    uint8_t columns[128] = {0};
    for (const uint8_t *row = ranks; row < ranks + REGISTER_COUNT; row += sizeof columns)
        for (size_t i = 0; i < sizeof columns; i++) columns[i] = (uint8_t)(columns[i] + (row[i] == rank));
    unsigned count = 0;
    for (size_t i = 0; i < sizeof columns; i++) count += columns[i];
    return count;
}

int64_t registers_count(const struct registers *registers) {
    unsigned registers_by_rank[REGISTER_RANK_MAX + 1] = {0}, total = 0;
    for (unsigned rank = 0; rank <= REGISTER_RANK_MAX && total < REGISTER_COUNT; rank++) {
        registers_by_rank[rank] = count_rank(registers->ranks, (uint8_t)rank);
        total += registers_by_rank[rank];
    }
    return registers_estimate(registers_by_rank);
}
