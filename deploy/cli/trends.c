#include "deploy/cli/trends.h"

#include "deploy/cli/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static const struct activity *last_activity(const struct trends *trends, uint64_t node) {
    for (size_t i = 0; i < trends->node_count; i++)
        if (trends->nodes[i].node == node) return &trends->nodes[i].activity;
    return NULL;
}

/* A count that has fallen was reset, or its node restarted. */
static double rate(uint64_t count, uint64_t last, double seconds) {
    return count > last ? (double)(count - last) / seconds : 0;
}

static void add_member(struct trends *trends, const struct standing *member, double seconds, double *sample) {
    const struct activity *current = &member->probe->answer.activity,
                          *last = last_activity(trends, member->listing.node);
    if (last) sample[TREND_COMMANDS] += rate(current->commands, last->commands, seconds);
    if (member->listing.duty != DUTY_PRIMARY) return;
    sample[TREND_MEMORY] += (double)current->memory / MIB;
    trends->maxmemory += current->maxmemory;
    if (!last) return;
    sample[TREND_EXPIRIES] += rate(current->expired, last->expired, seconds);
    sample[TREND_EVICTIONS] += rate(current->evicted, last->evicted, seconds);
}

static void note_failovers(struct trends *trends, struct survey *survey) {
    char clock[sizeof "00:00:00"];
    strftime(clock, sizeof clock, "%T", localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    for (int shard = -1; survey_focus_next(survey, &shard);) {
        if (!survey->primary) continue;
        if (trends->epochs[shard] && trends->epochs[shard] != survey->view.epoch)
            trends->failovers[trends->failover_count++ % TRENDS_FAILOVERS] =
                line_of("%s  %s took over shard %d, in epoch %" PRId64, clock, name_of(survey->primary).text,
                        shard, survey->view.epoch);
        trends->epochs[shard] = survey->view.epoch;
    }
}

void trends_note(struct trends *trends, struct survey *survey) {
    double *sample =
        memset(trends->samples[trends->sample_count++ % TRENDS_SAMPLES], 0, sizeof trends->samples[0]);
    double seconds = (double)mono_since(now(), trends->noted_at) / SECOND;
    const struct standing *end = survey->members + survey->member_count;
    trends->noted_at = now();
    trends->maxmemory = 0;
    for (const struct standing *member = survey->members; member < end; member++) {
        if (member->listing.has_lag)
            sample[TREND_LAG] = MAX(sample[TREND_LAG], (double)member->listing.lag_ms);
        if (member->probe) add_member(trends, member, seconds, sample);
    }
    trends->node_count = 0;
    for (const struct standing *member = survey->members; member < end; member++)
        if (member->probe)
            trends->nodes[trends->node_count++] =
                (struct last_seen){member->listing.node, member->probe->answer.activity};
    note_failovers(trends, survey);
}

static void print_chart(const struct trends *trends, enum trend trend) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t tallest = COUNT_OF(bars) - 1;
    size_t first = trends->sample_count - MIN(trends->sample_count, (size_t)TRENDS_SAMPLES);
    double top = MAX(trend == TREND_MEMORY ? (double)trends->maxmemory / MIB : 0, 1);
    for (size_t i = first; i < trends->sample_count; i++)
        top = MAX(top, trends->samples[i % TRENDS_SAMPLES][trend]);
    for (size_t i = first; i < trends->sample_count; i++) {
        double height = MAX(trends->samples[i % TRENDS_SAMPLES][trend], 0) / top;
        fputs(bars[(size_t)(height * (double)tallest)], stdout);
    }
}

void trends_print(const struct trends *trends) {
    static const char *const titles[TREND_COUNT] = {"Worst lag, ms", "Commands/s", "Memory, MB", "Expiries/s",
                                                    "Evictions/s"};
    putchar('\n');
    for (enum trend trend = 0; trend < TREND_COUNT; trend++) {
        printf("%-13s %10.0f  ", titles[trend],
               trends->samples[(trends->sample_count - 1) % TRENDS_SAMPLES][trend]);
        print_chart(trends, trend);
        if (trend == TREND_MEMORY && trends->maxmemory > 0)
            printf(" of %.0f", (double)trends->maxmemory / MIB);
        putchar('\n');
    }
    if (trends->failover_count > 0) puts("\nFailovers since this began:");
    for (size_t i = 0; i < MIN(trends->failover_count, (size_t)TRENDS_FAILOVERS); i++)
        puts(trends->failovers[(trends->failover_count - 1 - i) % TRENDS_FAILOVERS].text);
}
