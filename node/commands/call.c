#include "node/commands/call.h"

#include "keyspace/types/value.h"
#include "node/commands/decimal.h"
#include "node/node.h"

#include <inttypes.h>
#include <math.h>

enum status call_integer_within(struct call *call, size_t position, int64_t least, int64_t most,
                                int64_t *value) {
    TRY(call_integer(call, position, value));
    if (*value >= least && *value <= most) return STATUS_OK;
    return call_fail(call, "ERR value is out of range, value must between %" PRId64 " and %" PRId64, least,
                     most);
}

enum status call_database(struct call *call, size_t position, uint16_t *database) {
    int64_t index;
    TRY(call_integer_within(call, position, INT32_MIN, INT32_MAX, &index));
    if (index < 0 || index >= call->keyspace->options.database_count)
        return call_fail(call, "ERR DB index is out of range");
    *database = (uint16_t)index;
    return STATUS_OK;
}

struct slice call_pack(const struct call *call, size_t first, size_t end) {
    call->words->length = 0;
    for (size_t i = first; i < end; i++) pack_append(call->words, call->args[i]);
    return buffer_slice(call->words);
}

enum {
    STORED_WORD_COST = 24 /* About what a table and a tree add to each word of an edit. */
};

static size_t cost_of_storing(struct change edit) {
    size_t cost = edit.value.length;
    if (value_type_edited_by(edit.kind) == VALUE_LIST) return cost;
    for (; edit.value.length > 0; cost += STORED_WORD_COST) pack_take(&edit.value);
    return cost;
}

enum status call_store(struct call *call, size_t position, struct change edit) {
    if (edit.value.length > CHANGE_VALUE_MAX) return call_fail(call, "ERR the result is over 1 GB");
    if (edit.value.length > HEADROOM_TRIFLE / STORED_WORD_COST)
        TRY(headroom_claim(call, cost_of_storing(edit)));
    struct item item;
    if (call_find(call, position, ACCESS_WRITE, &item))
        keyspace_delete(call->keyspace, &item, edit.value.length > 0 ? CAUSE_NONE : CAUSE_COMMAND);
    if (edit.value.length > 0) keyspace_edit(call->keyspace, &item, edit);
    return STATUS_OK;
}

static enum status timeout_after(struct call *call, int64_t ms, struct mono_time *until) {
    if (ms < 0) return call_fail(call, "ERR timeout is negative");
    if (ms > INT64_MAX - call->keyspace->now.ms) return call_fail(call, "ERR timeout is out of range");
    bool is_endless = ms == 0 || ms > INT64_MAX / 2 / MILLISECOND;
    *until = is_endless ? MONO_NEVER : mono_add(call->node->now, ms * MILLISECOND);
    return STATUS_OK;
}

enum status call_timeout_seconds(struct call *call, size_t position, struct mono_time *until) {
    int64_t whole = 0;
    bool is_whole = number_parse(call->args[position], &whole);
    long double seconds = (long double)whole;
    if (!is_whole && !decimal_parse(call->args[position], &seconds))
        return call_fail(call, "ERR timeout is not a float or out of range");
    return timeout_after(call, (int64_t)fminl(fmaxl(ceill(seconds * 1000), -1), INT64_MAX), until);
}

enum status call_timeout_ms(struct call *call, size_t position, struct mono_time *until) {
    int64_t ms;
    if (!number_parse(call->args[position], &ms))
        return call_fail(call, "ERR timeout is not an integer or out of range");
    return timeout_after(call, ms, until);
}

enum status call_fail(struct call *call, const char *format, ...) {
    struct buffer text = {.memory = call->scratch};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    reply_error(call->reply, buffer_slice(&text));
    buffer_release(&text);
    return STATUS_FAILED;
}

void call_explain(struct call *call, enum status status) {
    const char *name = call->command->name;
    switch (status) {
    case STATUS_OK:
    case STATUS_FAILED:
    case STATUS_BLOCKED: break;
    case STATUS_WRONG_ARITY: call_fail(call, "ERR wrong number of arguments for '%s' command", name); break;
    case STATUS_WRONG_TYPE:
        call_fail(call, "WRONGTYPE Operation against a key holding the wrong kind of value");
        break;
    case STATUS_NOT_POSITIVE: call_fail(call, "ERR value is out of range, must be positive"); break;
    case STATUS_OVERFLOW: call_fail(call, "ERR increment or decrement would overflow"); break;
    case STATUS_SYNTAX: call_fail(call, "ERR syntax error"); break;
    case STATUS_NOT_INTEGER: call_fail(call, "ERR value is not an integer or out of range"); break;
    case STATUS_NOT_FLOAT: call_fail(call, "ERR value is not a valid float"); break;
    case STATUS_BAD_EXPIRE_TIME: call_fail(call, "ERR invalid expire time in '%s' command", name); break;
    case STATUS_NO_SUCH_KEY: call_fail(call, "ERR no such key"); break;
    case STATUS_STRING_TOO_LONG:
        call_fail(call, "ERR string exceeds maximum allowed size (proto-max-bulk-len)");
        break;
    }
}
