/* Commands that take the lowest or highest members of sorted sets, or wait for some to take. */
#include "node/commands/families.h"
#include "node/commands/members.h"
#include "node/commands/pop.h"

/* A single member that follows a key's name gets no header. */
static void pop_as(const struct call *call, struct item *item, struct portion portion, enum member_form form,
                   bool has_header) {
    struct sorted_set set;
    sorted_set_open(&set, item->entry);
    struct span span = {0, MIN(portion.most, set.count)};
    if (portion.is_from_back) span = span_mirrored(span, set.count);
    if (has_header) members_reply_header(call->reply, form, span_length(span));
    members_reply_span(call->reply, form, &set, span, portion.is_from_back);
    /* A reply that cannot be sent takes nothing with it. */
    if (!call->reply->overflowed)
        members_remove_span(call, item, &set, span, portion.is_from_back ? CAUSE_ZPOPMAX : CAUSE_ZPOPMIN);
}

static void pop_after_key(const struct call *call, struct item *item, struct portion portion) {
    pop_as(call, item, portion, portion.is_counted ? FORM_NESTED : FORM_FLAT, portion.is_counted);
}

static const struct poppable sorted_sets = {VALUE_SORTED_SET, "min", "max", .single_replies = 2,
                                            pop_after_key};

static enum status pop(struct call *call, bool is_highest) {
    if (call->count > 3) return STATUS_SYNTAX;
    struct portion portion = {is_highest};
    struct item item;
    TRY(pop_parse_count(call, &portion));
    TRY(call_find_typed(call, 1, VALUE_SORTED_SET, ACCESS_WRITE, &item));
    pop_as(call, &item, portion, portion.is_counted ? members_form(call, true) : FORM_FLAT, true);
    return STATUS_OK;
}

static enum status zpopmin(struct call *call) {
    return pop(call, false);
}

static enum status zpopmax(struct call *call) {
    return pop(call, true);
}

static enum status bzpopmin(struct call *call) {
    return pop_one_or_wait(call, &sorted_sets, false);
}

static enum status bzpopmax(struct call *call) {
    return pop_one_or_wait(call, &sorted_sets, true);
}

static enum status zmpop(struct call *call) {
    return pop_several(call, &sorted_sets);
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
