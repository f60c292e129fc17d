/* node/stats/histogram.h: counts durations in log-linear buckets. A histogram starts zeroed.
 *
 * Each doubling has eight buckets, so a reading is at most an eighth, or one tick, too high. Every power of
 * two of microseconds ends a bucket. The last bucket takes all that is over two minutes. */
#pragma once

#include "keyspace/base/macros.h"

#include <stdint.h>

enum {
    HISTOGRAM_TICKS_PER_US = 64,
    HISTOGRAM_STEP_BITS = 3,
    HISTOGRAM_STEPS = 1 << HISTOGRAM_STEP_BITS,
    HISTOGRAM_BUCKETS = 31 * HISTOGRAM_STEPS,
};

struct histogram {
    uint64_t count, nanoseconds;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

/* A duration with its bucket, worked out once for many additions. */
struct histogram_sample {
    uint64_t nanoseconds;
    size_t bucket;
};

static inline struct histogram_sample histogram_sample(uint64_t nanoseconds) {
    /* Less one, so that a bucket includes its upper end. */
    uint64_t ticks = (MAX(nanoseconds, 1) * HISTOGRAM_TICKS_PER_US - 1) / 1000;
    size_t shift = (size_t)(63 - HISTOGRAM_STEP_BITS - __builtin_clzll(ticks | HISTOGRAM_STEPS));
    return (struct histogram_sample){nanoseconds,
                                     MIN(shift * HISTOGRAM_STEPS + (ticks >> shift), HISTOGRAM_BUCKETS - 1)};
}

static inline void histogram_add(struct histogram *histogram, struct histogram_sample sample, size_t times) {
    histogram->count += times;
    histogram->nanoseconds += times * sample.nanoseconds;
    histogram->buckets[sample.bucket] += times;
}

/* The nanoseconds that this many thousandths of the durations did not exceed. 0 if there are none. */
uint64_t histogram_quantile(const struct histogram *histogram, unsigned thousandths);
/* How many took no longer than this. It is exact for a power of two. */
uint64_t histogram_count_within(const struct histogram *histogram, uint64_t microseconds);
