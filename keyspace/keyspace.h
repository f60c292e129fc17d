/* keyspace/keyspace.h: the one door to a node's data.
 *
 * Look-ups never show a dead key. Every mutation is reported to the observer as a change record, so no
 * caller can forget to replicate one. */
#pragma once

#include "keyspace/clones.h"
#include "keyspace/slot.h"
#include "keyspace/types/dictionary.h"
#include "keyspace/usage.h"

enum {
    KEYSPACE_DATABASES_MAX = 1024,
    KEYSPACE_PREFETCH_MAX = 128, /* Fetching more keys would only push the first out of the cache again. */
};

struct database {
    struct table table;
    size_t deadline_count;
    __int128 deadline_sum; /* For the average TTL. */
};

/* Called after each mutation. It may read the keyspace, but not change it. */
typedef void change_observer(void *context, const struct change *change);

struct keyspace_options {
    const struct heap_source *source;
    uint16_t database_count;
    struct siphash_key secret;
    uint64_t seed;
    change_observer *observe;
    void *observer;
    bool has_slots; /* They divide database 0. */
};

struct keyspace {
    struct shard_time now; /* The owner sets this, once for each command. */
    bool may_delete;       /* True on a primary. Otherwise dead keys are hidden, and kept. */
    bool is_unobtrusive;   /* While set, a look-up does not count as a use. */
    struct buffer *served; /* If set, some of the keys that are read are noted here, as CHANGE_TOUCH. */
    void (*observe_miss)(void *observer, struct key key); /* If set, it hears of each miss that is counted. */
    struct keyspace_counters {
        uint64_t hits, misses, expired, expired_fields, evicted;
    } counters;

    struct keyspace_options options;
    struct database *databases;
    struct slot_map *slots; /* NULL without `has_slots`. */
    struct random random;
    size_t fruitless_effort; /* Eviction's, since it last found a key. */
    struct clones clones;
    struct heap heap;
    struct usage usage;
};

/* The result of a look-up, through which that key may be changed. After a change to another key, or a look-up
 * that finds one dead, the entry may still be read, but a change needs keyspace_refresh first. */
struct item {
    struct key key;
    struct entry *entry; /* NULL if there is no such key. */
    struct place place;
};

enum access {
    ACCESS_READ,  /* Counts as a hit or a miss, and as a use. */
    ACCESS_PEEK,  /* Counts as a hit or a miss only: TTL, EXISTS, TYPE. */
    ACCESS_WRITE, /* Counts as a use only. */
};

void keyspace_init(struct keyspace *keyspace, const struct keyspace_options *options);
void keyspace_destroy(struct keyspace *keyspace);

static inline struct key keyspace_key(const struct keyspace *keyspace, uint16_t database, struct slice name) {
    return (struct key){name, siphash(keyspace->options.secret, name), database};
}

/* A key that is about to be looked up. */
struct wanted_key {
    uint16_t database;
    uint64_t hash;
};

/* Brings a batch of keys into the cache, so that their misses overlap. */
void keyspace_prefetch(const struct keyspace *keyspace, const struct wanted_key *keys, size_t count);

/* Mutations. Each keeps `item` current. No slice may point into an entry. None counts as a use: the look-up
 * did. */
void keyspace_set(struct keyspace *keyspace, struct item *item, struct slice value,
                  struct shard_time deadline, enum change_cause cause);
void keyspace_splice(struct keyspace *keyspace, struct item *item, size_t offset, struct slice bytes,
                     enum change_cause cause);
/* Edits a collection, which is created if the key is missing, and deleted if no element is left. The key must
 * not be of another type. `edit.key` is ignored. */
struct tally keyspace_edit(struct keyspace *keyspace, struct item *item, struct change edit);
/* These three need the key to exist. */
void keyspace_set_deadline(struct keyspace *keyspace, struct item *item, struct shard_time deadline,
                           enum change_cause cause);
void keyspace_delete(struct keyspace *keyspace, struct item *item, enum change_cause cause);
void keyspace_rename(struct keyspace *keyspace, struct item *item, struct key target);
/* For a collection. The first does one slice of the work, and returns true when none is left.
 * The second does the rest, and gives the value, without its deadline, to a target that must be missing. */
bool keyspace_prepare_copy(struct keyspace *keyspace, const struct item *source);
void keyspace_copy(struct keyspace *keyspace, const struct item *source, struct item *target);
/* The keys go at once; their memory follows in slices, through heap_collect. */
void keyspace_flush(struct keyspace *keyspace, uint16_t database);
void keyspace_flush_all(struct keyspace *keyspace, enum change_cause cause);
void keyspace_swap(struct keyspace *keyspace, uint16_t database, uint16_t other);

/* Where a CHANGE_RENAME puts its key. */
static inline struct key keyspace_rename_target(const struct keyspace *keyspace,
                                                const struct change *rename) {
    return keyspace_key(keyspace, (uint16_t)rename->number, rename->value);
}

/* Passes on a record that changes no data. */
void keyspace_announce(struct keyspace *keyspace, const struct change *change);

/* One small step of table_scan, over the living keys of the slots that are owned. */
uint64_t keyspace_scan(const struct keyspace *keyspace, uint16_t database, uint64_t cursor, size_t buckets,
                       table_visitor *visit, void *context);
/* NULL if there is no living key, or so few among the dead that a bounded search found none. */
const struct entry *keyspace_random(struct keyspace *keyspace, uint16_t database);

/* Names the key that belongs to no slot, or with an empty name none. */
void keyspace_set_local_key(struct keyspace *keyspace, struct slice name);

size_t keyspace_count(const struct keyspace *keyspace); /* Stored keys, dead ones included. */

/* As DBSIZE has it: without the keys that are moving in or out. */
size_t keyspace_count_shown(const struct keyspace *keyspace, uint16_t database);

/* For the rest of this library, which must see dead keys too. */
struct item keyspace_item_of(const struct keyspace *keyspace, uint16_t database, const struct entry *entry);
void keyspace_expire(struct keyspace *keyspace, struct item *item);   /* The key is dead. */
uint16_t keyspace_earliest_database(const struct keyspace *keyspace); /* By expiry_earliest. */
/* These take no item, so that a look-up may keep its own in registers. */
NEVER_INLINE void keyspace_expire_key(struct keyspace *keyspace, struct key key);
NEVER_INLINE void keyspace_note_served(struct keyspace *keyspace, struct key key);

static ALWAYS_INLINE struct entry *keyspace_find_stored(const struct keyspace *keyspace, struct key key,
                                                        struct item *item) {
    item->key = key;
    return item->entry =
               table_find(&keyspace->databases[key.database].table, key.name, key.hash, &item->place);
}

static inline void keyspace_refresh(const struct keyspace *keyspace, struct item *item) {
    keyspace_find_stored(keyspace, item->key, item);
}

/* A hash is dead once all its fields are. */
static inline bool keyspace_is_dead(const struct keyspace *keyspace, const struct entry *entry) {
    return entry_is_dead(entry, keyspace->now) ||
           (UNLIKELY(entry->has_field_deadlines) && dictionary_is_all_dead(entry, keyspace->now));
}

/* Counts one use of a stored entry. Returns whether it is the first in this tick. */
static ALWAYS_INLINE bool keyspace_use(struct keyspace *keyspace, struct entry *entry) {
    struct usage *usage = &keyspace->usage;
    if (UNLIKELY(usage_ends_tick(usage, keyspace->now))) usage_advance(keyspace);
    uint64_t age = usage_age(usage, entry);
    unsigned count = usage_count(entry);
    if (UNLIKELY(usage->tick - age < usage->minute_tick)) count = usage_decayed_count(keyspace, entry);
    bool rises = usage_rolls_higher(usage, count);
    if (usage->settings.is_adaptive) {
        if (!(usage->uses & usage->unlearned_uses))
            forecast_cell(&usage->forecast, usage_class(entry), age)->hits +=
                entry->has_deadline | !usage->settings.is_volatile;
        bool is_proven = count >= USAGE_COUNT_PROVEN; /* No branch, since none could be predicted. */
        rises = (is_proven & rises) | (!is_proven & (age > 0));
    }
    usage_write(entry, 0, usage->tick, count + rises);
    return age > 0;
}

/* The look-up for everyone else. Fills `item`, and returns its entry. A dead key counts as absent, and a
 * primary deletes it. */
static ALWAYS_INLINE const struct entry *keyspace_find(struct keyspace *keyspace, struct key key,
                                                       enum access access, struct item *item) {
    if (keyspace_find_stored(keyspace, key, item) && UNLIKELY(keyspace_is_dead(keyspace, item->entry))) {
        if (keyspace->may_delete) keyspace_expire_key(keyspace, key);
        item->entry = NULL;
    }
    if (access != ACCESS_WRITE) ++*(item->entry ? &keyspace->counters.hits : &keyspace->counters.misses);
    if (access != ACCESS_WRITE && !item->entry && UNLIKELY(keyspace->observe_miss))
        keyspace->observe_miss(keyspace->options.observer, key);
    if (access != ACCESS_PEEK && item->entry && !keyspace->is_unobtrusive &&
        keyspace_use(keyspace, item->entry) && keyspace->served)
        keyspace_note_served(keyspace, key);
    return item->entry;
}
