/* keyspace/base/time.h: the two kinds of time, as types that cannot be mixed up. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A reading of the shard clock (replication/clock.h), by which deadlines are judged. While clocks are
 * sane it is Unix time. */
struct shard_time {
    int64_t ms;
};

enum {
    MS_PER_SECOND = 1000
};

/* A reading of one node's own steady clock, for timeouts and leases. Zero is long ago. */
struct mono_time {
    int64_t us;
};

/* Durations are plain microseconds. */
#define MILLISECOND ((int64_t)1000)
#define SECOND (1000 * MILLISECOND)
#define MONO_NEVER ((struct mono_time){INT64_MAX})

static inline struct mono_time mono_add(struct mono_time time, int64_t duration) {
    return (struct mono_time){time.us + duration};
}

static inline int64_t mono_since(struct mono_time now, struct mono_time then) {
    return now.us - then.us;
}

static inline bool mono_before(struct mono_time a, struct mono_time b) {
    return a.us < b.us;
}

static inline struct mono_time mono_earlier(struct mono_time a, struct mono_time b) {
    return mono_before(a, b) ? a : b;
}

static inline struct mono_time mono_later(struct mono_time a, struct mono_time b) {
    return mono_before(a, b) ? b : a;
}
