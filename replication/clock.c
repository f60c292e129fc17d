#include "replication/clock.h"

#include "keyspace/base/macros.h"

#include <stdlib.h>

enum {
    WALL_TOLERANCE_MS = 250, /* Hosts that agree this well convert no times, so EXPIRETIME is exact. */
};

void shard_clock_start(struct shard_clock *clock, struct mono_time now, int64_t wall_ms) {
    *clock = (struct shard_clock){.base_us = wall_ms * MILLISECOND, .base_at = now};
}

int64_t shard_clock_microseconds(const struct shard_clock *clock, struct mono_time now) {
    int64_t elapsed = mono_since(now, clock->base_at);
    return clock->base_us + elapsed + (clock->is_bound ? elapsed / SHARD_CLOCK_DRIFT_DIVISOR + 1 : 0);
}

int64_t shard_clock_to_pass_on(const struct shard_clock *clock, struct mono_time now) {
    return MAX(shard_clock_microseconds(clock, now), clock->latest.ms * MILLISECOND);
}

struct shard_time shard_clock_read(struct shard_clock *clock, struct mono_time now, int64_t wall_ms) {
    clock->latest.ms = MAX(clock->latest.ms, shard_clock_microseconds(clock, now) / MILLISECOND);
    int64_t offset = wall_ms - clock->latest.ms;
    if (llabs(offset) <= WALL_TOLERANCE_MS / 2) {
        clock->wall_offset_ms = 0;
    } else if (llabs(offset - clock->wall_offset_ms) > WALL_TOLERANCE_MS) {
        clock->wall_offset_ms = offset;
    }
    return clock->latest;
}

struct mono_time shard_clock_passes(const struct shard_clock *clock, struct shard_time time) {
    return mono_add(clock->base_at, (time.ms + 1) * MILLISECOND - clock->base_us);
}

void shard_clock_follow(struct shard_clock *clock, struct mono_time asked_at, int64_t shard_us) {
    *clock = (struct shard_clock){.base_us = shard_us, .base_at = asked_at, .is_bound = true};
}

void shard_clock_tighten(struct shard_clock *clock, struct mono_time asked_at, int64_t shard_us) {
    if (shard_us >= shard_clock_microseconds(clock, asked_at)) return;
    clock->base_us = shard_us;
    clock->base_at = asked_at;
}

void shard_clock_take_over(struct shard_clock *clock, struct mono_time now) {
    clock->base_us = shard_clock_to_pass_on(clock, now);
    clock->base_at = now;
    clock->is_bound = false;
}
