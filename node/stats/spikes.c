#include "node/stats/spikes.h"

#include "keyspace/base/macros.h"

void spikes_add(struct spikes *spikes, struct spike spike) {
    spikes->worst = MAX(spikes->worst, spike.milliseconds);
    struct spike *latest = spikes->added > 0 ? &spikes->ring[(spikes->added - 1) % SPIKES_KEPT] : NULL;
    if (latest && latest->unix_time == spike.unix_time) {
        latest->milliseconds = MAX(latest->milliseconds, spike.milliseconds);
    } else {
        spikes->ring[spikes->added++ % SPIKES_KEPT] = spike;
    }
}

size_t spikes_count(const struct spikes *spikes) {
    return MIN(spikes->added, SPIKES_KEPT);
}

struct spike spikes_at(const struct spikes *spikes, size_t index) {
    return spikes->ring[(spikes->added - spikes_count(spikes) + index) % SPIKES_KEPT];
}
