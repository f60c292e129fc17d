#include "node/stats/histogram.h"

static uint64_t upper_end_in_ticks(size_t bucket) {
    size_t shift = MAX(bucket / HISTOGRAM_STEPS, 1) - 1;
    return (uint64_t)(bucket - shift * HISTOGRAM_STEPS + 1) << shift;
}

uint64_t histogram_quantile(const struct histogram *histogram, unsigned thousandths) {
    uint64_t rank = (histogram->count * thousandths + 999) / 1000, seen = 0;
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen >= MAX(rank, 1)) return upper_end_in_ticks(bucket) * 1000 / HISTOGRAM_TICKS_PER_US;
    }
    return 0;
}

uint64_t histogram_count_within(const struct histogram *histogram, uint64_t microseconds) {
    uint64_t ticks = microseconds * HISTOGRAM_TICKS_PER_US, count = 0;
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS && upper_end_in_ticks(bucket) <= ticks; bucket++)
        count += histogram->buckets[bucket];
    return count;
}
