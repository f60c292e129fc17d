#include "deploy/cli/drill/chart.h"

#include "deploy/cli/system.h"

void chart_init(struct chart *chart, struct tally *tally, size_t lane_count) {
    *chart = (struct chart){PTHREAD_MUTEX_INITIALIZER, now(), .lane_count = lane_count,
                            .ticks.memory = &chart->memory, .tally = tally};
}

void chart_destroy(struct chart *chart) {
    buffer_release(&chart->ticks);
}

int64_t chart_elapsed(const struct chart *chart) {
    return mono_since(now(), chart->began_at);
}

const struct tick *chart_ticks(const struct chart *chart, size_t *count) {
    *count = chart->ticks.length / sizeof(struct tick);
    return (const void *)chart->ticks.data;
}

static struct tick *tick_at(const struct chart *chart, struct mono_time time) {
    return (struct tick *)(void *)chart->ticks.data + mono_since(time, chart->began_at) / TICK;
}

/* Takes the lock, and brings the ticks and the outage up to date. */
static struct tick *enter(struct chart *chart) {
    pthread_mutex_lock(&chart->lock);
    struct mono_time time = now();
    while (chart->ticks.length / sizeof(struct tick) <= (size_t)(mono_since(time, chart->began_at) / TICK)) {
        struct tick tick = {0};
        memcpy(tick.postures, chart->postures, sizeof tick.postures);
        buffer_append(&chart->ticks, (struct slice){(const char *)&tick, sizeof tick});
    }
    for (size_t i = 0; i < chart->lane_count; i++)
        if (chart->written_at[i].us)
            chart->tally->outage = MAX(chart->tally->outage, mono_since(time, chart->written_at[i]));
    return tick_at(chart, time);
}

static void leave(struct chart *chart) {
    pthread_mutex_unlock(&chart->lock);
}

void chart_count_into(struct chart *chart, struct tally *tally) {
    enter(chart);
    chart->tally = tally;
    leave(chart);
}

struct tally chart_tally(struct chart *chart) {
    enter(chart);
    struct tally tally = *chart->tally;
    leave(chart);
    return tally;
}

void chart_add_write(struct chart *chart, size_t lane) {
    enter(chart)->writes++;
    chart->tally->writes++;
    chart->written_at[lane] = now();
    leave(chart);
}

bool chart_has_writes_since(struct chart *chart, struct mono_time time) {
    enter(chart);
    bool has_all = true;
    for (size_t i = 0; i < chart->lane_count; i++) has_all &= mono_before(time, chart->written_at[i]);
    leave(chart);
    return has_all;
}

void chart_add_read(struct chart *chart, enum finding finding, bool is_audit) {
    enter(chart)->reads += !is_audit; /* Its burst would dwarf the rest. */
    chart->tally->reads++;
    if (finding != FINDING_NONE) chart->tally->findings[finding]++;
    leave(chart);
}

void chart_add_posture(struct chart *chart, size_t node, enum posture posture, int64_t lag_ms,
                       struct mono_time asked_at) {
    struct tick *tick = enter(chart);
    for (struct tick *past = tick_at(chart, asked_at); posture == POSTURE_SILENT && past < tick; past++)
        past->postures[node] = POSTURE_SILENT;
    tick->postures[node] = chart->postures[node] = (uint8_t)posture;
    tick->lag_ms = MAX(tick->lag_ms, lag_ms);
    chart->tally->peak_lag_ms = MAX(chart->tally->peak_lag_ms, lag_ms);
    leave(chart);
}

enum posture chart_posture(struct chart *chart, size_t node) {
    enum posture posture = enter(chart)->postures[node];
    leave(chart);
    return posture;
}
