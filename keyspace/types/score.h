/* keyspace/types/score.h: a sorted set's scores, as numbers that sort as the doubles do. */
#pragma once

#include <stdint.h>
#include <string.h>

#define SCORE_SIGN ((uint64_t)1 << 63)

/* Not for NaN. The two zeros become one, since they must sort alike. */
static inline uint64_t score_to_order(double score) {
    uint64_t bits;
    memcpy(&bits, &(double){score + 0.0}, sizeof bits);
    return bits & SCORE_SIGN ? ~bits : bits | SCORE_SIGN;
}

static inline double score_from_order(uint64_t order) {
    double score;
    memcpy(&score, &(uint64_t){order & SCORE_SIGN ? order ^ SCORE_SIGN : ~order}, sizeof score);
    return score;
}
