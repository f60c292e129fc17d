/* SET and its relatives: the commands that replace a key's whole value with a string. */
#include "node/commands/comparison.h"
#include "node/commands/deadline.h"
#include "node/commands/families.h"
#include "node/commands/string_value.h"

static void store(const struct call *call, struct item *item, struct slice value, unsigned given,
                  struct shard_time deadline) {
    if (given & OPTION_KEEPTTL) {
        keyspace_set(call->keyspace, item, value, deadline_of(item), CAUSE_COMMAND);
    } else if (!deadline_has_passed(call, deadline)) {
        keyspace_set(call->keyspace, item, value, deadline,
                     given & ANY_TIME ? CAUSE_SET_WITH_TTL : CAUSE_COMMAND);
    } else if (item->entry) {
        keyspace_delete(call->keyspace, item, CAUSE_COMMAND);
    }
}

static bool presence_allows(unsigned given, const struct entry *entry) {
    return !(given & (entry ? OPTION_NX : OPTION_XX));
}

static enum status set_with(struct call *call, struct slice value, const struct options *options) {
    unsigned given = options->given;
    struct shard_time deadline;
    TRY(deadline_from_options(call, options, &deadline));

    struct item item;
    /* Under NX, no value is ever compared. */
    if (given & OPTION_GET || (given & ANY_COMPARISON && !(given & OPTION_NX))) {
        TRY(string_find(call, 1, ACCESS_READ, &item));
    } else {
        call_find(call, 1, ACCESS_WRITE, &item);
    }
    bool allowed = presence_allows(given, item.entry);
    if (allowed && given & ANY_COMPARISON)
        TRY(comparison_test(call, given & ANY_COMPARISON, options->comparand, item.entry, &allowed));

    if (given & OPTION_GET) {
        string_reply(call, &item);
    } else if (allowed) {
        reply_ok(call->reply);
    } else {
        reply_null(call->reply);
    }
    if (allowed) store(call, &item, value, given, deadline);
    return STATUS_OK;
}

static enum status set(struct call *call) {
    struct options options;
    TRY(options_parse(call, 3, ANY_TIME | OPTION_KEEPTTL | ANY_PRESENCE | ANY_COMPARISON | OPTION_GET,
                      &options));
    return set_with(call, call->args[2], &options);
}

static enum status setex(struct call *call) {
    return set_with(call, call->args[3], &(struct options){OPTION_EX, .time = call->args[2]});
}

static enum status psetex(struct call *call) {
    return set_with(call, call->args[3], &(struct options){OPTION_PX, .time = call->args[2]});
}

static enum status getset(struct call *call) {
    return set_with(call, call->args[2], &(struct options){OPTION_GET});
}

static enum status setnx(struct call *call) {
    struct item item;
    bool absent = !call_find(call, 1, ACCESS_WRITE, &item);
    if (absent) store(call, &item, call->args[2], OPTION_NONE, NO_DEADLINE);
    reply_integer(call->reply, absent);
    return STATUS_OK;
}

/* Stores all the pairs among the arguments from `first` up to `end`, or else none. */
static bool store_pairs(const struct call *call, size_t first, size_t end, unsigned given,
                        struct shard_time deadline) {
    struct item item;
    if (given & ANY_PRESENCE)
        for (size_t i = first; i < end; i += 2)
            if (!presence_allows(given, call_find(call, i, ACCESS_WRITE, &item))) return false;
    for (size_t i = first; i < end; i += 2) {
        call_find(call, i, ACCESS_WRITE, &item);
        store(call, &item, call->args[i + 1], given, deadline);
    }
    return true;
}

static enum status mset(struct call *call) {
    if (call->count % 2 == 0) return STATUS_WRONG_ARITY;
    store_pairs(call, 1, call->count, OPTION_NONE, NO_DEADLINE);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status msetnx(struct call *call) {
    if (call->count % 2 == 0) return STATUS_WRONG_ARITY;
    reply_integer(call->reply, store_pairs(call, 1, call->count, OPTION_NX, NO_DEADLINE));
    return STATUS_OK;
}

static enum status msetex(struct call *call) {
    int64_t pairs;
    if (!number_parse(call->args[1], &pairs) || pairs < 1 || pairs > INT32_MAX)
        return call_fail(call, "ERR invalid numkeys value");
    size_t end = 2 + 2 * (size_t)pairs;
    if (end > call->count) return call_fail(call, "ERR wrong number of key-value pairs");

    struct options options;
    struct shard_time deadline;
    TRY(options_parse(call, end, ANY_TIME | OPTION_KEEPTTL | ANY_PRESENCE, &options));
    TRY(deadline_from_options(call, &options, &deadline));
    reply_integer(call->reply, store_pairs(call, 2, end, options.given, deadline));
    return STATUS_OK;
}

static struct key_range msetex_keys(const struct slice *args, size_t count) {
    int64_t pairs;
    bool is_sound = number_parse(args[1], &pairs) && pairs > 0 && (size_t)pairs <= (count - 2) / 2;
    return (struct key_range){2, is_sound ? 2 + 2 * (size_t)pairs : 0, 2};
}

const struct command store_commands[] = {
    {"set", set, .arity = -3, .flags = WRITES | GROWS | LINEAR, .keys = {1, 1, 1, .access = "s"}},
    {"setex", setex, .arity = 4, .flags = WRITES | GROWS | LINEAR, ONE_KEY_FOR("w")},
    {"psetex", psetex, .arity = 4, .flags = WRITES | GROWS | LINEAR, ONE_KEY_FOR("w")},
    {"getset", getset, .arity = 3, .flags = WRITES | GROWS | FAST, ONE_KEY},
    {"setnx", setnx, .arity = 3, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"mset", mset, .arity = -3, .flags = WRITES | GROWS | LINEAR, .keys = {1, -1, 2, .access = "w"}},
    {"msetnx", msetnx, .arity = -3, .flags = WRITES | GROWS | LINEAR, .keys = {1, -1, 2, .access = "w"}},
    {"msetex", msetex, .arity = -4, .flags = WRITES | GROWS | LINEAR,
     .keys = {.more = msetex_keys, .access = "w"}},
    {0},
};
