/* tests/bench/load/histogram.h: percentiles in constant space, at most 1/64 too high. Start one zeroed. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 6 /* Each power of two has 64 buckets. */
};

struct histogram {
    uint64_t buckets[64 << HISTOGRAM_STEP_BITS];
    uint64_t count;
    uint64_t max; /* Exact. */
};

void histogram_add(struct histogram *histogram, uint64_t value);

/* The value that `share` (0 to 1) of all values do not exceed. */
uint64_t histogram_quantile(const struct histogram *histogram, double share);
