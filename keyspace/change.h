/* keyspace/change.h: the record of one mutation, and its bytes.
 *
 *   | kind: 1 | cause: 1 | database: 2 | key length: 4 | value length: 4 | number: 8 | key | value |
 *
 * Integers are little-endian. Deadlines are absolute, so a record means the same whenever it is applied.
 * The layout is versioned by the peer protocol that carries it. */
#pragma once

#include "keyspace/base/buffer.h"

#include <stdint.h>

/* Above any request, and so above the elements of any one command. */
#define CHANGE_VALUE_MAX (GIB + 64 * MIB)

/* Each is named after the Redis command that it amounts to. */
enum change_kind {
    CHANGE_SET,       /* `number` is the deadline, or 0. */
    CHANGE_SETRANGE,  /* `value` goes at offset `number`. */
    CHANGE_PEXPIREAT, /* `number` is the deadline; 0 makes it PERSIST. */
    CHANGE_DEL,
    CHANGE_RENAME, /* `value` is the new key, and `number` its database. */
    CHANGE_FLUSHDB,
    CHANGE_FLUSHALL,
    CHANGE_SWAPDB, /* `number` is the other database. */

    /* These change no data. */
    CHANGE_TOUCH,    /* A replica's report of a key that it served. */
    CHANGE_PUBLISH,  /* The key is the channel, and `value` the message. */
    CHANGE_SPUBLISH, /* The same, on a shard channel. */
    CHANGE_CONFIG,   /* The shard's settings changed just before this offset. */

    /* Edits of a collection. `value` is a pack, which the type's header in keyspace/types/ describes. */
    CHANGE_LSPLICE,
    CHANGE_SADD,
    CHANGE_SREM,
    CHANGE_ZADD,
    CHANGE_ZREM,
    CHANGE_HSET,
    CHANGE_HDEL,
    CHANGE_HPEXPIREAT,
    CHANGE_XADD,
    CHANGE_XDEL,
    CHANGE_XTRIM,
    CHANGE_XSETID,
    CHANGE_XGROUP_SETID,
    CHANGE_XGROUP_DESTROY,
    CHANGE_XGROUP_CREATECONSUMER,
    CHANGE_XGROUP_DELCONSUMER,
    CHANGE_XCLAIM,
    CHANGE_XACK,

    /* The numbers are stored, so a new kind goes last. These two never reach a full sync or a stop file. */
    CHANGE_PREPARE_COPY, /* Changes no data: one slice of a COPY of this key. `number` 1 gives that up. */
    CHANGE_COPY, /* The key is the new one. `value` is its source, and `number` that one's database. */
    CHANGE_KINDS,
};

/* Why it happened. Keyspace events are named after this. The numbers are stored, so a new cause goes last. */
enum change_cause {
    CAUSE_COMMAND, /* The command that the kind names. Not for edits. */
    CAUSE_NONE,    /* It has no event, or another record of the same command carries that. */
    CAUSE_SYNC,    /* Part of a full sync: nothing happened to the key. */
    CAUSE_EXPIRED,
    CAUSE_EVICTED,
    CAUSE_COPY_TO,
    CAUSE_SORTSTORE,

    CAUSE_SET_WITH_TTL,
    CAUSE_INCRBY,
    CAUSE_INCRBYFLOAT,
    CAUSE_APPEND,
    CAUSE_SETBIT,
    CAUSE_PFADD,

    CAUSE_LPUSH,
    CAUSE_RPUSH,
    CAUSE_LPOP,
    CAUSE_RPOP,
    CAUSE_LINSERT,
    CAUSE_LSET,
    CAUSE_LREM,
    CAUSE_LTRIM,

    CAUSE_SADD,
    CAUSE_SREM,
    CAUSE_SPOP,
    CAUSE_SINTERSTORE,
    CAUSE_SUNIONSTORE,
    CAUSE_SDIFFSTORE,

    CAUSE_ZADD,
    CAUSE_ZINCR,
    CAUSE_ZREM,
    CAUSE_ZREMRANGEBYRANK,
    CAUSE_ZREMRANGEBYSCORE,
    CAUSE_ZREMRANGEBYLEX,
    CAUSE_ZPOPMIN,
    CAUSE_ZPOPMAX,
    CAUSE_ZINTERSTORE,
    CAUSE_ZUNIONSTORE,
    CAUSE_ZDIFFSTORE,
    CAUSE_ZRANGESTORE,

    CAUSE_HSET,
    CAUSE_HSET_WITH_TTL,
    CAUSE_HINCRBY,
    CAUSE_HINCRBYFLOAT,
    CAUSE_HDEL,
    CAUSE_HEXPIRE,
    CAUSE_HPERSIST,
    CAUSE_HEXPIRED, /* On a DEL: every field was dead. */

    CAUSE_XADD,
    CAUSE_XDEL,
    CAUSE_XTRIM,
    CAUSE_XSETID,
    CAUSE_XGROUP_CREATE,
    CAUSE_XGROUP_SETID,
    CAUSE_XGROUP_DESTROY,
    CAUSE_XGROUP_CREATECONSUMER,
    CAUSE_XGROUP_DELCONSUMER,

    CAUSE_BITOP,
    CHANGE_CAUSES,
};

/* What became of the key; for a rename, of the new one. Each node finds that out, so it does not travel. */
enum change_outcome {
    OUTCOME_CREATED = 1 << 0,
    OUTCOME_OVERWRITTEN = 1 << 1,
    OUTCOME_RETYPED = 1 << 2,
    OUTCOME_LOST_DEADLINE = 1 << 3, /* It is being overwritten, by a value that has none so far. */
    OUTCOME_EMPTIED = 1 << 4,       /* The edit took its last element, and so the key. */
};

struct key {
    struct slice name;
    uint64_t hash; /* Each node hashes with its own secret, so this does not travel. */
    uint16_t database;
};

static inline bool key_equal(struct key a, struct key b) {
    return a.hash == b.hash && a.database == b.database && slice_equal(a.name, b.name);
}

struct change {
    enum change_kind kind;
    enum change_cause cause;
    struct key key;
    struct slice value;
    int64_t number;
    unsigned outcome;
    union {                    /* These do not travel either. */
        unsigned type;         /* For a DEL or a COPY: the key's enum value_type. */
        unsigned first_offset; /* For an edit by name: 0, or dictionary_offset_of its first element. */
    };
};

static inline bool change_is_edit(enum change_kind kind) {
    return kind >= CHANGE_LSPLICE && kind <= CHANGE_XACK;
}

/* Otherwise it is about whole databases, or changes no data. */
static inline bool change_has_key(enum change_kind kind) {
    return kind <= CHANGE_RENAME || change_is_edit(kind) || kind == CHANGE_COPY;
}

static inline bool change_is_of_databases(enum change_kind kind) {
    return kind >= CHANGE_FLUSHDB && kind <= CHANGE_SWAPDB;
}

/* For a change of databases. */
static inline bool change_reaches_database(const struct change *change, uint16_t database) {
    return change->kind == CHANGE_FLUSHALL || database == change->key.database ||
           (change->kind == CHANGE_SWAPDB && database == change->number);
}

/* Only a stream's consumer groups changed. As in Redis, that spoils no WATCH and no client's cache. */
static inline bool change_is_of_groups(const struct change *change) {
    return change->kind >= CHANGE_XGROUP_SETID && change->kind <= CHANGE_XACK &&
           !(change->outcome & OUTCOME_CREATED);
}

void change_encode(struct buffer *buffer, const struct change *change);

/* Takes one record off the front of `bytes`; its slices point there, and its hash is unset. Returns false
 * if the record is cut short or malformed. */
MUST_USE bool change_decode(struct slice *bytes, struct change *change);
