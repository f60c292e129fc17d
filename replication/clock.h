/* replication/clock.h: the shard clock, by which every deadline is judged.
 *
 * On a primary it runs with the steady clock, so a step of the wall clock moves no deadline. A replica keeps
 * an upper bound on the primary's, so it may hide a key a round trip early but never late. Promoted, it
 * carries on from that bound, so a key that has died stays dead. */
#pragma once

#include "keyspace/base/time.h"

#define SHARD_US_MAX ((int64_t)1 << 57) /* Far beyond any true time, and far from overflowing. */

enum {
    SHARD_CLOCK_DRIFT_DIVISOR = 1000 /* NTP slews each of two clocks by at most 500 parts in a million. */
};

struct shard_clock {
    int64_t base_us; /* The reading at `base_at`. */
    struct mono_time base_at;
    bool is_bound;
    struct shard_time latest;
    int64_t wall_offset_ms; /* Add it to a shard time to get Unix time. Zero while clocks are sane. */
};

void shard_clock_start(struct shard_clock *clock, struct mono_time now, int64_t wall_ms);

int64_t shard_clock_microseconds(const struct shard_clock *clock, struct mono_time now);
/* The same, but never before a time that it has read. For whoever carries the clock on. */
int64_t shard_clock_to_pass_on(const struct shard_clock *clock, struct mono_time now);
/* Never runs backward. It also keeps `wall_offset_ms` current. */
struct shard_time shard_clock_read(struct shard_clock *clock, struct mono_time now, int64_t wall_ms);
/* When a primary's clock will first read later than `time`. */
struct mono_time shard_clock_passes(const struct shard_clock *clock, struct shard_time time);

/* The primary's clock read `shard_us` at some moment after `asked_at`. The first call gives up our own
 * clock for a new primary's; the second keeps the tighter of two bounds on the same primary's. */
void shard_clock_follow(struct shard_clock *clock, struct mono_time asked_at, int64_t shard_us);
void shard_clock_tighten(struct shard_clock *clock, struct mono_time asked_at, int64_t shard_us);

void shard_clock_take_over(struct shard_clock *clock, struct mono_time now);
