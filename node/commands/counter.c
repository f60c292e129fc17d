/* Strings as numbers. A missing key counts as zero, and an existing one keeps its TTL. */
#include "node/commands/deadline.h"
#include "node/commands/decimal.h"
#include "node/commands/families.h"
#include "node/commands/string_value.h"

#include <math.h>

HOT NEVER_INLINE static enum status add(struct call *call, int64_t increment) {
    struct item item;
    TRY(string_find(call, 1, ACCESS_WRITE, &item));
    int64_t value = 0;
    if (item.entry && !number_parse(string_of(&item), &value)) return STATUS_NOT_INTEGER;
    if (__builtin_add_overflow(value, increment, &value)) return STATUS_OVERFLOW;

    char room[NUMBER_TEXT_MAX];
    struct slice text = {room, number_format(room, value)};
    keyspace_set(call->keyspace, &item, text, deadline_of(&item), CAUSE_INCRBY);
    reply_integer(call->reply, value);
    return STATUS_OK;
}

static enum status incr(struct call *call) {
    return add(call, 1);
}

static enum status decr(struct call *call) {
    return add(call, -1);
}

static enum status incrby(struct call *call) {
    int64_t increment;
    TRY(call_integer(call, 2, &increment));
    return add(call, increment);
}

static enum status decrby(struct call *call) {
    int64_t decrement;
    TRY(call_integer(call, 2, &decrement));
    if (decrement == INT64_MIN) return call_fail(call, "ERR decrement would overflow");
    return add(call, -decrement);
}

static enum status incrbyfloat(struct call *call) {
    struct item item;
    TRY(string_find(call, 1, ACCESS_WRITE, &item));
    long double value = 0, increment;
    if ((item.entry && !decimal_parse(string_of(&item), &value)) || !decimal_parse(call->args[2], &increment))
        return STATUS_NOT_FLOAT;
    value += increment;
    if (!isfinite(value)) return call_fail(call, "ERR increment would produce NaN or Infinity");

    char room[DECIMAL_TEXT_MAX];
    struct slice text = decimal_format(room, value);
    keyspace_set(call->keyspace, &item, text, deadline_of(&item), CAUSE_INCRBYFLOAT);
    reply_bulk(call->reply, text);
    return STATUS_OK;
}

const struct command counter_commands[] = {
    {"incr", incr, .arity = 2, .flags = WRITES | GROWS | FAST, ONE_KEY},
    {"decr", decr, .arity = 2, .flags = WRITES | GROWS | FAST, ONE_KEY},
    {"incrby", incrby, .arity = 3, .flags = WRITES | GROWS | FAST, ONE_KEY},
    {"decrby", decrby, .arity = 3, .flags = WRITES | GROWS | FAST, ONE_KEY},
    {"incrbyfloat", incrbyfloat, .arity = 3, .flags = WRITES | GROWS | FAST, ONE_KEY},
    {0},
};
