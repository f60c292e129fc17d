#include "node/commands/pop.h"

enum status pop_parse_count(const struct call *call, struct portion *portion) {
    int64_t most = 1;
    portion->is_counted = call->count == 3;
    if (portion->is_counted && (!number_parse(call->args[2], &most) || most < 0)) return STATUS_NOT_POSITIVE;
    portion->most = (size_t)most;
    return STATUS_OK;
}

static enum status pop_first(struct call *call, const struct poppable *kind, struct wait keys,
                             struct portion portion) {
    for (size_t i = keys.first_key; i < keys.end_key; i++) {
        struct item item;
        TRY(call_find_typed(call, i, kind->type, ACCESS_WRITE, &item));
        if (!item.entry) continue;
        reply_array(call->reply, 1 + (portion.is_counted ? 1 : kind->single_replies));
        reply_bulk(call->reply, call->args[i]);
        kind->pop(call, &item, portion);
        return STATUS_OK;
    }
    if (call->command->flags & BLOCKS) return call_wait(call, keys);
    reply_null_array(call->reply);
    return STATUS_OK;
}

enum status pop_one_or_wait(struct call *call, const struct poppable *kind, bool is_from_back) {
    struct wait keys = {.first_key = 1, .end_key = call->count - 1, kind->type};
    TRY(call_timeout_seconds(call, call->count - 1, &keys.until));
    return pop_first(call, kind, keys, (struct portion){is_from_back, .most = 1});
}

static enum status parse_end_and_count(struct call *call, const struct poppable *kind, size_t position,
                                       struct portion *portion) {
    if (position >= call->count) return STATUS_SYNTAX;
    bool is_from_back = slice_is(call->args[position], kind->back);
    if (!is_from_back && !slice_is(call->args[position], kind->front)) return STATUS_SYNTAX;
    int64_t most = 1;
    if (++position + 1 < call->count && slice_is(call->args[position], "count")) {
        if (!number_parse(call->args[position + 1], &most) || most <= 0)
            return call_fail(call, "ERR count should be greater than 0");
        position += 2;
    }
    *portion = (struct portion){is_from_back, .is_counted = true, (size_t)most};
    return position == call->count ? STATUS_OK : STATUS_SYNTAX;
}

enum status pop_several(struct call *call, const struct poppable *kind) {
    bool blocks = call->command->flags & BLOCKS;
    size_t first_key = blocks ? 3 : 2;
    int64_t count;
    if (!number_parse(call->args[first_key - 1], &count) || count <= 0)
        return call_fail(call, "ERR numkeys should be greater than 0");
    struct wait keys = {.first_key = first_key, .end_key = first_key + (size_t)count, kind->type};
    struct portion portion = {0};
    TRY(parse_end_and_count(call, kind, keys.end_key, &portion));
    if (blocks) TRY(call_timeout_seconds(call, 1, &keys.until));
    return pop_first(call, kind, keys, portion);
}
