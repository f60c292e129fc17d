/* node/commands/call.h: what a command is, and what its handler is given.
 *
 * A command is one row beside its handler. Dispatch reads the row to check the arity, prefetch the keys,
 * refuse or postpone the call, and hold its reply until the replicas have what it depends on. */
#pragma once

#include "keyspace/keyspace.h"
#include "node/resp/reply.h"

/* Dispatch words each failure, so that every text is spelled once. A handler that fails has written nothing.
 */
enum status {
    STATUS_OK,
    STATUS_FAILED, /* From call_fail, which has written the error. */
    STATUS_WRONG_ARITY,
    STATUS_SYNTAX,
    STATUS_NOT_INTEGER,
    STATUS_NOT_FLOAT,
    STATUS_BAD_EXPIRE_TIME,
    STATUS_NO_SUCH_KEY,
    STATUS_STRING_TOO_LONG,
};

/* Returns from the calling function unless the step succeeds. */
#define TRY(step)                             \
    do {                                      \
        enum status tried = (step);           \
        if (tried != STATUS_OK) return tried; \
    } while (0)

enum command_flags {
    READS = 1 << 0,            /* Shows data, so it needs a lease. */
    WRITES = 1 << 1,           /* May change data, so it needs the primary. */
    GROWS = 1 << 2,            /* Refused at the memory limit. */
    ALL_KEYS = 1 << 3,         /* Its reply may depend on any key. */
    BEFORE_AUTH = 1 << 4,      /* Allowed before AUTH. */
    WHILE_SUBSCRIBED = 1 << 5, /* Allowed on a RESP2 connection that has subscriptions. */
    UNMONITORED = 1 << 6,      /* May carry a secret, or is administrative: MONITOR does not show it. */
    ON_SENTINEL = 1 << 7,      /* Offered on the Sentinel port, which may be open to strangers. */
    FAST = 1 << 8, /* Takes no time to speak of, whatever the keys hold, so the next can share its clock
                      reading. */
};

struct call;

struct command {
    const char *name; /* Lower case. A subcommand's is "parent|child". */
    enum status (*handler)(struct call *call);
    int arity; /* Counts the name. -n: at least n. */
    unsigned flags;
    struct key_positions {
        int first, last, step; /* `first` 0: no keys. `last` -1: to the end. */
    } keys;
    const struct command *subcommands;
};

#define ONE_KEY .keys = {1, 1, 1}

struct call {
    const struct command *command;
    const struct slice *args; /* args[0] is the name. */
    const uint64_t *hashes;   /* Beside `args`; set only at the row's key positions. */
    size_t count;
    struct reply *reply;
    struct keyspace *keyspace; /* Its `now` is the command's one clock reading. */
    uint16_t database;
    int64_t wall_offset_ms; /* Unix time as clients know it, less shard time. */
    struct memory *scratch; /* For memory that the handler frees before it returns. */
    struct client *client;
    struct node *node;
};

/* Looks up the key at one of the row's key positions. */
static inline const struct entry *call_find(const struct call *call, size_t position, enum access access,
                                            struct item *item) {
    struct key key = {call->args[position], call->hashes[position], call->database};
    return keyspace_find(call->keyspace, key, access, item);
}

/* Writes an error whose text starts with its code, such as "ERR ", and returns STATUS_FAILED. */
PRINTF_LIKE(2) enum status call_fail(struct call *call, const char *format, ...);

/* Writes the error for a status other than STATUS_OK and STATUS_FAILED. */
void call_explain(struct call *call, enum status status);

/* For "%.*s": a client's word, cut to a length fit for an error. */
#define QUOTED(slice) (int)MIN((slice).length, 128), (slice).data
