/* keyspace/types/dictionary.h: sets, sorted sets and hashes, which are all elements found by name.
 *
 * A small one is a head (keyspace/types/dictionary_layout.h) and a pack, with these words for each element:
 *   set         name             oldest first; while all are integers in numeric order, as Redis has them
 *   sorted set  name, score      in the set's order; the score is a number (keyspace/types/score.h)
 *   hash        name, value      oldest first; with `has_field_deadlines`, then a deadline or an empty word
 * A large one is a `struct dictionary`, whose entries hold the same words as key, value and deadline.
 *
 * Edits, and their packs:
 *   SADD, SREM, ZREM, HDEL  names
 *   ZADD                    names and scores. One that has its score already does not count as updated
 *   HSET                    names and values. `number` is each one's deadline, 0 or DICTIONARY_KEEP_DEADLINE
 *   HPEXPIREAT              names, of which the missing are skipped. `number` is the deadline, or 0
 * In SADD and ZADD, `number` is 0, or how many distinct names to make room for.
 *
 * The readers hide the fields that are dead at `now`. */
#pragma once

#include "keyspace/table.h"
#include "keyspace/types/tree.h"
#include "keyspace/types/value.h"

#define DICTIONARY_KEEP_DEADLINE INT64_MAX
#define DICTIONARY_STORED ((struct shard_time){0}) /* As `now`, this hides nothing. */

struct dictionary {
    struct object object;
    struct table table; /* An entry for each element. */
    struct tree tree;  /* A sorted set's entries by score, or those of a hash that have deadlines by these. */
    uint64_t freed_to; /* For table_dismantle. */
};

/* Its slices last until the key changes. */
struct element {
    struct slice name, value;
    struct shard_time deadline;
};

static inline bool element_is_dead(const struct element *element, struct shard_time now) {
    return element->deadline.ms != NO_DEADLINE.ms && element->deadline.ms < now.ms;
}

typedef void element_visitor(void *context, const struct element *element);

/* In each of these, `entry` may be NULL, which has no elements. */
size_t dictionary_count(const struct entry *entry, struct shard_time now);
bool dictionary_find(const struct entry *entry, struct slice name, struct shard_time now,
                     struct element *element);
/* Where an element that was just found lies, which spares an edit a second search. */
unsigned dictionary_offset_of(const struct entry *entry, const struct element *element);
/* One step of table_scan. A pack takes a single one. */
uint64_t dictionary_scan(const struct entry *entry, struct shard_time now, uint64_t cursor, size_t buckets,
                         element_visitor *visit, void *context);
void dictionary_each(const struct entry *entry, struct shard_time now, element_visitor *visit, void *context);
/* Visits `count` elements picked at random: with `distinct`, at most all of them, and each once. */
void dictionary_sample(const struct entry *entry, struct shard_time now, size_t count, bool distinct,
                       struct random *random, struct memory *scratch, element_visitor *visit, void *context);

/* An element that is about to be looked up. */
struct wanted_element {
    const struct entry *entry; /* An object, of one of the three types. */
    struct slice name;
};

enum {
    DICTIONARY_PREFETCH_MAX = 32
};

/* Brings a batch of elements into the cache, so that their misses overlap. */
void dictionary_prefetch(const struct wanted_element *elements, size_t count);

/* Looks up at most as many elements by their names, the dead too. A missing one's value gets NULL for data.
 */
void dictionary_find_batch(const struct entry *entry, struct element *elements, size_t count);

bool dictionary_has_dead(const struct entry *entry, struct shard_time now);

/* For a hash with `has_field_deadlines`. */
struct shard_time dictionary_earliest_deadline(const struct entry *entry); /* Exact; or NO_DEADLINE. */
NEVER_INLINE bool dictionary_is_all_dead(const struct entry *entry, struct shard_time now);
/* Appends the names of up to `most` dead fields to an empty pack: fewer, if they are long. */
void dictionary_list_dead(const struct entry *entry, struct shard_time now, size_t most,
                          struct buffer *names);
