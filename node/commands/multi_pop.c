#include "node/commands/multi_pop.h"

enum status multi_pop_parse(struct call *call, enum value_type type, const char *front, const char *back,
                            struct multi_pop *pop) {
    bool blocks = call->command->flags & BLOCKS;
    size_t position = blocks ? 2 : 1;
    int64_t keys;
    if (!number_parse(call->args[position++], &keys) || keys <= 0)
        return call_fail(call, "ERR numkeys should be greater than 0");
    *pop = (struct multi_pop){{.first_key = position, .end_key = position + (size_t)keys, type}, .most = 1};

    position = pop->wait.end_key;
    if (position >= call->count) return STATUS_SYNTAX;
    pop->is_from_back = slice_is(call->args[position], back);
    if (!pop->is_from_back && !slice_is(call->args[position], front)) return STATUS_SYNTAX;
    if (++position + 1 < call->count && slice_is(call->args[position], "count")) {
        if (!number_parse(call->args[position + 1], &pop->most) || pop->most <= 0)
            return call_fail(call, "ERR count should be greater than 0");
        position += 2;
    }
    if (position != call->count) return STATUS_SYNTAX;
    return blocks ? call_timeout_seconds(call, 1, &pop->wait.until) : STATUS_OK;
}
