/* Browsing a hash, a set or a sorted set: with a cursor, or at random. */
#include "keyspace/types/sorted_set.h"
#include "node/commands/cursor.h"
#include "node/commands/families.h"
#include "node/resp/real.h"

#include <inttypes.h>

enum {
    DRAWS_AT_ONCE = 4096, /* Between two looks at whether the reply has overflowed. */
    DRAWS_MAX = REPLY_MAX / (sizeof "$0\r\n\r\n" - 1),
};

struct listing {
    struct cursor cursor;
    struct buffer found; /* Elements, since a reply must start with their number. */
};

static void consider(void *context, const struct element *element) {
    struct listing *listing = context;
    if (cursor_visit(&listing->cursor, element->name)) BUFFER_PUSH(&listing->found, *element);
}

static void reply_listing(struct reply *reply, const struct listing *listing, enum value_type type) {
    const struct element *elements = (const void *)listing->found.data;
    size_t count = listing->found.length / sizeof *elements;
    bool has_values = type != VALUE_SET && !listing->cursor.omits_values;
    cursor_reply(reply, &listing->cursor);
    reply_array(reply, has_values ? 2 * count : count);
    for (size_t i = 0; i < count; i++) {
        reply_bulk(reply, elements[i].name);
        if (!has_values) continue;
        char room[REAL_TEXT_MAX]; /* Here a score is text in RESP3 too. */
        reply_bulk(reply,
                   type == VALUE_HASH ? elements[i].value : real_format(room, element_score(&elements[i])));
    }
}

static enum status scan(struct call *call, enum value_type type) {
    struct listing listing = {.found.memory = call->scratch};
    struct cursor *cursor = &listing.cursor;
    struct item item;
    TRY(cursor_parse(call, 2, cursor));
    TRY(call_find_typed(call, 1, type, ACCESS_READ, &item));
    if (item.entry)
        TRY(cursor_parse_options(call, 3, type == VALUE_HASH ? CURSOR_NOVALUES : CURSOR_NO_EXTRA, cursor));
    for (size_t step; (step = cursor_next_step(cursor));)
        cursor->hash =
            dictionary_scan(item.entry, call->keyspace->now, cursor->hash, step, consider, &listing);
    reply_listing(call->reply, &listing, type);
    buffer_release(&listing.found);
    return STATUS_OK;
}

static enum status hscan(struct call *call) {
    return scan(call, VALUE_HASH);
}

static enum status sscan(struct call *call) {
    return scan(call, VALUE_SET);
}

static enum status zscan(struct call *call) {
    return scan(call, VALUE_SORTED_SET);
}

struct draw {
    struct reply *reply;
    enum value_type type;
    bool has_values;
};

static void reply_drawn(void *context, const struct element *element) {
    const struct draw *draw = context;
    if (draw->has_values && draw->reply->resp3) reply_array(draw->reply, 2);
    reply_bulk(draw->reply, element->name);
    if (!draw->has_values) return;
    if (draw->type == VALUE_HASH) {
        reply_bulk(draw->reply, element->value);
    } else {
        reply_real(draw->reply, element_score(element));
    }
}

static void draw_some(const struct call *call, const struct entry *entry, size_t count, bool is_distinct,
                      struct draw *draw) {
    dictionary_sample(entry, call->keyspace->now, count, is_distinct, &call->keyspace->random, call->scratch,
                      reply_drawn, draw);
}

static enum status draw_one(struct call *call, struct draw *draw) {
    struct item item;
    TRY(call_find_typed(call, 1, draw->type, ACCESS_READ, &item));
    if (!item.entry) reply_null(call->reply);
    draw_some(call, item.entry, 1, false, draw);
    return STATUS_OK;
}

static enum status parse_draw(struct call *call, int64_t *count, struct draw *draw) {
    draw->has_values = call->count > 3;
    if (draw->has_values && draw->type == VALUE_SET) return STATUS_SYNTAX;
    TRY(call_integer_within(call, 2, -INT64_MAX, INT64_MAX, count));
    if (!draw->has_values) return STATUS_OK;
    if (call->count > 4 || !slice_is(call->args[3], draw->type == VALUE_HASH ? "withvalues" : "withscores"))
        return STATUS_SYNTAX;
    return imaxabs(*count) > INT64_MAX / 2 ? call_fail(call, "ERR value is out of range") : STATUS_OK;
}

/* A negative count allows repeats. */
static enum status draw_at_random(struct call *call, enum value_type type) {
    struct draw draw = {call->reply, type};
    if (call->count == 2) return draw_one(call, &draw);
    int64_t wanted = 0;
    struct item item;
    TRY(parse_draw(call, &wanted, &draw));
    TRY(call_find_typed(call, 1, type, ACCESS_READ, &item));
    if (item.entry && wanted < -DRAWS_MAX) return call_fail(call, "ERR value is out of range");

    bool is_distinct = wanted >= 0 || !item.entry;
    size_t count = (size_t)imaxabs(wanted);
    if (is_distinct) count = MIN(count, dictionary_count(item.entry, call->keyspace->now));
    reply_array(call->reply, draw.has_values && !call->reply->resp3 ? 2 * count : count);
    for (size_t some; count > 0 && !call->reply->overflowed; count -= some) {
        some = is_distinct ? count : MIN(count, DRAWS_AT_ONCE);
        draw_some(call, item.entry, some, is_distinct, &draw);
    }
    return STATUS_OK;
}

static enum status hrandfield(struct call *call) {
    return draw_at_random(call, VALUE_HASH);
}

static enum status srandmember(struct call *call) {
    return draw_at_random(call, VALUE_SET);
}

static enum status zrandmember(struct call *call) {
    return draw_at_random(call, VALUE_SORTED_SET);
}

const struct command hash_browse_commands[] = {
    {"hscan", hscan, .arity = -3, .flags = READS, ONE_KEY},
    {"hrandfield", hrandfield, .arity = -2, .flags = READS | LINEAR, ONE_KEY},
    {0},
};

const struct command set_browse_commands[] = {
    {"sscan", sscan, .arity = -3, .flags = READS, ONE_KEY},
    {"srandmember", srandmember, .arity = -2, .flags = READS | LINEAR, ONE_KEY},
    {0},
};

const struct command zset_browse_commands[] = {
    {"zscan", zscan, .arity = -3, .flags = READS, ONE_KEY},
    {"zrandmember", zrandmember, .arity = -2, .flags = READS | LINEAR, ONE_KEY},
    {0},
};
