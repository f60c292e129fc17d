/* keyspace/replay.h: turns a keyspace into change records, and records back into a keyspace.
 * Neither direction consults deadlines, limits or randomness: dead keys are copied like any other. */
#pragma once

#include "keyspace/keyspace.h"

/* Applies encoded records in order. Returns false if one is malformed, or needs a key
 * which is not there; some may have been applied by then. */
MUST_USE bool replay_apply(struct keyspace *keyspace, struct slice records);

/* Marks the keys of CHANGE_TOUCH records as used. Returns false if there is anything else. */
MUST_USE bool replay_touches(struct keyspace *keyspace, struct slice records);

/* Appends the record that would rebuild `key`, if it is stored. */
void replay_encode_key(const struct keyspace *keyspace, struct key key, struct buffer *records);

/* One step of table_scan, which appends the records that would rebuild what it visits. Among large
 * values the step is cut short, down to one key. */
uint64_t replay_encode_range(const struct keyspace *keyspace, uint16_t database, uint64_t cursor,
                             size_t buckets, struct buffer *records);
