/* Commands that set, show and clear the deadlines of a hash's fields. */
#include "node/commands/deadline.h"
#include "node/commands/families.h"
#include "node/commands/hash_fields.h"
#include "node/commands/pool.h"

enum {
    FIELD_MISSING = -2,
    FIELD_HAS_NO_DEADLINE = -1,
    FIELD_REFUSED = 0,
    FIELD_CHANGED = 1,
    FIELD_DELETED = 2,
};

#define LONG_AGO ((struct shard_time){-1})

/* Returns one of the codes above, and adds the name to the edit if that is to change the field. A command
 * makes one edit at the end, yet a name that it gives again must find the change made: hence `*is_chosen`. */
static int choose_field(const struct call *call, const struct field_request *request,
                        const struct element *field, bool *is_chosen) {
    bool deletes = deadline_has_passed(call, request->deadline);
    if (*is_chosen && deletes) return FIELD_MISSING;
    struct shard_time deadline = *is_chosen ? request->deadline : field->deadline;
    if (request->given & OPTION_PERSIST && deadline.ms == NO_DEADLINE.ms) return FIELD_HAS_NO_DEADLINE;
    if (!deadline_may_change(request->given, deadline, request->deadline)) return FIELD_REFUSED;
    if (!*is_chosen) pack_append(call->words, field->name);
    *is_chosen = true;
    return deletes ? FIELD_DELETED : FIELD_CHANGED;
}

/* For the names in `call->words`. */
static void apply_deadline(const struct call *call, struct item *item, struct shard_time deadline,
                           unsigned first_offset) {
    struct change edit = {CHANGE_HDEL, CAUSE_HDEL};
    if (!deadline_has_passed(call, deadline))
        edit =
            (struct change){CHANGE_HPEXPIREAT, deadline.ms != NO_DEADLINE.ms ? CAUSE_HEXPIRE : CAUSE_HPERSIST,
                            .number = deadline.ms};
    edit.value = buffer_slice(call->words);
    edit.first_offset = first_offset;
    if (edit.value.length > 0) keyspace_edit(call->keyspace, item, edit);
}

enum answer {
    ANSWER_CODES,
    ANSWER_VALUES,
};

/* Dead fields are never chosen, and are left to the sweep. */
static enum status retime(const struct call *call, struct item *item, const struct field_request *request,
                          enum answer answer) {
    size_t count = request->fields.end - request->fields.first;
    unsigned first_offset = 0;
    struct pool seen = pool_create(call);
    reply_array(call->reply, count);
    for (size_t i = request->fields.first; i < request->fields.end; i++) {
        struct element field;
        int code = FIELD_MISSING;
        if (hash_find_field(call, item, i, &field)) {
            if (call->words->length == 0) first_offset = dictionary_offset_of(item->entry, &field);
            code =
                choose_field(call, request, &field,
                             count > 1 ? &pool_find_or_append(&seen, field.name)->is_marked : &(bool){false});
        }
        if (answer == ANSWER_CODES) {
            reply_integer(call->reply, code);
        } else if (code == FIELD_MISSING) {
            reply_null(call->reply);
        } else {
            reply_bulk(call->reply, field.value);
        }
    }
    pool_release(&seen);
    apply_deadline(call, item, request->deadline, first_offset);
    return STATUS_OK;
}

static enum status set_deadlines(struct call *call, enum option unit) {
    struct item item;
    struct field_request request;
    TRY(hash_find(call, ACCESS_WRITE, &item));
    TRY(fields_parse_hexpire(call, unit, &request));
    return retime(call, &item, &request, ANSWER_CODES);
}

static enum status hexpire(struct call *call) {
    return set_deadlines(call, OPTION_EX);
}

static enum status hpexpire(struct call *call) {
    return set_deadlines(call, OPTION_PX);
}

static enum status hexpireat(struct call *call) {
    return set_deadlines(call, OPTION_EXAT);
}

static enum status hpexpireat(struct call *call) {
    return set_deadlines(call, OPTION_PXAT);
}

static enum status hpersist(struct call *call) {
    struct item item;
    struct field_request request = {.given = OPTION_PERSIST};
    TRY(hash_find(call, ACCESS_WRITE, &item));
    TRY(fields_parse(call, &request.fields));
    return retime(call, &item, &request, ANSWER_CODES);
}

static enum status hgetdel(struct call *call) {
    struct item item;
    struct field_request request = {.deadline = LONG_AGO};
    TRY(hash_find(call, ACCESS_WRITE, &item));
    TRY(fields_parse(call, &request.fields));
    return retime(call, &item, &request, ANSWER_VALUES);
}

static enum status hgetex(struct call *call) {
    struct item item;
    struct field_request request;
    TRY(hash_find(call, ACCESS_WRITE, &item));
    TRY(fields_parse_hgetex(call, &request));
    if (!request.given) request.given = ANY_PRESENCE; /* No field meets both, so none changes. */
    return retime(call, &item, &request, ANSWER_VALUES);
}

static bool presence_allows(const struct call *call, const struct item *item,
                            const struct field_request *request) {
    if (!(request->given & ANY_PRESENCE)) return true;
    bool must_exist = request->given & OPTION_XX;
    for (size_t i = request->fields.first; i < request->fields.end; i += 2)
        if (hash_find_field(call, item, i, &(struct element){0}) != must_exist) return false;
    return true;
}

static void set_fields(const struct call *call, struct item *item, const struct field_request *request) {
    struct fields fields = request->fields;
    struct change edit = {CHANGE_HSET, CAUSE_HSET, .value = call_pack(call, fields.first, fields.end)};
    bool deletes = deadline_has_passed(call, request->deadline);
    if (request->given & OPTION_KEEPTTL) edit.number = DICTIONARY_KEEP_DEADLINE;
    if (request->given & ANY_TIME && !deletes) {
        edit.cause = CAUSE_HSET_WITH_TTL;
        edit.number = request->deadline.ms;
    }
    keyspace_edit(call->keyspace, item, edit);
    if (!deletes) return;
    call->words->length = 0;
    for (size_t i = fields.first; i < fields.end; i += 2) pack_append(call->words, call->args[i]);
    apply_deadline(call, item, request->deadline, 0);
}

static enum status hsetex(struct call *call) {
    struct item item;
    struct field_request request;
    TRY(fields_parse_hsetex(call, &request));
    TRY(hash_find_for_edit(call, request.fields, &item));
    bool is_allowed = presence_allows(call, &item, &request);
    if (is_allowed) set_fields(call, &item, &request);
    reply_integer(call->reply, is_allowed);
    return STATUS_OK;
}

/* Unlike a key's, a field's seconds are rounded up. */
static enum status show_deadlines(struct call *call, enum option unit_of_ms, int64_t divisor) {
    struct item item;
    struct fields fields;
    TRY(hash_find(call, ACCESS_READ, &item));
    TRY(fields_parse(call, &fields));
    reply_array(call->reply, fields.end - fields.first);
    for (size_t i = fields.first; i < fields.end; i++) {
        struct element field;
        if (!hash_find_field(call, &item, i, &field)) {
            reply_integer(call->reply, FIELD_MISSING);
        } else if (field.deadline.ms == NO_DEADLINE.ms) {
            reply_integer(call->reply, FIELD_HAS_NO_DEADLINE);
        } else {
            int64_t ms = deadline_to_time(call, field.deadline, unit_of_ms);
            reply_integer(call->reply, ms / divisor + (ms % divisor > 0));
        }
    }
    return STATUS_OK;
}

static enum status httl(struct call *call) {
    return show_deadlines(call, OPTION_PX, MS_PER_SECOND);
}

static enum status hpttl(struct call *call) {
    return show_deadlines(call, OPTION_PX, 1);
}

static enum status hexpiretime(struct call *call) {
    return show_deadlines(call, OPTION_PXAT, MS_PER_SECOND);
}

static enum status hpexpiretime(struct call *call) {
    return show_deadlines(call, OPTION_PXAT, 1);
}

const struct command hash_ttl_commands[] = {
    {"hexpire", hexpire, .arity = -6, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"hpexpire", hpexpire, .arity = -6, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"hexpireat", hexpireat, .arity = -6, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"hpexpireat", hpexpireat, .arity = -6, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"hpersist", hpersist, .arity = -5, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"hgetdel", hgetdel, .arity = -5, .flags = WRITES | FAST, ONE_KEY},
    {"hgetex", hgetex, .arity = -5, .flags = WRITES | FAST, ONE_KEY},
    {"hsetex", hsetex, .arity = -6, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"httl", httl, .arity = -5, .flags = READS | FAST, ONE_KEY},
    {"hpttl", hpttl, .arity = -5, .flags = READS | FAST, ONE_KEY},
    {"hexpiretime", hexpiretime, .arity = -5, .flags = READS | FAST, ONE_KEY},
    {"hpexpiretime", hpexpiretime, .arity = -5, .flags = READS | FAST, ONE_KEY},
    {0},
};
