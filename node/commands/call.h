/* node/commands/call.h: what a command's handler is given, and the steps that many handlers share. */
#pragma once

#include "keyspace/base/pack.h"
#include "keyspace/keyspace.h"
#include "node/commands/command.h"
#include "node/resp/reply.h"

/* Returns from the calling function unless the step succeeds. */
#define TRY(step)                             \
    do {                                      \
        enum status tried = (step);           \
        if (tried != STATUS_OK) return tried; \
    } while (0)

enum call_origin {
    CALL_DIRECT,
    CALL_RETRY, /* It was blocked, and one of its keys has changed. */
    CALL_IN_TRANSACTION,
    CALL_IN_SCRIPT,
};

struct call {
    const struct command *command;
    struct catalog_entry *listed;
    const struct slice *args; /* args[0] is the name. */
    const uint64_t *hashes;   /* Beside `args`; set only at the row's key positions. */
    size_t count;
    struct reply *reply;
    struct keyspace *keyspace; /* Its `now` is the command's one clock reading. */
    uint16_t database;
    enum call_origin origin;
    const int64_t *wall_offset_ms; /* Unix time as clients know it, less shard time. */
    struct memory *scratch;        /* For memory that the handler frees before it returns. */
    struct buffer *words;          /* Empty at first: room in which to build the pack of an edit. */
    struct client *client;
    struct node *node;
};

static inline struct key call_key(const struct call *call, size_t position) {
    return (struct key){call->args[position], call->hashes[position], call->database};
}

/* Looks up the key at one of the row's key positions. */
static inline const struct entry *call_find(const struct call *call, size_t position, enum access access,
                                            struct item *item) {
    return keyspace_find(call->keyspace, call_key(call, position), access, item);
}

/* The same, for a command that needs this type or no key at all. */
MUST_USE static inline enum status call_find_typed(const struct call *call, size_t position,
                                                   enum value_type type, enum access access,
                                                   struct item *item) {
    const struct entry *entry = call_find(call, position, access, item);
    return LIKELY(!entry || entry->type == type) ? STATUS_OK : STATUS_WRONG_TYPE;
}

static inline bool call_is_nested(const struct call *call) {
    return call->origin >= CALL_IN_TRANSACTION;
}

MUST_USE static inline enum status call_integer(const struct call *call, size_t position, int64_t *value) {
    return number_parse(call->args[position], value) ? STATUS_OK : STATUS_NOT_INTEGER;
}

/* Both ends are included. */
MUST_USE enum status call_integer_within(struct call *call, size_t position, int64_t least, int64_t most,
                                         int64_t *value);
MUST_USE enum status call_database(struct call *call, size_t position, uint16_t *database);

/* Fills `call->words` with the arguments from `first` up to `end`, and returns them. */
struct slice call_pack(const struct call *call, size_t first, size_t end);

/* Replaces the key, whatever it holds, with the collection that this edit makes, or deletes it if the edit
 * has no words. The edit's value must not point into an entry. Fails if that is longer than a record may be.
 */
MUST_USE enum status call_store(struct call *call, size_t position, struct change edit);

/* A blocking command's timeout, in seconds with a fraction or in whole milliseconds. 0 gives MONO_NEVER. */
MUST_USE enum status call_timeout_seconds(struct call *call, size_t position, struct mono_time *until);
MUST_USE enum status call_timeout_ms(struct call *call, size_t position, struct mono_time *until);

struct wait {
    struct mono_time until;
    size_t first_key, end_key; /* Positions. */
    enum value_type type;      /* It runs again once one of its keys holds this. */
    bool notices_loss;         /* And also once one is deleted, or of another type. */
    const struct slice *args;  /* If set, what to run again in place of the request. As many as that has. */
};

/* For a command that found nothing: blocks the client, and runs the command again, as CALL_RETRY, when that
 * may help. A timeout gets a null array. So does a call that is nested, at once. Return what this returns. */
MUST_USE enum status call_wait(struct call *call, struct wait wait);

/* Writes an error whose text starts with its code, such as "ERR ", and returns STATUS_FAILED. */
PRINTF_LIKE(2) enum status call_fail(struct call *call, const char *format, ...);

/* Writes the error for a status, unless it is one of the first three. */
void call_explain(struct call *call, enum status status);

/* For "%.*s": a client's word, cut to a length fit for an error. */
#define QUOTED(slice) (int)MIN((slice).length, 128), (slice).data
