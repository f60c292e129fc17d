/* Commands that combine sorted sets, and plain sets among them. */
#include "node/commands/algebra.h"
#include "node/commands/families.h"
#include "node/commands/members.h"
#include "node/resp/real.h"

#include <stdlib.h>

/* `*position` is that of the number of keys, and moves past them. */
static enum status open_operands(struct call *call, struct algebra *algebra, size_t *position) {
    int64_t keys;
    TRY(call_integer(call, (*position)++, &keys));
    if (keys < 1)
        return call_fail(call, "ERR at least 1 input key is needed for '%s' command", call->command->name);
    if ((size_t)keys > call->count - *position) return STATUS_SYNTAX;
    TRY(algebra_open(algebra, call, *position, (size_t)keys, true));
    *position += (size_t)keys;
    return STATUS_OK;
}

static enum status parse_aggregate(struct slice word, enum aggregate *aggregate) {
    *aggregate = slice_is(word, "min")   ? AGGREGATE_MIN
                 : slice_is(word, "max") ? AGGREGATE_MAX
                                         : AGGREGATE_SUM;
    return *aggregate != AGGREGATE_SUM || slice_is(word, "sum") ? STATUS_OK : STATUS_SYNTAX;
}

static enum status parse_options(struct call *call, size_t position, struct algebra *algebra,
                                 bool *with_scores) {
    bool mixes_scores = algebra->operation != OPERATION_DIFFERENCE;
    while (position < call->count) {
        struct slice word = call->args[position++];
        if (mixes_scores && call->count - position >= algebra->operand_count && slice_is(word, "weights")) {
            for (size_t i = 0; i < algebra->operand_count; i++)
                if (!real_parse(call->args[position++], &algebra->operands[i].weight))
                    return call_fail(call, "ERR weight value is not a float");
        } else if (mixes_scores && position < call->count && slice_is(word, "aggregate")) {
            TRY(parse_aggregate(call->args[position++], &algebra->aggregate));
        } else if (!(call->command->flags & WRITES) && slice_is(word, "withscores")) {
            *with_scores = true;
        } else {
            return STATUS_SYNTAX;
        }
    }
    return STATUS_OK;
}

static int compare_ranks(const void *left, const void *right) {
    const struct pooled *a = left, *b = right;
    if (a->score != b->score) return a->score < b->score ? -1 : 1;
    return slice_compare(a->name, b->name);
}

static enum status store_result(struct call *call, const struct algebra *algebra) {
    static const enum change_cause causes[] = {[OPERATION_UNION] = CAUSE_ZUNIONSTORE,
                                               [OPERATION_INTERSECTION] = CAUSE_ZINTERSTORE,
                                               [OPERATION_DIFFERENCE] = CAUSE_ZDIFFSTORE};
    const struct pool *result = &algebra->result;
    for (size_t i = 0; i < result->count; i++)
        members_pack_scored(call->words, result->members[i].name, result->members[i].score);
    TRY(call_store(
        call, 1,
        (struct change){CHANGE_ZADD, causes[algebra->operation], .value = buffer_slice(call->words)}));
    reply_integer(call->reply, (int64_t)result->count);
    return STATUS_OK;
}

static enum status deliver(struct call *call, struct algebra *algebra) {
    size_t position = call->command->flags & WRITES ? 2 : 1;
    bool with_scores = false;
    TRY(open_operands(call, algebra, &position));
    TRY(parse_options(call, position, algebra, &with_scores));
    TRY(algebra_compute(algebra, call));
    struct pool *result = &algebra->result;
    if (result->count > 1) qsort(result->members, result->count, sizeof *result->members, compare_ranks);
    if (call->command->flags & WRITES) return store_result(call, algebra);

    enum member_form form = members_form(call, with_scores);
    members_reply_header(call->reply, form, result->count);
    for (size_t i = 0; i < result->count; i++)
        members_reply_one(call->reply, form, result->members[i].name, result->members[i].score);
    return STATUS_OK;
}

static enum status deliver_count(struct call *call, struct algebra *algebra) {
    size_t position = 1, limit;
    TRY(open_operands(call, algebra, &position));
    TRY(algebra_parse_limit(call, position, &limit));
    reply_integer(call->reply, (int64_t)algebra_count_common(algebra, limit));
    return STATUS_OK;
}

static enum status combine(struct call *call, enum operation operation,
                           enum status (*run)(struct call *call, struct algebra *algebra)) {
    struct algebra algebra = {operation};
    enum status status = run(call, &algebra);
    algebra_release(&algebra);
    return status;
}

static enum status zunion(struct call *call) {
    return combine(call, OPERATION_UNION, deliver);
}

static enum status zinter(struct call *call) {
    return combine(call, OPERATION_INTERSECTION, deliver);
}

static enum status zdiff(struct call *call) {
    return combine(call, OPERATION_DIFFERENCE, deliver);
}

static enum status zintercard(struct call *call) {
    return combine(call, OPERATION_INTERSECTION, deliver_count);
}

#define SOURCES .keys.more = keys_counted_at_1
#define TARGET_AND_SOURCES .keys = {1, 1, 1, keys_counted_at_2, "wr"}

const struct command zset_algebra_commands[] = {
    {"zunion", zunion, .arity = -3, .flags = READS, SOURCES},
    {"zinter", zinter, .arity = -3, .flags = READS, SOURCES},
    {"zdiff", zdiff, .arity = -3, .flags = READS, SOURCES},
    {"zunionstore", zunion, .arity = -4, .flags = WRITES | GROWS, TARGET_AND_SOURCES},
    {"zinterstore", zinter, .arity = -4, .flags = WRITES | GROWS, TARGET_AND_SOURCES},
    {"zdiffstore", zdiff, .arity = -4, .flags = WRITES | GROWS, TARGET_AND_SOURCES},
    {"zintercard", zintercard, .arity = -3, .flags = READS, SOURCES},
    {0},
};
