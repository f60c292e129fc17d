/* node/stats/spikes.h: the latest stalls of one kind, for LATENCY. It starts zeroed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    SPIKES_KEPT = 160
};

struct spike {
    int64_t unix_time, milliseconds;
};

struct spikes {
    size_t added;
    int64_t worst; /* In milliseconds, and among those that are no longer kept too. */
    struct spike ring[SPIKES_KEPT];
};

void spikes_add(struct spikes *spikes, struct spike spike); /* Of those in one second, the worst is kept. */
size_t spikes_count(const struct spikes *spikes);
struct spike spikes_at(const struct spikes *spikes, size_t index); /* Oldest first. */
