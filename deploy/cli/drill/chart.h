/* deploy/cli/drill/chart.h: what the drill measures, over time and for each fault. Any thread may call it. */
#pragma once

#include "deploy/cli/drill/lanes.h"
#include "keyspace/base/buffer.h"

#include <pthread.h>

#define TICK (50 * MILLISECOND)

/* A node's own account of itself. */
enum posture {
    POSTURE_SILENT,
    POSTURE_PRIMARY,
    POSTURE_REPLICA,
    POSTURE_WAITING, /* In sync, but without a lease. */
    POSTURE_OUT_OF_SYNC,
    POSTURE_VOTE_ONLY,
};

struct tick {
    int64_t writes, reads, lag_ms;
    uint8_t postures[MEMBERS_MAX];
};

struct tally {
    int64_t outage; /* The longest time for which some lane had no write acknowledged. */
    int64_t peak_lag_ms, writes, reads;
    int64_t findings[FINDING_NONE];
};

struct chart {
    pthread_mutex_t lock;
    struct mono_time began_at, written_at[LANES_MAX];
    size_t lane_count;
    struct memory memory;
    struct buffer ticks;
    struct tally *tally;
    uint8_t postures[MEMBERS_MAX]; /* The latest. */
};

/* Everything is counted into `tally`, until another replaces it. Read one only when the threads have ended,
 * or through `chart_tally`. */
void chart_init(struct chart *chart, struct tally *tally, size_t lane_count);
void chart_destroy(struct chart *chart);
void chart_count_into(struct chart *chart, struct tally *tally);
struct tally chart_tally(struct chart *chart); /* With the outage so far, if one is going on. */
int64_t chart_elapsed(const struct chart *chart);

void chart_add_write(struct chart *chart, size_t lane);
bool chart_has_writes_since(struct chart *chart, struct mono_time time); /* In every lane. */
void chart_add_read(struct chart *chart, enum finding finding, bool is_audit);
/* Silence is known only after a timeout, so it is dated back to `asked_at`. */
void chart_add_posture(struct chart *chart, size_t node, enum posture posture, int64_t lag_ms,
                       struct mono_time asked_at);
enum posture chart_posture(struct chart *chart, size_t node);

/* For when the threads have ended. */
const struct tick *chart_ticks(const struct chart *chart, size_t *count);
