/* Commands on the string that a key holds. Those that replace it whole are in store.c. */
#include "node/commands/comparison.h"
#include "node/commands/deadline.h"
#include "node/commands/families.h"
#include "node/commands/string_value.h"
#include "node/data/headroom.h"

HOT static enum status get(struct call *call) {
    struct item item;
    TRY(string_find(call, 1, ACCESS_READ, &item));
    string_reply(call, &item);
    return STATUS_OK;
}

HOT static enum status mget(struct call *call) {
    reply_array(call->reply, call->count - 1);
    for (size_t i = 1; i < call->count; i++) {
        struct item item;
        if (string_find(call, i, ACCESS_READ, &item) != STATUS_OK) item.entry = NULL; /* MGET never fails. */
        string_reply(call, &item);
    }
    return STATUS_OK;
}

static enum status getex(struct call *call) {
    struct options options;
    struct item item;
    struct shard_time deadline = NO_DEADLINE;
    TRY(options_parse(call, 2, ANY_TIME | OPTION_PERSIST, &options));
    TRY(string_find(call, 1, ACCESS_READ, &item));
    if (item.entry) TRY(deadline_from_options(call, &options, &deadline));
    string_reply(call, &item);
    if (item.entry && options.given) deadline_apply(call, &item, deadline);
    return STATUS_OK;
}

static enum status getdel(struct call *call) {
    struct item item;
    TRY(string_find(call, 1, ACCESS_READ, &item));
    string_reply(call, &item);
    if (item.entry) keyspace_delete(call->keyspace, &item, CAUSE_COMMAND);
    return STATUS_OK;
}

static enum status test_delex_condition(struct call *call, struct item *item, bool *holds) {
    if (string_find(call, 1, ACCESS_READ, item) != STATUS_OK)
        return call_fail(call, "ERR Key should be of string type if conditions are specified");
    if (!item->entry) return STATUS_OK;
    enum option comparison = option_named(call->args[2]) & ANY_COMPARISON;
    if (!comparison) return call_fail(call, "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    return comparison_test(call, comparison, call->args[3], item->entry, holds);
}

static enum status delex(struct call *call) {
    struct item item;
    bool doomed = false;
    switch (call->count) {
    case 2: doomed = call_find(call, 1, ACCESS_WRITE, &item) != NULL; break;
    case 4: TRY(test_delex_condition(call, &item, &doomed)); break;
    default: return STATUS_WRONG_ARITY;
    }
    if (doomed) keyspace_delete(call->keyspace, &item, CAUSE_COMMAND);
    reply_integer(call->reply, doomed);
    return STATUS_OK;
}

static enum status digest(struct call *call) {
    struct item item;
    TRY(string_find(call, 1, ACCESS_READ, &item));
    if (item.entry) {
        struct digest hash = digest_of(string_of(&item));
        reply_text(call->reply, hash.text);
    } else {
        reply_null(call->reply);
    }
    return STATUS_OK;
}

static enum status reply_length(const struct call *call, const struct item *item) {
    reply_integer(call->reply, (int64_t)string_of(item).length);
    return STATUS_OK;
}

static enum status string_length(struct call *call) {
    struct item item;
    TRY(string_find(call, 1, ACCESS_READ, &item));
    return reply_length(call, &item);
}

/* Both ends are included. A negative one counts from the end, and stops at the first byte. */
static struct slice range_of(struct slice value, int64_t first, int64_t last) {
    int64_t length = (int64_t)value.length;
    if (first < 0 && last < first) return SLICE("");
    if (first < 0) first = MAX(first + length, 0);
    if (last < 0) last = MAX(last + length, 0);
    last = MIN(last, length - 1);
    return first > last ? SLICE("") : (struct slice){value.data + first, (size_t)(last - first + 1)};
}

static enum status getrange(struct call *call) {
    int64_t first, last;
    if (!number_parse(call->args[2], &first) || !number_parse(call->args[3], &last))
        return STATUS_NOT_INTEGER;
    struct item item;
    TRY(string_find(call, 1, ACCESS_READ, &item));
    reply_bulk(call->reply, range_of(string_of(&item), first, last));
    return STATUS_OK;
}

static enum status write_at(struct call *call, struct item *item, size_t offset, struct slice bytes,
                            enum change_cause cause) {
    if (offset + bytes.length > STRING_MAX) return STATUS_STRING_TOO_LONG;
    TRY(headroom_claim_length(call, item->entry, offset + bytes.length));
    keyspace_splice(call->keyspace, item, offset, bytes, cause);
    return reply_length(call, item);
}

static enum status setrange(struct call *call) {
    int64_t offset;
    if (!number_parse(call->args[2], &offset)) return STATUS_NOT_INTEGER;
    if (offset < 0) return call_fail(call, "ERR offset is out of range");
    struct item item;
    TRY(string_find(call, 1, ACCESS_WRITE, &item));
    if (call->args[3].length == 0) return reply_length(call, &item);
    return write_at(call, &item, (size_t)offset, call->args[3], CAUSE_COMMAND);
}

static enum status append(struct call *call) {
    struct item item;
    TRY(string_find(call, 1, ACCESS_WRITE, &item));
    return write_at(call, &item, string_of(&item).length, call->args[2], CAUSE_APPEND);
}

const struct command string_commands[] = {
    {"get", get, .arity = 2, .flags = READS | FAST, ONE_KEY},
    {"mget", mget, .arity = -2, .flags = READS | FAST, .keys = {1, -1, 1}},
    {"getex", getex, .arity = -2, .flags = WRITES | FAST, ONE_KEY},
    {"getdel", getdel, .arity = 2, .flags = WRITES | FAST, ONE_KEY},
    {"delex", delex, .arity = -2, .flags = WRITES, ONE_KEY},
    {"digest", digest, .arity = 2, .flags = READS, ONE_KEY},
    {"strlen", string_length, .arity = 2, .flags = READS | FAST, ONE_KEY_FOR("-")},
    {"getrange", getrange, .arity = 4, .flags = READS | LINEAR, ONE_KEY},
    {"substr", getrange, .arity = 4, .flags = READS | LINEAR, ONE_KEY},
    {"setrange", setrange, .arity = 4, .flags = WRITES | GROWS, ONE_KEY_FOR("w")},
    {"append", append, .arity = 3, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {0},
};
