#include "keyspace/keyspace.h"

enum {
    TICKS_PER_ROUND = 32, /* A round is as many uses as there are keys. */
    USES_PER_TICK_MIN = 64,
    WALK_BITS = USAGE_STAMP_BITS - 1, /* The walk passes each key once in so many bits' worth of ticks. */
    COARSEN_AT = 1 << (USAGE_STAMP_BITS - 2),
    SMALL_TABLE_STRIDE = 16,
    /* A large cache learns enough from a sixteenth of its hits. Runs of them keep the branch predictable. */
    UNLEARNED_USES = 0xf00,
    SCALE_MAX = 3,
    MARK_PRECISION = 32,
};

static void set_chances(struct usage *usage) {
    for (unsigned count = 0; count < USAGE_COUNT_MAX; count++)
        usage->chances[count] = UINT64_MAX / ((uint64_t)usage_steps(count) * usage->settings.log_factor + 1);
}

void usage_init(struct usage *usage, struct heap *heap, uint64_t seed) {
    *usage = (struct usage){.settings = {.log_factor = 10, .decay_minutes = 1},
                            .uses_per_tick = USES_PER_TICK_MIN,
                            .dice = seed,
                            .ghosts.heap = heap,
                            .mark_count = 1};
    set_chances(usage);
    forecast_init(&usage->forecast);
}

void usage_configure(struct usage *usage, struct usage_settings settings) {
    if (settings.is_adaptive != usage->settings.is_adaptive ||
        settings.is_volatile != usage->settings.is_volatile) {
        ghosts_release(&usage->ghosts);
        forecast_init(&usage->forecast);
    }
    usage->settings = settings;
    set_chances(usage);
}

static int64_t second_of_tick(const struct usage *usage, uint64_t tick) {
    const struct usage_mark *mark = usage->marks;
    for (size_t count = usage->mark_count; count > 1; count -= count / 2)
        mark += mark[count / 2].tick <= tick ? count / 2 : 0;
    return mark->second;
}

int64_t usage_idle_seconds(const struct keyspace *keyspace, const struct entry *entry) {
    const struct usage *usage = &keyspace->usage;
    int64_t used_at = second_of_tick(usage, usage->tick - usage_age(usage, entry));
    return MAX(keyspace->now.ms / 1000 - used_at, 0);
}

unsigned usage_frequency(const struct keyspace *keyspace, const struct entry *entry) {
    const struct usage *usage = &keyspace->usage;
    int64_t count = usage_count(entry);
    if (usage->settings.decay_minutes == 0) return (unsigned)count;
    uint64_t tick = usage->tick - usage_age(usage, entry);
    int64_t used_at =
        tick >= usage->minute_tick ? usage->second_began_ms / 1000 : second_of_tick(usage, tick);
    int64_t minutes = keyspace->now.ms / 60000 - used_at / 60;
    return (unsigned)(minutes > 0 ? count - MIN(count, minutes / usage->settings.decay_minutes) : count);
}

unsigned usage_decayed_count(const struct keyspace *keyspace, const struct entry *entry) {
    unsigned least = keyspace->usage.settings.is_adaptive ? USAGE_COUNT_PROVEN : 0;
    if (usage_count(entry) <= least) return usage_count(entry);
    unsigned count = usage_frequency(keyspace, entry);
    return MAX(count, least);
}

/* Drops each mark whose neighbours lie close together for their age. That leaves some fifty for
 * each factor of e in age, so the precision gives way only after years. */
static void thin_marks(struct usage *usage, int64_t now) {
    struct usage_mark *marks = usage->marks;
    for (int64_t precision = MARK_PRECISION; usage->mark_count == USAGE_MARKS_MAX; precision /= 2) {
        size_t kept = 1;
        for (size_t i = 1; i < usage->mark_count; i++)
            if (i + 1 == usage->mark_count ||
                (marks[i + 1].second - marks[kept - 1].second) * precision > now - marks[i + 1].second)
                marks[kept++] = marks[i];
        usage->mark_count = kept;
    }
}

static void begin_second(struct usage *usage, int64_t second) {
    if (second / 60 != usage->second_began_ms / 60000) usage->minute_tick = usage->tick;
    usage->second_began_ms = second * 1000;
    struct usage_mark mark = {usage->tick, second};
    /* A replica's clock steps back when it learns the primary's. */
    while (usage->mark_count > 0 && usage->marks[usage->mark_count - 1].second >= second)
        mark.tick = usage->marks[--usage->mark_count].tick;
    thin_marks(usage, second);
    usage->marks[usage->mark_count++] = mark;
}

static void coarsen_if_old(void *context, struct entry *entry) {
    const struct usage *usage = context;
    unsigned scale = usage_scale(entry);
    uint64_t age = usage_age(usage, entry);
    if (scale < SCALE_MAX && age >> scale * USAGE_SCALE_STEP >= COARSEN_AT)
        usage_write(entry, scale + 1, usage->tick - age, usage_count(entry));
}

/* A tick stands for a range of hashes, so a table may be swapped or resized at any time. */
static void walk(struct keyspace *keyspace) {
    struct usage *usage = &keyspace->usage;
    uint64_t first = usage->walked_tick << (64 - WALK_BITS);
    uint64_t span = (usage->tick - usage->walked_tick) << (64 - WALK_BITS);
    for (size_t i = 0; i < keyspace->options.database_count; i++) {
        const struct table *table = &keyspace->databases[i].table;
        for (uint64_t cursor = first; table->count > 0 && cursor - first < span;)
            cursor = table_scan(table, cursor, 1, coarsen_if_old, usage);
    }
    usage->walked_tick = usage->tick;
}

static size_t count_deadlines(const struct keyspace *keyspace) {
    size_t count = 0;
    for (size_t i = 0; i < keyspace->options.database_count; i++)
        count += keyspace->databases[i].deadline_count;
    return count;
}

void usage_advance(struct keyspace *keyspace) {
    struct usage *usage = &keyspace->usage;
    usage->tick++;
    int64_t second = keyspace->now.ms / 1000;
    if (second * 1000 != usage->second_began_ms) begin_second(usage, second);
    if (usage->uses_per_tick > USES_PER_TICK_MIN || usage->tick % SMALL_TABLE_STRIDE == 0) {
        size_t keys = keyspace_count(keyspace);
        usage->uses_per_tick = MAX(keys / TICKS_PER_ROUND, USES_PER_TICK_MIN);
        usage->unlearned_uses = usage->uses_per_tick > UNLEARNED_USES ? UNLEARNED_USES : 0;
        ghosts_fit(&usage->ghosts, usage->settings.is_volatile ? count_deadlines(keyspace) : keys);
        walk(keyspace);
    }
    usage->uses = 0;
}
