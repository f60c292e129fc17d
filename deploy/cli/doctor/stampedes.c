#include "deploy/cli/doctor/stampedes.h"

#include "keyspace/base/macros.h"

enum {
    KEYS_MIN = 1000,
    SHARE_MIN = 50, /* One in so many of the keys that have a deadline. */
    /* A jitter of 10% spreads keys over 13 spans or more, so that a flank is always as full as the peak. */
    PEAK_SPANS = 3,
    FLANK_SPANS = 6,
    STEEPNESS = 5,
    NEAREST_SPAN = 3, /* Before this it is over by the time anyone reads of it. */
};

static uint64_t sum(const uint64_t *deadlines, size_t first, size_t end) {
    uint64_t keys = 0;
    for (size_t span = first; span < MIN(end, SPANS - 1); span++) keys += deadlines[span];
    return keys;
}

static bool is_steep(const uint64_t *deadlines, size_t first) {
    size_t end = first + PEAK_SPANS;
    uint64_t flank =
        MAX(sum(deadlines, first - MIN(first, FLANK_SPANS), first), sum(deadlines, end, end + FLANK_SPANS));
    return sum(deadlines, first, end) * FLANK_SPANS >= flank * PEAK_SPANS * STEEPNESS;
}

/* Without the spans at its edges that hold little of it. */
static struct stampede narrow(const uint64_t *deadlines, size_t first) {
    size_t last = MIN(first + PEAK_SPANS, SPANS - 1) - 1;
    uint64_t little = sum(deadlines, first, last + 1) / 10;
    while (deadlines[first] < little) first++;
    while (deadlines[last] < little) last--;
    return (struct stampede){first, last, sum(deadlines, first, last + 1)};
}

static bool is_listed(const struct stampede *stampedes, size_t count, size_t first) {
    for (size_t i = 0; i < count; i++)
        if (first <= stampedes[i].last_span && first + PEAK_SPANS > stampedes[i].first_span) return true;
    return false;
}

size_t stampedes_find(const uint64_t *deadlines, struct stampede stampedes[STAMPEDES_MAX]) {
    uint64_t least = MAX(sum(deadlines, 0, SPANS) / SHARE_MIN, KEYS_MIN);
    for (size_t count = 0; count < STAMPEDES_MAX; count++) {
        size_t best = 0;
        uint64_t most = least - 1;
        for (size_t first = NEAREST_SPAN; first < SPANS - 1; first++) {
            uint64_t keys = sum(deadlines, first, first + PEAK_SPANS);
            if (keys <= most || !is_steep(deadlines, first) || is_listed(stampedes, count, first)) continue;
            best = first;
            most = keys;
        }
        if (best == 0) return count;
        stampedes[count] = narrow(deadlines, best);
    }
    return STAMPEDES_MAX;
}
