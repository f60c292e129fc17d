/* node/stats/rate.h: how fast a total has grown in the last second and a half. A rate starts zeroed.
 *
 * It needs no timer: a node that is not awake adds nothing to the total. */
#pragma once

#include "keyspace/base/time.h"

enum {
    RATE_SLOTS = 16
};

struct rate {
    int64_t slot; /* Time is cut into slots. These two are as of the last rate_note. */
    uint64_t total;
    uint64_t total_at_start[RATE_SLOTS];
};

/* Call it soon after the total has grown. */
void rate_note(struct rate *rate, struct mono_time now, uint64_t total);
double rate_per_second(const struct rate *rate, struct mono_time now);
