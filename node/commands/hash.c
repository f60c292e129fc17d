/* Commands on the fields of a hash. Those that know of deadlines are in hash_ttl.c. */
#include "node/commands/decimal.h"
#include "node/commands/families.h"
#include "node/commands/hash_fields.h"
#include "node/commands/members.h"

#include <math.h>

static const struct fields only_field = {2, 3, 1};

/* Every argument after the key goes into the edit. */
static enum status edit_named(struct call *call, struct change edit, struct tally *tally) {
    size_t step = edit.kind == CHANGE_HSET ? 2 : 1;
    if (call->count % step != 0) return STATUS_WRONG_ARITY;
    struct item item;
    TRY(hash_find_for_edit(call, (struct fields){2, call->count, step}, &item));
    edit.value = call_pack(call, 2, call->count);
    *tally = keyspace_edit(call->keyspace, &item, edit);
    return STATUS_OK;
}

static enum status hset(struct call *call) {
    struct tally tally;
    TRY(edit_named(call, (struct change){CHANGE_HSET, CAUSE_HSET}, &tally));
    reply_integer(call->reply, (int64_t)tally.added);
    return STATUS_OK;
}

static enum status hmset(struct call *call) {
    TRY(edit_named(call, (struct change){CHANGE_HSET, CAUSE_HSET}, &(struct tally){0}));
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status hdel(struct call *call) {
    struct tally tally;
    TRY(edit_named(call, (struct change){CHANGE_HDEL, CAUSE_HDEL}, &tally));
    reply_integer(call->reply, (int64_t)tally.removed);
    return STATUS_OK;
}

/* The field keeps its deadline. */
static void set_only_field(const struct call *call, struct item *item, struct slice value,
                           enum change_cause cause) {
    pack_append(call->words, call->args[2]);
    pack_append(call->words, value);
    keyspace_edit(
        call->keyspace, item,
        (struct change){CHANGE_HSET, cause, .value = buffer_slice(call->words), DICTIONARY_KEEP_DEADLINE});
}

static enum status hsetnx(struct call *call) {
    struct item item;
    TRY(hash_find_for_edit(call, only_field, &item));
    bool is_new = !hash_find_field(call, &item, 2, &(struct element){0});
    if (is_new) set_only_field(call, &item, call->args[3], CAUSE_HSET);
    reply_integer(call->reply, is_new);
    return STATUS_OK;
}

static enum status hincrby(struct call *call) {
    int64_t increment, value = 0;
    struct item item;
    struct element field;
    TRY(call_integer(call, 3, &increment));
    TRY(hash_find_for_edit(call, only_field, &item));
    if (hash_find_field(call, &item, 2, &field) && !number_parse(field.value, &value))
        return call_fail(call, "ERR hash value is not an integer");
    if (__builtin_add_overflow(value, increment, &value)) return STATUS_OVERFLOW;

    char room[NUMBER_TEXT_MAX];
    set_only_field(call, &item, (struct slice){room, number_format(room, value)}, CAUSE_HINCRBY);
    reply_integer(call->reply, value);
    return STATUS_OK;
}

static enum status hincrbyfloat(struct call *call) {
    long double increment, value = 0;
    if (!decimal_parse(call->args[3], &increment)) return STATUS_NOT_FLOAT;
    if (!isfinite(increment)) return call_fail(call, "ERR value is NaN or Infinity");
    struct item item;
    struct element field;
    TRY(hash_find_for_edit(call, only_field, &item));
    if (hash_find_field(call, &item, 2, &field) && !decimal_parse(field.value, &value))
        return call_fail(call, "ERR hash value is not a float");
    value += increment;
    if (!isfinite(value)) return call_fail(call, "ERR increment would produce NaN or Infinity");

    char room[DECIMAL_TEXT_MAX];
    struct slice text = decimal_format(room, value);
    set_only_field(call, &item, text, CAUSE_HINCRBYFLOAT);
    reply_bulk(call->reply, text);
    return STATUS_OK;
}

static void reply_field(const struct call *call, const struct item *item, size_t position) {
    struct element field;
    if (hash_find_field(call, item, position, &field)) {
        reply_bulk(call->reply, field.value);
    } else {
        reply_null(call->reply);
    }
}

static enum status hget(struct call *call) {
    struct item item;
    TRY(hash_find(call, ACCESS_READ, &item));
    reply_field(call, &item, 2);
    return STATUS_OK;
}

static enum status hmget(struct call *call) {
    struct item item;
    TRY(hash_find(call, ACCESS_READ, &item));
    reply_array(call->reply, call->count - 2);
    for (size_t i = 2; i < call->count; i++) reply_field(call, &item, i);
    return STATUS_OK;
}

static enum status hexists(struct call *call) {
    struct item item;
    TRY(hash_find(call, ACCESS_READ, &item));
    reply_integer(call->reply, hash_find_field(call, &item, 2, &(struct element){0}));
    return STATUS_OK;
}

static enum status hstrlen(struct call *call) {
    struct item item;
    struct element field;
    TRY(hash_find(call, ACCESS_READ, &item));
    reply_integer(call->reply, hash_find_field(call, &item, 2, &field) ? (int64_t)field.value.length : 0);
    return STATUS_OK;
}

static enum status hlen(struct call *call) {
    return members_count(call, VALUE_HASH);
}

static void reply_value(void *reply, const struct element *field) {
    reply_bulk(reply, field->value);
}

static void reply_name_and_value(void *reply, const struct element *field) {
    reply_bulk(reply, field->name);
    reply_bulk(reply, field->value);
}

static enum status list_all(struct call *call, void (*begin)(struct reply *, size_t), element_visitor *show) {
    struct item item;
    TRY(hash_find(call, ACCESS_READ, &item));
    begin(call->reply, dictionary_count(item.entry, call->keyspace->now));
    dictionary_each(item.entry, call->keyspace->now, show, call->reply);
    return STATUS_OK;
}

static enum status hkeys(struct call *call) {
    return list_all(call, reply_array, members_reply_name);
}

static enum status hvals(struct call *call) {
    return list_all(call, reply_array, reply_value);
}

static enum status hgetall(struct call *call) {
    return list_all(call, reply_map, reply_name_and_value);
}

const struct command hash_commands[] = {
    {"hset", hset, .arity = -4, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w"), .element = 2},
    {"hmset", hmset, .arity = -4, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"hdel", hdel, .arity = -3, .flags = WRITES | FAST, ONE_KEY_FOR("w"), .element = 2},
    {"hsetnx", hsetnx, .arity = 4, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w"), .element = 2},
    {"hincrby", hincrby, .arity = 4, .flags = WRITES | GROWS | FAST, ONE_KEY, .element = 2},
    {"hincrbyfloat", hincrbyfloat, .arity = 4, .flags = WRITES | GROWS | FAST, ONE_KEY, .element = 2},
    {"hget", hget, .arity = 3, .flags = READS | FAST, ONE_KEY, .element = 2},
    {"hmget", hmget, .arity = -3, .flags = READS | FAST, ONE_KEY, .element = 2},
    {"hexists", hexists, .arity = 3, .flags = READS | FAST, ONE_KEY_FOR("-"), .element = 2},
    {"hstrlen", hstrlen, .arity = 3, .flags = READS | FAST, ONE_KEY_FOR("-"), .element = 2},
    {"hlen", hlen, .arity = 2, .flags = READS | FAST, ONE_KEY_FOR("-")},
    {"hkeys", hkeys, .arity = 2, .flags = READS | LINEAR, ONE_KEY},
    {"hvals", hvals, .arity = 2, .flags = READS | LINEAR, ONE_KEY},
    {"hgetall", hgetall, .arity = 2, .flags = READS | LINEAR, ONE_KEY},
    {0},
};
