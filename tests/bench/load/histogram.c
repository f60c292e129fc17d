#include "histogram.h"

#include "keyspace/base/macros.h"

enum {
    STEPS = 1 << HISTOGRAM_STEP_BITS
};

static size_t bucket_of(uint64_t value) {
    size_t shift = (size_t)(63 - __builtin_clzll(value | STEPS) - HISTOGRAM_STEP_BITS);
    return shift * STEPS + (value >> shift);
}

static uint64_t largest_in(size_t bucket) {
    size_t shift = MAX(bucket / STEPS, 1) - 1;
    return ((bucket - shift * STEPS + 1) << shift) - 1;
}

void histogram_add(struct histogram *histogram, uint64_t value) {
    histogram->buckets[bucket_of(value)]++;
    histogram->count++;
    histogram->max = MAX(histogram->max, value);
}

uint64_t histogram_quantile(const struct histogram *histogram, double share) {
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < COUNT_OF(histogram->buckets); bucket++) {
        seen += histogram->buckets[bucket];
        if ((double)seen >= share * (double)histogram->count) return MIN(largest_in(bucket), histogram->max);
    }
    return histogram->max;
}
