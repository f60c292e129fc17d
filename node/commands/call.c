#include "node/commands/call.h"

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
    case STATUS_FAILED: break;
    case STATUS_WRONG_ARITY: call_fail(call, "ERR wrong number of arguments for '%s' command", name); break;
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
