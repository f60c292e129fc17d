/* Commands that set, show and clear a key's deadline. */
#include "node/commands/deadline.h"
#include "node/commands/families.h"

enum {
    TTL_NO_DEADLINE = -1,
    TTL_NO_KEY = -2,
};

static enum status read_conditions(struct call *call, unsigned *given) {
    for (size_t i = 3; i < call->count; i++) {
        unsigned option = option_named(call->args[i]) & ANY_CONDITION;
        if (!option) return call_fail(call, "ERR Unsupported option %.*s", QUOTED(call->args[i]));
        *given |= option;
    }
    if (*given & OPTION_NX && *given != OPTION_NX)
        return call_fail(call, "ERR NX and XX, GT or LT options at the same time are not compatible");
    if ((*given & ANY_ORDER) == ANY_ORDER)
        return call_fail(call, "ERR GT and LT options at the same time are not compatible");
    return STATUS_OK;
}

static enum status set_deadline(struct call *call, enum option unit) {
    unsigned given = 0;
    int64_t time;
    struct shard_time deadline;
    TRY(read_conditions(call, &given));
    TRY(call_integer(call, 2, &time));
    TRY(deadline_from_time(call, time, unit, &deadline));

    struct item item;
    bool allowed =
        call_find(call, 1, ACCESS_WRITE, &item) && deadline_may_change(given, deadline_of(&item), deadline);
    if (allowed) deadline_apply(call, &item, deadline);
    reply_integer(call->reply, allowed);
    return STATUS_OK;
}

static enum status expire(struct call *call) {
    return set_deadline(call, OPTION_EX);
}

static enum status pexpire(struct call *call) {
    return set_deadline(call, OPTION_PX);
}

static enum status expireat(struct call *call) {
    return set_deadline(call, OPTION_EXAT);
}

static enum status pexpireat(struct call *call) {
    return set_deadline(call, OPTION_PXAT);
}

static enum status show_deadline(struct call *call, enum option unit) {
    struct item item;
    const struct entry *entry = call_find(call, 1, ACCESS_PEEK, &item);
    if (entry && entry->has_deadline) {
        reply_integer(call->reply, deadline_to_time(call, entry_deadline(entry), unit));
    } else {
        reply_integer(call->reply, entry ? TTL_NO_DEADLINE : TTL_NO_KEY);
    }
    return STATUS_OK;
}

static enum status ttl(struct call *call) {
    return show_deadline(call, OPTION_EX);
}

static enum status pttl(struct call *call) {
    return show_deadline(call, OPTION_PX);
}

static enum status expiretime(struct call *call) {
    return show_deadline(call, OPTION_EXAT);
}

static enum status pexpiretime(struct call *call) {
    return show_deadline(call, OPTION_PXAT);
}

static enum status persist(struct call *call) {
    struct item item;
    bool had_deadline = call_find(call, 1, ACCESS_WRITE, &item) && item.entry->has_deadline;
    if (had_deadline) keyspace_set_deadline(call->keyspace, &item, NO_DEADLINE, CAUSE_COMMAND);
    reply_integer(call->reply, had_deadline);
    return STATUS_OK;
}

const struct command ttl_commands[] = {
    {"expire", expire, .arity = -3, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"pexpire", pexpire, .arity = -3, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"expireat", expireat, .arity = -3, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"pexpireat", pexpireat, .arity = -3, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"ttl", ttl, .arity = 2, .flags = READS | FAST, ONE_KEY},
    {"pttl", pttl, .arity = 2, .flags = READS | FAST, ONE_KEY},
    {"expiretime", expiretime, .arity = 2, .flags = READS | FAST, ONE_KEY},
    {"pexpiretime", pexpiretime, .arity = 2, .flags = READS | FAST, ONE_KEY},
    {"persist", persist, .arity = 2, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {0},
};
