/* BITFIELD and BITFIELD_RO: integers of any width, at any bit of a string. */
#include "node/commands/bitmap.h"
#include "node/commands/families.h"
#include "node/commands/string_patch.h"
#include "node/data/headroom.h"

enum action {
    ACTION_GET,
    ACTION_SET,
    ACTION_INCRBY,
    ACTION_OVERFLOW,
    ACTIONS,
};

enum overflow {
    OVERFLOW_WRAP,
    OVERFLOW_SAT,
    OVERFLOW_FAIL,
    OVERFLOWS,
};

struct field {
    size_t offset; /* In bits. */
    unsigned width;
    bool is_signed;
};

struct operation {
    enum action action;
    enum overflow overflow;
    struct field field;
    int64_t operand;
};

/* Returns `count` if it is none of them. */
static unsigned choice_of(struct slice word, const char *const *names, unsigned count) {
    unsigned choice = 0;
    while (choice < count && !slice_is(word, names[choice])) choice++;
    return choice;
}

static enum status parse_field(struct call *call, struct slice type, struct slice offset,
                               struct field *field) {
    int64_t width;
    field->is_signed = type.length > 0 && type.data[0] == 'i';
    if (type.length == 0 || (!field->is_signed && type.data[0] != 'u') ||
        !number_parse(slice_skip(type, 1), &width) || width < 1 || width > (field->is_signed ? 64 : 63))
        return call_fail(call, "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not "
                               "supported but i64 is.");
    field->width = (unsigned)width;
    bool counts_fields = offset.length > 0 && offset.data[0] == '#';
    return bitmap_parse_offset(call, slice_skip(offset, counts_fields), counts_fields ? field->width : 1,
                               &field->offset);
}

/* Moves past one subcommand. What it does not name stays as it was in `operation`. */
static enum status parse_operation(struct call *call, size_t *position, struct operation *operation) {
    static const char *const actions[] = {"get", "set", "incrby", "overflow"};
    static const size_t lengths[] = {3, 4, 4, 2};
    static const char *const overflows[] = {"wrap", "sat", "fail"};
    const struct slice *args = call->args + *position;
    operation->action = choice_of(args[0], actions, ACTIONS);
    if (operation->action == ACTIONS || *position + lengths[operation->action] > call->count)
        return STATUS_SYNTAX;
    *position += lengths[operation->action];
    if (operation->action == ACTION_OVERFLOW) {
        operation->overflow = choice_of(args[1], overflows, OVERFLOWS);
        return operation->overflow < OVERFLOWS ? STATUS_OK
                                               : call_fail(call, "ERR Invalid OVERFLOW type specified");
    }
    TRY(parse_field(call, args[1], args[2], &operation->field));
    return operation->action == ACTION_GET ? STATUS_OK
                                           : call_integer(call, *position - 1, &operation->operand);
}

static size_t end_byte_of(struct field field) {
    return (field.offset + field.width + 7) / 8;
}

/* The bytes that hold a field, at most nine, as one number. */
static __int128 read_window(struct slice value, struct field field) {
    __int128 window = 0;
    for (size_t at = field.offset / 8; at < end_byte_of(field); at++)
        window = window << 8 | (at < value.length ? (uint8_t)value.data[at] : 0);
    return window;
}

static void write_window(const struct call *call, struct item *item, struct field field, __int128 window,
                         enum change_cause *cause) {
    char bytes[sizeof window];
    size_t length = end_byte_of(field) - field.offset / 8;
    for (size_t i = length; i > 0; window >>= 8) bytes[--i] = (char)window;
    string_patch(call, item, field.offset / 8, (struct slice){bytes, length}, cause);
}

static void perform(const struct call *call, struct item *item, const struct operation *operation,
                    enum change_cause *cause) {
    struct field field = operation->field;
    size_t shift = 8 * end_byte_of(field) - field.offset - field.width;
    __int128 mask = ((__int128)1 << field.width) - 1;
    __int128 least = field.is_signed ? -(mask + 1) / 2 : 0, most = least + mask;
    __int128 window = read_window(string_of(item), field);
    __int128 old = (((window >> shift) - least) & mask) + least, next = old;
    if (operation->action == ACTION_INCRBY) next += operation->operand;
    if (operation->action == ACTION_SET)
        next = field.is_signed ? (__int128)operation->operand : (__int128)(uint64_t)operation->operand;
    if (next < least || next > most) {
        if (operation->overflow == OVERFLOW_FAIL) {
            reply_null(call->reply);
            return;
        }
        next = operation->overflow == OVERFLOW_WRAP ? ((next - least) & mask) + least
               : next < least                       ? least
                                                    : most;
    }
    if (next != old) write_window(call, item, field, window ^ ((old ^ next) & mask) << shift, cause);
    reply_integer(call->reply, (int64_t)(operation->action == ACTION_INCRBY ? next : old));
}

static enum status bitfield(struct call *call) {
    struct buffer *operations = call->words;
    struct operation operation = {.overflow = OVERFLOW_WRAP};
    size_t needed = 0; /* The string grows to hold every field that is written, even in vain. */
    for (size_t position = 2; position < call->count;) {
        TRY(parse_operation(call, &position, &operation));
        if (operation.action == ACTION_OVERFLOW) continue;
        if (operation.action != ACTION_GET) needed = MAX(needed, end_byte_of(operation.field));
        BUFFER_PUSH(operations, operation);
    }
    if (needed > 0 && !(call->command->flags & WRITES))
        return call_fail(call, "ERR BITFIELD_RO only supports the GET subcommand");
    if (needed > STRING_MAX) return STATUS_STRING_TOO_LONG;
    struct item item;
    enum change_cause cause = CAUSE_SETBIT;
    TRY(string_find(call, 1, needed > 0 ? ACCESS_WRITE : ACCESS_READ, &item));
    TRY(headroom_claim_length(call, item.entry, needed));
    if (needed > string_of(&item).length) string_patch(call, &item, needed - 1, SLICE("\0"), &cause);
    reply_array(call->reply, operations->length / sizeof operation);
    for (size_t at = 0; at < operations->length; at += sizeof operation)
        perform(call, &item, (const void *)(operations->data + at), &cause);
    return STATUS_OK;
}

const struct command bitfield_commands[] = {
    {"bitfield", bitfield, .arity = -2, .flags = WRITES | GROWS, ONE_KEY},
    {"bitfield_ro", bitfield, .arity = -2, .flags = READS | FAST, ONE_KEY},
    {0},
};
