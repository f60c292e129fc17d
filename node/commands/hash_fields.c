#include "node/commands/hash_fields.h"

#include "node/commands/deadline.h"

#define LATEST_UNIX_MS (((int64_t)1 << 46) - 1) /* Redis's limit for a field, in the year 4199. */

void hash_expire_fields(const struct call *call, struct item *item, struct fields fields) {
    struct shard_time now = call->keyspace->now;
    call->words->length = 0;
    for (size_t i = fields.first; i < fields.end; i += fields.step) {
        struct element field;
        if (dictionary_find(item->entry, call->args[i], DICTIONARY_STORED, &field) &&
            element_is_dead(&field, now))
            pack_append(call->words, call->args[i]);
    }
    if (call->words->length > 0)
        keyspace_edit(call->keyspace, item,
                      (struct change){CHANGE_HDEL, CAUSE_HEXPIRED, .value = buffer_slice(call->words)});
    call->words->length = 0;
}

enum status fields_parse(struct call *call, struct fields *fields) {
    *fields = (struct fields){4, call->count, 1};
    int64_t count;
    if (!slice_is(call->args[2], "fields"))
        return call_fail(call, "ERR Mandatory argument FIELDS is missing or not at the right position");
    if (!number_parse(call->args[3], &count) || count < 1)
        return call_fail(call, "ERR Number of fields must be a positive integer");
    if ((size_t)count != fields->end - fields->first)
        return call_fail(call, "ERR The `numfields` parameter must match the number of arguments");
    return STATUS_OK;
}

/* `*position` is at FIELDS, and ends at the last word that belongs to it. */
static enum status take_fields(struct call *call, size_t *position, const char *bad_count,
                               struct fields *fields) {
    if (fields->first) return call_fail(call, "ERR FIELDS keyword specified multiple times");
    int64_t count;
    if (!number_parse(call->args[*position + 1], &count) || count < 1 || count > INT32_MAX)
        return call_fail(call, "ERR %s", bad_count);
    fields->first = *position + 2;
    fields->end = fields->first + (size_t)count * fields->step;
    *position = fields->end - 1;
    return fields->end <= call->count ? STATUS_OK : call_fail(call, "ERR wrong number of arguments");
}

static enum status parse_deadline(struct call *call, size_t position, enum option unit,
                                  struct shard_time *deadline) {
    int64_t time;
    TRY(call_integer(call, position, &time));
    if (time < 0) return call_fail(call, "ERR invalid expire time, must be >= 0");
    TRY(deadline_from_time(call, time, unit, deadline));
    return deadline_to_time(call, *deadline, OPTION_PXAT) <= LATEST_UNIX_MS ? STATUS_OK
                                                                            : STATUS_BAD_EXPIRE_TIME;
}

static enum status refuse_unknown(struct call *call, size_t position) {
    return call_fail(call, "ERR unknown argument: %.*s", QUOTED(call->args[position]));
}

static enum status require_fields(struct call *call, const struct field_request *request) {
    return request->fields.first ? STATUS_OK : call_fail(call, "ERR missing FIELDS argument");
}

enum status fields_parse_hexpire(struct call *call, enum option unit, struct field_request *request) {
    *request = (struct field_request){.fields.step = 1};
    TRY(parse_deadline(call, 2, unit, &request->deadline));
    for (size_t i = 3; i < call->count; i++) {
        if (slice_is(call->args[i], "fields")) {
            if (!request->fields.first && i + 2 >= call->count)
                return call_fail(call, "ERR FIELDS requires at least numfields and one field argument");
            TRY(take_fields(call, &i, "Parameter `numFields` should be greater than 0", &request->fields));
            continue;
        }
        unsigned condition = option_named(call->args[i]) & ANY_CONDITION;
        if (!condition) return refuse_unknown(call, i);
        request->given |= condition;
    }
    TRY(require_fields(call, request));
    if (request->given & (request->given - 1))
        return call_fail(call, "ERR Multiple condition flags specified");
    return STATUS_OK;
}

/* `untimed` is the one option that says what becomes of the deadline without giving a time. */
static enum status take_lifetime(struct call *call, size_t *position, enum option untimed,
                                 struct field_request *request) {
    enum option option = option_named(call->args[*position]) & (ANY_TIME | untimed);
    if (!option) return refuse_unknown(call, *position);
    if (request->given & (ANY_TIME | untimed))
        return call_fail(call, "ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified",
                         untimed == OPTION_PERSIST ? "PERSIST" : "KEEPTTL");
    request->given |= option;
    if (option == untimed) return STATUS_OK;
    if (++*position == call->count) return call_fail(call, "ERR missing expire time");
    return parse_deadline(call, *position, option, &request->deadline);
}

static enum option presence_named(struct slice word) {
    return slice_is(word, "fnx") ? OPTION_NX : slice_is(word, "fxx") ? OPTION_XX : OPTION_NONE;
}

static enum status parse_get_or_set(struct call *call, bool is_set, struct field_request *request) {
    *request = (struct field_request){.fields.step = is_set ? 2 : 1};
    for (size_t i = 2; i < call->count; i++) {
        if (slice_is(call->args[i], "fields")) {
            if (!request->fields.first && i + 1 == call->count) return STATUS_WRONG_ARITY;
            TRY(take_fields(call, &i, "invalid number of fields", &request->fields));
        } else if (is_set && presence_named(call->args[i])) {
            if (request->given & ANY_PRESENCE)
                return call_fail(call, "ERR Only one of FXX or FNX arguments can be specified");
            request->given |= presence_named(call->args[i]);
        } else {
            TRY(take_lifetime(call, &i, is_set ? OPTION_KEEPTTL : OPTION_PERSIST, request));
        }
    }
    return require_fields(call, request);
}

enum status fields_parse_hgetex(struct call *call, struct field_request *request) {
    return parse_get_or_set(call, false, request);
}

enum status fields_parse_hsetex(struct call *call, struct field_request *request) {
    return parse_get_or_set(call, true, request);
}
