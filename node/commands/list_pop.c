/* Commands that take elements off the ends of lists, or wait for some to take. */
#include "node/commands/families.h"
#include "node/commands/list_value.h"
#include "node/commands/pop.h"

static enum status parse_end(const struct call *call, size_t position, enum side *end) {
    *end = slice_is(call->args[position], "left") ? SIDE_FRONT : SIDE_BACK;
    return *end == SIDE_FRONT || slice_is(call->args[position], "right") ? STATUS_OK : STATUS_SYNTAX;
}

static void drop(const struct call *call, struct item *item, size_t length, enum side end, size_t count) {
    list_edit(call, item, end == SIDE_FRONT ? 0 : length - count, count,
              end == SIDE_FRONT ? CAUSE_LPOP : CAUSE_RPOP);
}

static void pop_portion(const struct call *call, struct item *item, struct portion portion) {
    struct list_reader reader;
    list_open(&reader, item->entry);
    enum side end = portion.is_from_back ? SIDE_BACK : SIDE_FRONT;
    list_seek_end(&reader, end);
    size_t count = MIN(portion.most, reader.length);
    if (portion.is_counted) {
        list_reply(call, &reader, count);
    } else {
        reply_bulk(call->reply, list_next(&reader));
    }
    /* A reply that cannot be sent takes nothing with it. */
    if (count > 0 && !call->reply->overflowed) drop(call, item, reader.length, end, count);
}

static const struct poppable lists = {VALUE_LIST, "left", "right", .single_replies = 1, pop_portion};

static enum status pop(struct call *call, bool is_from_back) {
    if (call->count > 3) return STATUS_WRONG_ARITY;
    struct portion portion = {is_from_back};
    TRY(pop_parse_count(call, &portion));
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_LIST, ACCESS_WRITE, &item));
    if (item.entry) {
        pop_portion(call, &item, portion);
    } else if (portion.is_counted) {
        reply_null_array(call->reply);
    } else {
        reply_null(call->reply);
    }
    return STATUS_OK;
}

static enum status lpop(struct call *call) {
    return pop(call, false);
}

static enum status rpop(struct call *call) {
    return pop(call, true);
}

static enum status blpop(struct call *call) {
    return pop_one_or_wait(call, &lists, false);
}

static enum status brpop(struct call *call) {
    return pop_one_or_wait(call, &lists, true);
}

static enum status lmpop(struct call *call) {
    return pop_several(call, &lists);
}

static enum status move(struct call *call, enum side from, enum side to) {
    bool blocks = call->command->flags & BLOCKS;
    struct wait wait = {.first_key = 1, .end_key = 2, .type = VALUE_LIST};
    if (blocks) TRY(call_timeout_seconds(call, call->count - 1, &wait.until));
    struct item source, target;
    struct list_reader reader;
    TRY(list_find(call, 1, ACCESS_WRITE, &source, &reader));
    if (!source.entry) {
        if (blocks && !call_is_nested(call)) return call_wait(call, wait);
        reply_null(call->reply);
        return STATUS_OK;
    }
    TRY(call_find_typed(call, 2, VALUE_LIST, ACCESS_WRITE, &target));
    bool is_rotation = source.entry == target.entry;
    list_seek_end(&reader, from);
    struct slice element = list_next(&reader);
    reply_bulk(call->reply, element);
    /* The push comes first, so that a list of one element keeps its key and deadline as it rotates. */
    pack_append(call->words, element);
    list_push(call, &target, list_length(target.entry), to);
    keyspace_refresh(call->keyspace, &source);
    drop(call, &source, reader.length + is_rotation, from, 1);
    return STATUS_OK;
}

static enum status lmove(struct call *call) {
    enum side from, to;
    TRY(parse_end(call, 3, &from));
    TRY(parse_end(call, 4, &to));
    return move(call, from, to);
}

static enum status rpoplpush(struct call *call) {
    return move(call, SIDE_BACK, SIDE_FRONT);
}

#define SOURCE_AND_TARGET .keys = {1, 2, 1, .access = "bw"}

const struct command list_pop_commands[] = {
    {"lpop", lpop, .arity = -2, .flags = WRITES | FAST, ONE_KEY},
    {"rpop", rpop, .arity = -2, .flags = WRITES | FAST, ONE_KEY},
    {"blpop", blpop, .arity = -3, .flags = WRITES | BLOCKS | LINEAR, .keys = {1, -2, 1}},
    {"brpop", brpop, .arity = -3, .flags = WRITES | BLOCKS | LINEAR, .keys = {1, -2, 1}},
    {"lmpop", lmpop, .arity = -4, .flags = WRITES | LINEAR, .keys.more = keys_counted_at_1},
    {"blmpop", lmpop, .arity = -5, .flags = WRITES | BLOCKS | LINEAR, .keys.more = keys_counted_at_2},
    {"lmove", lmove, .arity = 5, .flags = WRITES | GROWS | LINEAR, SOURCE_AND_TARGET},
    {"blmove", lmove, .arity = 6, .flags = WRITES | GROWS | BLOCKS | LINEAR, SOURCE_AND_TARGET},
    {"rpoplpush", rpoplpush, .arity = 3, .flags = WRITES | GROWS | LINEAR, SOURCE_AND_TARGET},
    {"brpoplpush", rpoplpush, .arity = 4, .flags = WRITES | GROWS | BLOCKS | LINEAR, SOURCE_AND_TARGET},
    {0},
};
