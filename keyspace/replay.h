/* keyspace/replay.h: turns a keyspace into change records, and records back into a keyspace.
 * Neither direction consults deadlines, limits or randomness: dead keys are copied like any other. */
#pragma once

#include "keyspace/keyspace.h"

/* Applies encoded records in order. Returns false if one is malformed, or needs a key
 * which is not there; some may have been applied by then. */
MUST_USE bool replay_apply(struct keyspace *keyspace, struct slice records);

/* Marks the keys of CHANGE_TOUCH records as used. Returns false if there is anything else. */
MUST_USE bool replay_touches(struct keyspace *keyspace, struct slice records);

/* Appends the next records that would rebuild a key, which must be missing at first. Returns true after the
 * last. */
bool replay_encode_some(const struct entry *entry, struct key key, struct value_cursor *cursor,
                        struct buffer *records);

/* Whether the key is too much to copy between two commands. */
bool replay_is_large(const struct entry *entry);
void replay_encode_whole(const struct entry *entry, struct key key, struct buffer *records);

/* One step of table_scan, dead keys included, that visits no more than can be copied at once: among large
 * values it is cut short, down to one key. */
uint64_t replay_scan(const struct keyspace *keyspace, uint16_t database, uint64_t cursor,
                     table_visitor *visit, void *context);

/* Gives `target`, which must be missing, the value and the deadline of another key. */
void replay_duplicate(struct keyspace *keyspace, const struct entry *source, struct key target);
