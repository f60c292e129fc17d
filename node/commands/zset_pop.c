/* Commands that take the lowest or highest members of sorted sets, or wait for some to take. */
#include "node/commands/families.h"
#include "node/commands/members.h"
#include "node/commands/multi_pop.h"

/* What a command takes from a sorted set. */
struct portion {
    bool is_highest;
    int64_t most;
    enum member_form form;
    bool is_array; /* Otherwise it follows the key's name in the same array. */
};

/* Replies with the portion, and removes it. */
static void pop_portion(const struct call *call, struct item *item, struct portion portion) {
    struct sorted_set set;
    sorted_set_open(&set, item->entry);
    size_t count = MIN((size_t)portion.most, set.count), first = portion.is_highest ? set.count - count : 0;
    struct span span = {first, first + count};
    if (portion.is_array) members_reply_header(call->reply, portion.form, count);
    members_reply_span(call->reply, portion.form, &set, span, portion.is_highest);
    /* A reply that cannot be sent takes nothing with it. */
    if (!call->reply->overflowed)
        members_remove_span(call, item, &set, span, portion.is_highest ? CAUSE_ZPOPMAX : CAUSE_ZPOPMIN);
}

static enum status pop(struct call *call, bool is_highest) {
    if (call->count > 3) return STATUS_SYNTAX;
    struct portion portion = {is_highest, 1, FORM_FLAT, .is_array = true};
    if (call->count == 3) {
        if (!number_parse(call->args[2], &portion.most) || portion.most < 0) return STATUS_NOT_POSITIVE;
        portion.form = members_form(call, true);
    }
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_SORTED_SET, ACCESS_WRITE, &item));
    pop_portion(call, &item, portion);
    return STATUS_OK;
}

static enum status zpopmin(struct call *call) {
    return pop(call, false);
}

static enum status zpopmax(struct call *call) {
    return pop(call, true);
}

/* Pops from the first of the keys that exists, and names it in the reply. */
static enum status pop_first(struct call *call, struct wait keys, struct portion portion) {
    for (size_t i = keys.first_key; i < keys.end_key; i++) {
        struct item item;
        TRY(call_find_typed(call, i, VALUE_SORTED_SET, ACCESS_WRITE, &item));
        if (!item.entry) continue;
        reply_array(call->reply, portion.is_array ? 2 : 3);
        reply_bulk(call->reply, call->args[i]);
        pop_portion(call, &item, portion);
        return STATUS_OK;
    }
    if (call->command->flags & BLOCKS) return call_wait(call, keys);
    reply_null_array(call->reply);
    return STATUS_OK;
}

static enum status blocking_pop(struct call *call, bool is_highest) {
    struct wait wait = {.first_key = 1, .end_key = call->count - 1, .type = VALUE_SORTED_SET};
    TRY(call_timeout_seconds(call, call->count - 1, &wait.until));
    return pop_first(call, wait, (struct portion){is_highest, 1, FORM_FLAT});
}

static enum status bzpopmin(struct call *call) {
    return blocking_pop(call, false);
}

static enum status bzpopmax(struct call *call) {
    return blocking_pop(call, true);
}

static enum status zmpop(struct call *call) {
    struct multi_pop given;
    TRY(multi_pop_parse(call, VALUE_SORTED_SET, "min", "max", &given));
    return pop_first(call, given.wait,
                     (struct portion){given.is_from_back, given.most, FORM_NESTED, .is_array = true});
}

const struct command zset_pop_commands[] = {
    {"zpopmin", zpopmin, .arity = -2, .flags = WRITES | FAST, ONE_KEY},
    {"zpopmax", zpopmax, .arity = -2, .flags = WRITES | FAST, ONE_KEY},
    {"bzpopmin", bzpopmin, .arity = -3, .flags = WRITES | BLOCKS | FAST, .keys = {1, -2, 1}},
    {"bzpopmax", bzpopmax, .arity = -3, .flags = WRITES | BLOCKS | FAST, .keys = {1, -2, 1}},
    {"zmpop", zmpop, .arity = -4, .flags = WRITES | LINEAR, .keys.more = keys_counted_at_1},
    {"bzmpop", zmpop, .arity = -5, .flags = WRITES | BLOCKS | LINEAR, .keys.more = keys_counted_at_2},
    {0},
};
