/* tests/sim/model.h: what the workload's commands mean, said naively.
 *
 * Keys come in pairs, and no command but FLUSHALL spans two pairs. So each pair's history is checked alone,
 * with its two-key commands whole. A pair's number is its hash tag. */
#pragma once

#include "keyspace/base/buffer.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MODEL_VALUE_MAX = 48,
    MODEL_TEXT_MAX = 2 * MODEL_VALUE_MAX + 8
};

enum form {
    FORM_STRINGS,
    FORM_FIELDS, /* The two "keys" are fields of one hash. */
    FORM_LISTS,
    FORMS,
};

enum verb {
    VERB_GET,
    VERB_MGET,
    VERB_SET, /* This and all that follow are writes. */
    VERB_SET_NX,
    VERB_SET_KEEPTTL,
    VERB_MSET,
    VERB_DEL,
    VERB_INCR,
    VERB_APPEND,
    VERB_RENAME,
    VERB_PEXPIRE,
    VERB_PERSIST,
    VERB_TRANSACTION, /* Reads one key and sets the other. */
    VERB_SCRIPT,      /* Likewise. */
    VERB_PUSH,
    VERB_POP,
    VERB_BLOCKING_POP,
    VERB_MOVE,
    VERB_FLUSHALL,
    VERBS,
};

/* A point in true time. TTLs are judged between the slowest and the fastest that the shard clock may run. */
struct moment {
    uint64_t order;
    int64_t slowest, fastest;
};

enum outcome {
    OUTCOME_PENDING,
    OUTCOME_ANSWERED,   /* By a primary. */
    OUTCOME_REPLICA,    /* A read that a replica may have answered. */
    OUTCOME_UNKNOWN,    /* A write whose connection closed. */
    OUTCOME_IRRELEVANT, /* Refused, or a read without a reply. */
};

struct operation {
    enum verb verb;
    unsigned pair, key; /* `key` is 0 or 1. */
    enum form form;
    int64_t value, ttl_ms;
    unsigned spared; /* For a flush: bit `pair % TAGS` is set for the pairs of other shards. */

    size_t machine;
    uint64_t connection;
    uint64_t reign; /* Its machine's, when it was sent. */
    struct moment sent, returned;
    enum outcome outcome;
    char reply[MODEL_TEXT_MAX];
};

struct pair {
    struct model_key {
        char value[MODEL_VALUE_MAX]; /* Empty if there is no such key. A list is as a reply shows it. */
        int64_t may_die_at;          /* By the fastest clock. Zero without a TTL. */
        int64_t must_die_at;         /* By the slowest. */
    } keys[2];
};

static inline bool operation_writes(const struct operation *operation) {
    return operation->verb >= VERB_SET;
}

bool form_has_verb(enum form form, enum verb verb);
const char *operation_format(const struct operation *operation, struct buffer *command);

/* Lists the states that the operation may leave behind, given its reply if it has one. There may be several,
 * since a key near its deadline may be alive or dead. */
size_t model_apply(const struct pair *before, const struct operation *operation, struct pair after[4]);
