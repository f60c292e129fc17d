#include "keyspace/eviction.h"

#include "keyspace/expiry.h"

enum {
    KEYS_PER_VICTIM = 256, /* With fewer keys, a batch is smaller. */
    SLACK_DIVISOR = 512,
    DRAW_MAX = 96,
    DRAW_EFFORT_MAX = 600,
    EFFORT_PER_EVICTION = 4,
    FRUITLESS_PER_KEY = 16,
    AGE_BITS = FORECAST_AGES,
};

struct victim {
    uint64_t worth;
    const struct entry *entry;
    uint16_t database;
};

struct search {
    struct keyspace *keyspace;
    enum eviction_policy policy;
    const struct entry *spared;
    size_t effort;
    size_t wanted, count;
    struct victim victims[EVICTION_BATCH_MAX]; /* The least worth first. */
};

static uint64_t rank_then_youth(uint64_t rank, uint64_t age) {
    return rank << AGE_BITS | (((uint64_t)1 << AGE_BITS) - 1 - age);
}

static uint64_t adaptive_worth(struct usage *usage, const struct entry *entry, uint64_t age) {
    struct forecast_cell *cell = forecast_cell(&usage->forecast, usage_class(entry), age);
    cell->sightings++;
    uint32_t bits; /* Positive floats are ordered as their bits are. */
    memcpy(&bits, &cell->promise, sizeof bits);
    return rank_then_youth(bits >> (AGE_BITS - 32), age);
}

static uint64_t worth_of(struct keyspace *keyspace, enum eviction_policy policy, const struct entry *entry) {
    uint64_t age = usage_age(&keyspace->usage, entry);
    switch (policy) {
    case EVICT_ALLKEYS_ADAPTIVE:
    case EVICT_VOLATILE_ADAPTIVE: return adaptive_worth(&keyspace->usage, entry, age);
    case EVICT_ALLKEYS_LRU:
    case EVICT_VOLATILE_LRU: return rank_then_youth(0, age);
    case EVICT_ALLKEYS_LFU:
    case EVICT_VOLATILE_LFU: return rank_then_youth(usage_frequency(keyspace, entry), age);
    case EVICT_VOLATILE_TTL: return (uint64_t)entry_deadline(entry).ms;
    default: return random_next(&keyspace->random);
    }
}

static bool is_evictable(const struct search *search, const struct entry *entry) {
    return entry != search->spared &&
           slot_state_of_key(search->keyspace->slots, entry_key(entry)) == SLOT_OWNED;
}

static void consider(struct search *search, uint16_t database, const struct entry *entry) {
    uint64_t worth = worth_of(search->keyspace, search->policy, entry);
    struct victim *victims = search->victims;
    if (search->count == search->wanted && worth >= victims[search->count - 1].worth) return;
    if (!is_evictable(search, entry)) return;
    for (size_t i = 0; i < search->count; i++)
        if (victims[i].entry == entry) return;
    size_t at = search->count < search->wanted ? search->count++ : search->count - 1;
    for (; at > 0 && victims[at - 1].worth > worth; at--) victims[at] = victims[at - 1];
    victims[at] = (struct victim){worth, entry, database};
}

static size_t candidates_in(const struct database *database, enum eviction_policy policy) {
    return eviction_is_volatile(policy) ? database->deadline_count : database->table.count;
}

static void sample_database(struct search *search, uint16_t database, size_t wanted) {
    struct keyspace *keyspace = search->keyspace;
    struct table *table = &keyspace->databases[database].table;
    size_t effort = 0;
    for (size_t seen = 0; seen < wanted && effort < DRAW_EFFORT_MAX + wanted; effort++) {
        struct entry *entries[DRAW_MAX + BUCKET_SLOTS];
        size_t count = MIN(wanted - seen, DRAW_MAX);
        if (eviction_is_volatile(search->policy)) {
            count = expiry_sample(table, &keyspace->random, entries, count, &effort);
        } else {
            count = table_sample(table, &keyspace->random, entries, count);
            effort += count;
        }
        for (size_t i = 0; i < count; i++) consider(search, database, entries[i]);
        seen += count;
    }
    search->effort += effort;
}

/* Every database has its share of the sample, or one that holds only busy keys would still lose some. */
static void sample(struct search *search, size_t samples, size_t candidates) {
    struct keyspace *keyspace = search->keyspace;
    search->wanted = MIN(candidates / KEYS_PER_VICTIM + 1, EVICTION_BATCH_MAX);
    if (search->policy == EVICT_ALLKEYS_RANDOM || search->policy == EVICT_VOLATILE_RANDOM) samples = 1;
    size_t size = MAX(samples, 1) * (search->wanted + 1) * (eviction_is_adaptive(search->policy) ? 2 : 1);
    for (uint16_t i = 0; i < keyspace->options.database_count; i++) {
        size_t count = candidates_in(&keyspace->databases[i], search->policy);
        if (count > 0)
            sample_database(search, i,
                            (size * count + random_below(&keyspace->random, candidates)) / candidates);
    }
}

/* Returns false if the tree of deadlines is no help, because what comes first in it may not be evicted. */
static bool seek_earliest(struct search *search) {
    struct keyspace *keyspace = search->keyspace;
    uint16_t database = keyspace_earliest_database(keyspace);
    struct table *table = &keyspace->databases[database].table;
    uint64_t bound = (uint64_t)expiry_earliest(table).ms;
    struct entry *entries[BUCKET_SLOTS];
    bool was_exact;
    size_t count = expiry_list_earliest(table, entries, &was_exact, &search->effort);
    search->wanted = 1;
    for (size_t i = 0; i < count; i++)
        if (expiry_clamp(entry_deadline(entries[i])) == bound) consider(search, database, entries[i]);
    return search->count > 0 || !was_exact;
}

static void evict(struct search *search, struct memory_limit limit, size_t candidates) {
    struct keyspace *keyspace = search->keyspace;
    for (const struct victim *victim = search->victims; victim < search->victims + search->count; victim++) {
        struct item item = keyspace_item_of(keyspace, victim->database, victim->entry);
        keyspace_delete(keyspace, &item, CAUSE_EVICTED);
        if (eviction_is_adaptive(limit.policy)) forecast_note_eviction(&keyspace->usage.forecast, candidates);
        search->effort += EFFORT_PER_EVICTION;
        /* A large collection is freed later, and may be room enough. */
        if (keyspace->heap.garbage || keyspace->heap.used <= limit.bytes - limit.bytes / SLACK_DIVISOR) break;
    }
}

static const struct entry *find_spared(const struct keyspace *keyspace, struct memory_limit limit) {
    if (!limit.spared) return NULL;
    const struct entry *entry =
        keyspace_find_stored(keyspace, keyspace_key(keyspace, 0, slice_of(limit.spared)), &(struct item){0});
    return entry && (entry->has_deadline || !eviction_is_volatile(limit.policy)) ? entry : NULL;
}

bool eviction_step(struct keyspace *keyspace, struct memory_limit limit, size_t *effort) {
    if (limit.policy == EVICT_NOTHING) return false;
    struct search search = {keyspace, limit.policy, find_spared(keyspace, limit), .effort = 1};
    size_t candidates = 0, spared = search.spared ? 1 : 0;
    for (size_t i = 0; i < keyspace->options.database_count; i++)
        candidates += candidates_in(&keyspace->databases[i], limit.policy);
    bool may_all_be_hidden = candidates <= spared + (keyspace->slots ? keyspace->slots->hidden_keys : 0);
    if (candidates == spared || (may_all_be_hidden && !eviction_is_volatile(limit.policy))) return false;

    if (limit.policy != EVICT_VOLATILE_TTL || !seek_earliest(&search)) {
        sample(&search, limit.samples, candidates);
        keyspace->fruitless_effort += search.effort;
    }
    evict(&search, limit, candidates);
    *effort += search.effort;
    /* Nothing counts the hidden keys that have deadlines, so only a long search tells that no others do. */
    if (search.count > 0 || !may_all_be_hidden) keyspace->fruitless_effort = 0;
    return keyspace->fruitless_effort <= FRUITLESS_PER_KEY * BUCKET_SLOTS * candidates;
}
