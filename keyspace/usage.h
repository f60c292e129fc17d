/* keyspace/usage.h: when and how often each entry was used.
 *
 *   | scale: 2 | stamp: 17 | count: 8 |
 *
 * Every policy reads the same bits, so a switch loses nothing. The count is Redis's logarithmic LFU counter.
 *
 * The stamp is a tick. A tick ends with the second, or sooner once there was a use for every 32 keys, so it
 * tells keys apart at ten requests a second and at millions. Each tick visits a sliver of the table and moves
 * old stamps to a scale 256 times coarser, before they can wrap. */
#pragma once

#include "keyspace/forecast.h"
#include "keyspace/ghosts.h"

enum {
    USAGE_COUNT_BITS = 8,
    USAGE_STAMP_BITS = 17,
    USAGE_SCALE_STEP = 8,
    USAGE_STAMP_MASK = (1 << USAGE_STAMP_BITS) - 1,
    USAGE_COUNT_MAX = (1 << USAGE_COUNT_BITS) - 1,
    USAGE_COUNT_NEW = 5,
    /* Under an adaptive policy the count rises to here by one for each tick with a use, and never decays
     * below. So a burst of uses counts once, and a slow day erases nothing. */
    USAGE_COUNT_PROVEN = USAGE_COUNT_NEW + FORECAST_CLASSES - 1,
    USAGE_MARKS_MAX = 1024,
};
static_assert(2 + USAGE_STAMP_BITS + USAGE_COUNT_BITS == ENTRY_USAGE_BITS, "as drawn above");

struct keyspace;

struct usage_settings {
    uint32_t log_factor;
    uint32_t decay_minutes; /* 0: never. */
    bool is_adaptive;
    bool is_volatile; /* Only keys with a deadline teach the forecast. */
};

struct usage {
    struct usage_settings settings;
    uint64_t tick;
    int64_t second_began_ms;
    uint64_t uses, uses_per_tick;
    uint64_t unlearned_uses; /* A mask: the forecast does not hear of a use whose number has such a bit. */
    uint64_t minute_tick;    /* The first of this minute. */
    uint64_t walked_tick;
    uint64_t dice;
    uint64_t chances[USAGE_COUNT_MAX + 1]; /* In 2^64, that a use raises each count. */
    struct ghosts ghosts;
    struct forecast forecast;
    /* The first tick of past seconds, oldest first, thinned out with age. */
    size_t mark_count;
    struct usage_mark {
        uint64_t tick;
        int64_t second;
    } marks[USAGE_MARKS_MAX];
};

void usage_init(struct usage *usage, struct heap *heap, uint64_t seed);
void usage_configure(struct usage *usage, struct usage_settings settings);

/* From 0 to USAGE_COUNT_MAX, under any policy. It grows with the logarithm of the uses, from USAGE_COUNT_NEW,
 * and falls by one for each `decay_minutes` that pass. */
unsigned usage_frequency(const struct keyspace *keyspace, const struct entry *entry);
/* Exact for half a minute, and then too high by a few percent. */
int64_t usage_idle_seconds(const struct keyspace *keyspace, const struct entry *entry);

/* For the keyspace. Every table must be whole. */
COLD void usage_advance(struct keyspace *keyspace);
NEVER_INLINE unsigned usage_decayed_count(const struct keyspace *keyspace, const struct entry *entry);

static inline unsigned usage_count(const struct entry *entry) {
    return entry->usage & USAGE_COUNT_MAX;
}

static inline unsigned usage_scale(const struct entry *entry) {
    return entry->usage >> (USAGE_STAMP_BITS + USAGE_COUNT_BITS);
}

/* In ticks. */
static inline uint64_t usage_age(const struct usage *usage, const struct entry *entry) {
    uint64_t stamp = entry->usage >> USAGE_COUNT_BITS;
    if (LIKELY(stamp <= USAGE_STAMP_MASK)) return (usage->tick - stamp) & USAGE_STAMP_MASK;
    unsigned shift = usage_scale(entry) * USAGE_SCALE_STEP;
    uint64_t now = usage->tick >> shift;
    return usage->tick - ((now - ((now - stamp) & USAGE_STAMP_MASK)) << shift);
}

/* How far a count has risen above a new key's. */
static inline unsigned usage_steps(unsigned count) {
    return (count - USAGE_COUNT_NEW) * (count > USAGE_COUNT_NEW);
}

static inline unsigned usage_class(const struct entry *entry) {
    unsigned steps = usage_steps(usage_count(entry));
    return MIN(steps, FORECAST_CLASSES - 1U);
}

static inline void usage_write(struct entry *entry, unsigned scale, uint64_t tick, unsigned count) {
    uint32_t stamp = scale << USAGE_STAMP_BITS | (tick >> scale * USAGE_SCALE_STEP & USAGE_STAMP_MASK);
    entry->usage = (stamp << USAGE_COUNT_BITS | count) & ((1U << ENTRY_USAGE_BITS) - 1);
}

/* Counts a use towards the tick, and returns whether usage_advance is due. */
static inline bool usage_ends_tick(struct usage *usage, struct shard_time now) {
    return ++usage->uses > usage->uses_per_tick || (uint64_t)(now.ms - usage->second_began_ms) >= 1000;
}

/* A key that returns soon after its eviction carries on where it was. */
static inline void usage_begin(struct usage *usage, struct entry *entry, uint64_t hash) {
    unsigned class = 0;
    if (usage->ghosts.page_count > 0 && ghosts_take(&usage->ghosts, hash, &class)) class += 1;
    usage_write(entry, 0, usage->tick, MIN(USAGE_COUNT_NEW + class, USAGE_COUNT_PROVEN));
}

/* Whether one more use raises this count. */
static ALWAYS_INLINE bool usage_rolls_higher(struct usage *usage, unsigned count) {
    /* A plain congruential step: only the top bits matter, and random_next would cost a GET more. */
    usage->dice = usage->dice * 6364136223846793005 + 1;
    return usage->dice < usage->chances[count];
}
