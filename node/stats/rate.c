#include "node/stats/rate.h"

#include "keyspace/base/macros.h"

#define SLOT_DURATION (100 * MILLISECOND)

/* Counted so that the window's oldest slot is never negative. */
static int64_t slot_at(struct mono_time time) {
    return time.us / SLOT_DURATION + RATE_SLOTS;
}

void rate_note(struct rate *rate, struct mono_time now, uint64_t total) {
    int64_t newest = slot_at(now);
    for (int64_t slot = MAX(rate->slot, newest - RATE_SLOTS) + 1; slot <= newest; slot++)
        rate->total_at_start[slot % RATE_SLOTS] = rate->total;
    rate->slot = newest;
    rate->total = total;
}

double rate_per_second(const struct rate *rate, struct mono_time now) {
    int64_t oldest = slot_at(now) - (RATE_SLOTS - 1);
    if (oldest > rate->slot) return 0;
    int64_t window = (RATE_SLOTS - 1) * SLOT_DURATION + now.us % SLOT_DURATION;
    return (double)(rate->total - rate->total_at_start[oldest % RATE_SLOTS]) * SECOND / (double)window;
}
