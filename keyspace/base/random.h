/* keyspace/base/random.h: a small seeded generator (SplitMix64), so that a run can be replayed.
 * It is predictable: secrets come from the host instead. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline uint64_t random_below(struct random *random, uint64_t bound) {
    return (uint64_t)((unsigned __int128)random_next(random) * bound >> 64);
}
