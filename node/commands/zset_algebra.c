/* Commands that combine sorted sets, and plain sets among them. */
#include "node/commands/algebra.h"
#include "node/commands/families.h"
#include "node/commands/members.h"
#include "node/commands/ranking.h"
#include "node/resp/real.h"

/* `*position` is that of the number of keys, and moves past them. */
static enum status open_operands(struct call *call, struct algebra *algebra, size_t *position) {
    int64_t keys;
    TRY(call_integer(call, (*position)++, &keys));
    if (keys < 1)
        return call_fail(call, "ERR at least 1 input key is needed for '%s' command", call->command->name);
    if ((size_t)keys > call->count - *position) return STATUS_SYNTAX;
    TRY(algebra_open(algebra, call, *position, (size_t)keys));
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

static void enter(void *contenders, struct slice name, double score) {
    struct contender contender = {score_to_order(score), name};
    BUFFER_PUSH(contenders, contender);
}

static enum status store_result(struct call *call, enum operation operation, const struct ranking *result) {
    static const enum change_cause causes[] = {[OPERATION_UNION] = CAUSE_ZUNIONSTORE,
                                               [OPERATION_INTERSECTION] = CAUSE_ZINTERSTORE,
                                               [OPERATION_DIFFERENCE] = CAUSE_ZDIFFSTORE};
    for (size_t i = 0; i < result->count; i++) {
        const struct contender *member = ranking_at(result, i);
        members_pack_scored(call->words, member->text, score_from_order(member->order));
    }
    TRY(call_store(call, 1,
                   (struct change){CHANGE_ZADD, causes[operation], .value = buffer_slice(call->words),
                                   (int64_t)result->count}));
    reply_integer(call->reply, (int64_t)result->count);
    return STATUS_OK;
}

static enum status reply_result(const struct call *call, bool with_scores, const struct ranking *result) {
    enum member_form form = members_form(call, with_scores);
    members_reply_header(call->reply, form, result->count);
    for (size_t i = 0; i < result->count; i++) {
        const struct contender *member = ranking_at(result, i);
        members_reply_one(call->reply, form, member->text, score_from_order(member->order));
    }
    return STATUS_OK;
}

static enum status deliver(struct call *call, struct algebra *algebra) {
    bool stores = call->command->flags & WRITES, with_scores = false;
    size_t position = stores ? 2 : 1;
    struct buffer members = {.memory = call->scratch};
    TRY(open_operands(call, algebra, &position));
    TRY(parse_options(call, position, algebra, &with_scores));
    TRY(algebra_compute(algebra, call, enter, &members));
    struct ranking result = {(void *)members.data, algebra->count, .end = algebra->count};
    ranking_settle(&result, &call->keyspace->random);
    enum status status =
        stores ? store_result(call, algebra->operation, &result) : reply_result(call, with_scores, &result);
    buffer_release(&members);
    return status;
}

static enum status deliver_count(struct call *call, struct algebra *algebra) {
    size_t position = 1, limit;
    TRY(open_operands(call, algebra, &position));
    TRY(algebra_parse_limit(call, position, &limit));
    reply_integer(call->reply, (int64_t)algebra_count_common(algebra, call, limit));
    return STATUS_OK;
}

static enum status combine(struct call *call, enum operation operation,
                           enum status (*run)(struct call *call, struct algebra *algebra)) {
    struct algebra algebra = {operation, .has_scores = true};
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
