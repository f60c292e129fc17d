/* deploy/cli/trends.h: what `mayfly status --watch` remembers between surveys. It starts zeroed. */
#pragma once

#include "deploy/cli/survey.h"

enum {
    TRENDS_SAMPLES = 50,
    TRENDS_FAILOVERS = 5,
};

enum trend {
    TREND_LAG,
    TREND_COMMANDS,
    TREND_MEMORY,
    TREND_EXPIRIES,
    TREND_EVICTIONS,
    TREND_COUNT,
};

struct trends {
    struct mono_time noted_at;
    size_t node_count;
    struct last_seen {
        uint64_t node;
        struct activity activity;
    } nodes[MEMBERS_MAX];
    int64_t epochs[SHARDS_MAX];

    size_t sample_count, failover_count; /* Both arrays are rings. */
    double samples[TRENDS_SAMPLES][TREND_COUNT];
    struct line failovers[TRENDS_FAILOVERS];
    uint64_t maxmemory; /* Of all the primaries. */
};

void trends_note(struct trends *trends, struct survey *survey);
void trends_print(const struct trends *trends);
