/* node/commands/command.h: a command is one row beside its handler.
 *
 * The row is read to check the arity and permissions, prefetch the keys, refuse or postpone the call, hold
 * its reply until the replicas have what it depends on, and answer COMMAND. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/slice.h"

/* Each failure is worded in call_explain, so that every text is spelled once. A handler that fails has
 * written nothing. */
enum status {
    STATUS_OK,
    STATUS_FAILED,  /* From call_fail, which has written the error. */
    STATUS_BLOCKED, /* From call_wait. The reply comes later. */
    STATUS_WRONG_ARITY,
    STATUS_WRONG_TYPE,
    STATUS_SYNTAX,
    STATUS_NOT_INTEGER,
    STATUS_NOT_POSITIVE,
    STATUS_NOT_FLOAT,
    STATUS_OVERFLOW,
    STATUS_BAD_EXPIRE_TIME,
    STATUS_NO_SUCH_KEY,
    STATUS_STRING_TOO_LONG,
};

enum command_flags {
    READS = 1 << 0,     /* Shows data, so it needs a lease. */
    WRITES = 1 << 1,    /* Changes data, so it needs the primary. */
    MAY_WRITE = 1 << 2, /* Waits whenever a write would, but is not refused as one. */
    GROWS = 1 << 3,     /* Refused at the memory limit. */
    ALL_KEYS = 1 << 4,  /* Its reply may depend on any key. */
    BLOCKS = 1 << 5,

    /* With either of these two, small calls in a row share one clock reading. */
    FAST = 1 << 6,   /* Takes no time to speak of, whatever the keys hold. */
    LINEAR = 1 << 7, /* Takes time in proportion to its request and its reply. */

    BEFORE_AUTH = 1 << 8,
    WHILE_SUBSCRIBED = 1 << 9, /* Allowed on a RESP2 connection that has subscriptions. */
    WHILE_BUSY = 1 << 10,      /* Allowed while a script overruns. */
    ON_SENTINEL = 1 << 11,     /* Offered on the Sentinel port, which may be open to strangers. */
    NOT_IN_SCRIPT = 1 << 12,
    NOT_IN_TRANSACTION = 1 << 13,
    UNQUEUED = 1 << 14, /* Runs at once, even after MULTI. */

    ADMIN = 1 << 15,       /* MONITOR does not show it. */
    SECRET = 1 << 16,      /* May carry a password: neither MONITOR nor SLOWLOG shows its arguments. */
    RUNS_SCRIPT = 1 << 17, /* MONITOR shows it before the commands that it runs. */
    RUNS_QUEUE = 1 << 18,  /* Takes on the flags of the queued commands. */
    PUSHES = 1 << 19,      /* It answers with pushes, which CLIENT REPLY does not silence. */

    NAMES_CHANNELS = 1 << 20, /* Its key positions hold shard channels, which have slots as keys do. */
    ANY_SLOT = 1 << 21,       /* It runs here, wherever those slots are. */

    BETWEEN_SLICES = 1 << 22, /* In no row. A command that works in slices adds it as it postpones itself. */
};

/* Redis's ACL categories, less those that follow from the flags. */
enum category {
    CATEGORY_KEYSPACE = 1 << 0,
    CATEGORY_STRING = 1 << 1,
    CATEGORY_BITMAP = 1 << 2,
    CATEGORY_HYPERLOGLOG = 1 << 3,
    CATEGORY_LIST = 1 << 4,
    CATEGORY_SET = 1 << 5,
    CATEGORY_SORTED_SET = 1 << 6,
    CATEGORY_HASH = 1 << 7,
    CATEGORY_STREAM = 1 << 8,
    CATEGORY_PUBSUB = 1 << 9,
    CATEGORY_CONNECTION = 1 << 10,
    CATEGORY_TRANSACTION = 1 << 11,
    CATEGORY_SCRIPTING = 1 << 12,
    CATEGORY_ADMIN = 1 << 13, /* The flag ADMIN implies this, and the next. */
    CATEGORY_DANGEROUS = 1 << 14,
};

/* The positions from `first`, in steps, up to but without `end`. */
struct key_range {
    size_t first, end, step;
};

struct key_positions {
    int first, last, step; /* `first` 0: none. `last` -1: to the end, -2: one short of it. */
    /* Finds the keys whose places depend on the arguments. These have the right arity, but may be malformed.
     */
    struct key_range (*more)(const struct slice *args, size_t count);
    /* What an ACL must allow, a letter to a key, of which the last repeats: r, w, b for both, or - for
     * either. SET has s: w, or b if one of its options reads the value. NULL means b for a command that may
     * write, and r for the others. */
    const char *access;
};

/* What a subcommand's parent says of it in HELP. Each text may have several lines. */
struct help {
    const char *arguments, *summary;
};

/* The arguments that an ACL's channel rules must allow. */
enum channel_use {
    CHANNELS_NONE,
    CHANNELS_FIRST,
    CHANNELS_ALL,
    CHANNELS_ALL_AS_PATTERNS,
};

struct call;

struct command {
    const char *name; /* Lower case. A subcommand's is "parent|child". */
    enum status (*handler)(struct call *call);
    int arity; /* Counts the name. -n: at least n. */
    unsigned flags;
    struct key_positions keys;
    unsigned categories; /* Beyond those of its family. */
    const struct command *subcommands;
    int element; /* The position of a name to fetch ahead from the first key's dictionary. -1: the last. */
    enum channel_use channels;
    struct help help;
};

#define HELP(arguments, summary) .help = {(arguments), (summary)}
#define ONE_KEY .keys = {1, 1, 1}
#define ONE_KEY_FOR(letters) .keys = {1, 1, 1, .access = (letters)}

/* For `more`: the argument at that position says how many keys follow it. */
struct key_range keys_counted_at_1(const struct slice *args, size_t count);
struct key_range keys_counted_at_2(const struct slice *args, size_t count);

/* The letters of `access` for this request, with the default and the options taken into account: never s.
 * With no arguments, the most that any request could need. */
const char *command_access(const struct command *command, const struct slice *args, size_t count);

static inline bool command_fits_arity(const struct command *command, size_t count) {
    return command->arity > 0 ? count == (size_t)command->arity : count >= (size_t)-command->arity;
}

/* Goes through the keys of a request that fits its arity:
 *   for (struct key_walk key = command_keys(command, args, count); key_walk_next(&key);) use(args[key.at]);
 */
struct key_walk {
    size_t at;
    struct key_range range, later;
};

static ALWAYS_INLINE struct key_walk command_keys(const struct command *command, const struct slice *args,
                                                  size_t count) {
    const struct key_positions *keys = &command->keys;
    size_t end = keys->last < 0 ? count + 1 - (size_t)-keys->last : MIN((size_t)keys->last + 1, count);
    return (struct key_walk){0,
                             {(size_t)keys->first, keys->first ? end : 0, (size_t)keys->step},
                             UNLIKELY(keys->more) ? keys->more(args, count) : (struct key_range){0}};
}

static ALWAYS_INLINE bool key_walk_next(struct key_walk *walk) {
    if (walk->range.first >= walk->range.end) {
        if (LIKELY(walk->later.first >= walk->later.end)) return false;
        walk->range = walk->later;
        walk->later.end = 0;
    }
    walk->at = walk->range.first;
    walk->range.first += walk->range.step;
    return true;
}
