/* Commands that combine sets. */
#include "node/commands/algebra.h"
#include "node/commands/families.h"

static enum status store_result(struct call *call, const struct algebra *algebra) {
    static const enum change_cause causes[] = {[OPERATION_UNION] = CAUSE_SUNIONSTORE,
                                               [OPERATION_INTERSECTION] = CAUSE_SINTERSTORE,
                                               [OPERATION_DIFFERENCE] = CAUSE_SDIFFSTORE};
    const struct pool *result = &algebra->result;
    for (size_t i = 0; i < result->count; i++) pack_append(call->words, result->members[i].name);
    TRY(call_store(
        call, 1,
        (struct change){CHANGE_SADD, causes[algebra->operation], .value = buffer_slice(call->words)}));
    reply_integer(call->reply, (int64_t)result->count);
    return STATUS_OK;
}

static enum status deliver(struct call *call, struct algebra *algebra) {
    size_t first = call->command->flags & WRITES ? 2 : 1;
    TRY(algebra_open(algebra, call, first, call->count - first, false));
    TRY(algebra_compute(algebra, call));
    if (call->command->flags & WRITES) return store_result(call, algebra);
    reply_set(call->reply, algebra->result.count);
    for (size_t i = 0; i < algebra->result.count; i++)
        reply_bulk(call->reply, algebra->result.members[i].name);
    return STATUS_OK;
}

static enum status combine(struct call *call, enum operation operation) {
    struct algebra algebra = {operation};
    enum status status = deliver(call, &algebra);
    algebra_release(&algebra);
    return status;
}

static enum status sunion(struct call *call) {
    return combine(call, OPERATION_UNION);
}

static enum status sinter(struct call *call) {
    return combine(call, OPERATION_INTERSECTION);
}

static enum status sdiff(struct call *call) {
    return combine(call, OPERATION_DIFFERENCE);
}

static enum status sintercard(struct call *call) {
    int64_t keys;
    size_t limit;
    if (!number_parse(call->args[1], &keys) || keys <= 0)
        return call_fail(call, "ERR numkeys should be greater than 0");
    if ((size_t)keys > call->count - 2)
        return call_fail(call, "ERR Number of keys can't be greater than number of args");
    TRY(algebra_parse_limit(call, 2 + (size_t)keys, &limit));
    struct algebra algebra = {OPERATION_INTERSECTION};
    enum status status = algebra_open(&algebra, call, 2, (size_t)keys, false);
    if (status == STATUS_OK) reply_integer(call->reply, (int64_t)algebra_count_common(&algebra, limit));
    algebra_release(&algebra);
    return status;
}

#define TARGET_AND_SOURCES .keys = {1, -1, 1, .access = "wr"}

const struct command set_algebra_commands[] = {
    {"sunion", sunion, .arity = -2, .flags = READS, .keys = {1, -1, 1}},
    {"sinter", sinter, .arity = -2, .flags = READS, .keys = {1, -1, 1}},
    {"sdiff", sdiff, .arity = -2, .flags = READS, .keys = {1, -1, 1}},
    {"sunionstore", sunion, .arity = -3, .flags = WRITES | GROWS, TARGET_AND_SOURCES},
    {"sinterstore", sinter, .arity = -3, .flags = WRITES | GROWS, TARGET_AND_SOURCES},
    {"sdiffstore", sdiff, .arity = -3, .flags = WRITES | GROWS, TARGET_AND_SOURCES},
    {"sintercard", sintercard, .arity = -3, .flags = READS, .keys.more = keys_counted_at_1},
    {0},
};
