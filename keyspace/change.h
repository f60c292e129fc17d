/* keyspace/change.h: the record of one mutation, and its bytes.
 *
 *   | kind: 1 | cause: 1 | database: 2 | key length: 4 | value length: 4 | number: 8 | key | value |
 *
 * Integers are little-endian. Deadlines are absolute, so a record means the same whenever it is applied.
 * The layout is versioned by the peer protocol that carries it. */
#pragma once

#include "keyspace/base/buffer.h"

#include <stdint.h>

/* Each is named after the Redis command that it amounts to. */
enum change_kind {
    CHANGE_SET,       /* `number` is the deadline, or 0. */
    CHANGE_SETRANGE,  /* `value` goes at offset `number`. */
    CHANGE_PEXPIREAT, /* `number` is the deadline; 0 makes it PERSIST. */
    CHANGE_DEL,
    CHANGE_RENAME, /* `value` is the new key. */
    CHANGE_FLUSHDB,
    CHANGE_FLUSHALL,
    CHANGE_TOUCH, /* Not a mutation: a replica's report of a key that it served. */
    CHANGE_KINDS,
};

/* Why it happened, where the kind does not say. Keyspace events are named after this. */
enum change_cause {
    CAUSE_COMMAND, /* The command that the kind names. */
    CAUSE_SET_WITH_TTL,
    CAUSE_INCRBY,
    CAUSE_INCRBYFLOAT,
    CAUSE_APPEND,
    CAUSE_EXPIRED,
    CAUSE_EVICTED,
    CAUSE_COPY, /* Part of a full sync: nothing happened to the key. */
    CHANGE_CAUSES,
};

struct key {
    struct slice name;
    uint64_t hash; /* Each node hashes with its own secret, so this does not travel. */
    uint16_t database;
};

struct change {
    enum change_kind kind;
    enum change_cause cause;
    struct key key;
    struct slice value;
    int64_t number;
};

void change_encode(struct buffer *buffer, const struct change *change);

/* Takes one record off the front of `bytes`; its slices point there, and its hash is unset. Returns false
 * if the record is cut short or malformed. */
MUST_USE bool change_decode(struct slice *bytes, struct change *change);
