/* INCREX: a counter with bounds and a TTL. Integers are worked as long doubles too, which hold the sum of
 * any two exactly, so that overflow is just a value out of bounds. */
#include "node/commands/deadline.h"
#include "node/commands/decimal.h"
#include "node/commands/families.h"
#include "node/commands/string_value.h"

#include <float.h>
#include <math.h>

static_assert(LDBL_MANT_DIG >= 64, "a long double must hold the sum of two int64_t");

struct number_kind {
    bool fractional;
    long double least, most;
    enum change_cause cause;
    const char *malformed, *too_large; /* The ends of error texts. */
};

static const struct number_kind integers = {
    false, INT64_MIN, INT64_MAX, CAUSE_INCRBY, "is not an integer or out of range", "would overflow"};
static const struct number_kind floats = {
    true, -LDBL_MAX, LDBL_MAX, CAUSE_INCRBYFLOAT, "is not a valid float", "would be Infinity"};

struct request {
    struct options options;
    const struct number_kind *kind;
    long double increment, lower, upper;
    struct shard_time deadline;
};

static enum status read_number(struct call *call, const struct number_kind *kind, const char *what,
                               struct slice text, long double *value) {
    int64_t integer = 0;
    if (!(kind->fractional ? decimal_parse(text, value) : number_parse(text, &integer)))
        return call_fail(call, "ERR %s %s", what, kind->malformed);
    if (!kind->fractional) *value = integer;
    return STATUS_OK;
}

static struct slice format_number(char room[DECIMAL_TEXT_MAX], const struct number_kind *kind,
                                  long double value) {
    return kind->fractional ? decimal_format(room, value)
                            : (struct slice){room, number_format(room, (int64_t)value)};
}

static void reply_number(struct reply *reply, const struct number_kind *kind, long double value) {
    char room[DECIMAL_TEXT_MAX];
    if (!kind->fractional) {
        reply_integer(reply, (int64_t)value);
    } else if (reply->resp3) {
        reply_raw(reply, SLICE(","));
        reply_raw(reply, decimal_format(room, value));
        reply_raw(reply, SLICE("\r\n"));
    } else {
        reply_bulk(reply, decimal_format(room, value));
    }
}

/* A bound is NULL if it was not given. */
static enum status read_bounds(struct call *call, const struct slice *lower, const struct slice *upper,
                               struct request *request) {
    request->lower = request->kind->least;
    request->upper = request->kind->most;
    if (lower) TRY(read_number(call, request->kind, "LBOUND", *lower, &request->lower));
    if (upper) TRY(read_number(call, request->kind, "UBOUND", *upper, &request->upper));
    if (request->lower > request->upper) return call_fail(call, "ERR LBOUND can't be greater than UBOUND");
    return STATUS_OK;
}

static enum status read_request(struct call *call, struct request *request) {
    const unsigned known =
        ANY_INCREMENT | ANY_BOUND | OPTION_SATURATE | ANY_TIME | OPTION_PERSIST | OPTION_ENX;
    struct options *options = &request->options;
    const struct slice *lower = NULL, *upper = NULL;
    *request = (struct request){.kind = &integers, .increment = 1};
    for (size_t position = 2; position < call->count;) {
        enum option option = options_take(call, &position, known & ~options->given, options);
        if (!option) return STATUS_SYNTAX;
        const struct slice *value = &call->args[position - 1];
        if (option == OPTION_LBOUND) lower = value;
        if (option == OPTION_UBOUND) upper = value;
        if (option == OPTION_BYFLOAT) request->kind = &floats;
        if (option & ANY_INCREMENT)
            TRY(read_number(call, request->kind, "Increment", *value, &request->increment));
        if (isinf(request->increment)) return call_fail(call, "ERR BYFLOAT increment cannot be Infinity");
    }
    TRY(read_bounds(call, lower, upper, request));
    if (options->given & OPTION_ENX && !(options->given & ANY_TIME))
        return call_fail(call, "ERR ENX flag requires an expiration");
    return deadline_from_options(call, options, &request->deadline);
}

static void store_number(const struct call *call, struct item *item, const struct request *request,
                         long double value) {
    unsigned given = request->options.given;
    struct shard_time old_deadline = deadline_of(item);
    bool keeps_deadline =
        given & OPTION_ENX ? old_deadline.ms != NO_DEADLINE.ms : !(given & (ANY_TIME | OPTION_PERSIST));
    if (keeps_deadline || !deadline_has_passed(call, request->deadline)) {
        char room[DECIMAL_TEXT_MAX];
        keyspace_set(call->keyspace, item, format_number(room, request->kind, value), old_deadline,
                     request->kind->cause);
    }
    if (!keeps_deadline && item->entry) deadline_apply(call, item, request->deadline);
}

static enum status increx(struct call *call) {
    struct request request;
    struct item item;
    long double old = 0;
    TRY(read_request(call, &request));
    TRY(string_find(call, 1, ACCESS_WRITE, &item));
    const struct number_kind *kind = request.kind;
    if (item.entry) TRY(read_number(call, kind, "value", string_of(&item), &old));
    if (isinf(old)) return call_fail(call, "ERR value cannot be Infinity");

    long double sum = old + request.increment;
    long double bounded = MIN(MAX(sum, request.lower), request.upper);
    bool accepted = (isfinite(sum) && sum == bounded) || request.options.given & OPTION_SATURATE;
    long double value = accepted ? bounded : old;
    long double applied = value - old;
    if (applied < kind->least || applied > kind->most)
        return call_fail(call, "ERR applied increment %s", kind->too_large);

    if (accepted) store_number(call, &item, &request, value);
    reply_array(call->reply, 2);
    reply_number(call->reply, kind, value);
    reply_number(call->reply, kind, applied);
    return STATUS_OK;
}

const struct command increx_commands[] = {
    {"increx", increx, .arity = -2, .flags = WRITES | GROWS | FAST, ONE_KEY},
    {0},
};
