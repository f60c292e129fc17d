/* Commands on a range of a sorted set. Each turns its range into a span of ranks first. */
#include "node/commands/families.h"
#include "node/commands/members.h"
#include "node/data/headroom.h"
#include "node/resp/real.h"

enum measure {
    BY_RANK,
    BY_SCORE,
    BY_NAME,
};

struct query {
    enum measure measure;
    bool is_reversed, with_scores;
    bool is_limited;
    int64_t offset, limit;
};

/* One end of a range by score or by name. */
struct bound {
    bool is_exclusive;
    double score;
    struct slice name;
    char infinity; /* For a name: '-' or '+', or else 0. */
};

static bool parse_bound(struct slice text, enum measure measure, struct bound *bound) {
    char sign = (char)(text.length > 0 ? text.data[0] : 0);
    *bound = (struct bound){.is_exclusive = sign == '('};
    if (measure == BY_SCORE) return real_parse_loosely(slice_skip(text, bound->is_exclusive), &bound->score);
    if (sign == '(' || sign == '[') {
        bound->name = slice_skip(text, 1);
        return true;
    }
    bound->infinity = sign;
    return text.length == 1 && (sign == '-' || sign == '+');
}

static size_t count_below(const struct sorted_set *set, enum measure measure, const struct bound *bound,
                          bool or_equal) {
    if (measure == BY_SCORE) return sorted_set_count_below_score(set, bound->score, or_equal);
    if (bound->infinity) return bound->infinity == '+' ? set->count : 0;
    return sorted_set_count_below_name(set, bound->name, or_equal);
}

/* A sorted set, and the part of it that a query picks. */
struct selection {
    struct item item;
    struct sorted_set set;
    struct span span;
};

/* A missing key counts as empty. */
static enum status open_set(const struct call *call, size_t key, enum access access,
                            struct selection *selection) {
    TRY(call_find_typed(call, key, VALUE_SORTED_SET, access, &selection->item));
    sorted_set_open(&selection->set, selection->item.entry);
    return STATUS_OK;
}

/* Skips `offset` of the span, counted in the query's direction, and keeps at most `limit` of the rest. */
static struct span narrow(struct span span, bool is_reversed, size_t offset, size_t limit) {
    if (offset >= span_length(span)) return (struct span){0};
    size_t length = MIN(span_length(span) - offset, limit);
    size_t first = is_reversed ? span.end - offset - length : span.first + offset;
    return (struct span){first, first + length};
}

static enum status select_by_rank(struct call *call, size_t key, const struct query *query,
                                  enum access access, struct selection *selection) {
    int64_t first, last;
    TRY(call_integer(call, key + 1, &first));
    TRY(call_integer(call, key + 2, &last));
    TRY(open_set(call, key, access, selection));
    selection->span = span_of_indexes(first, last, selection->set.count);
    if (query->is_reversed) selection->span = span_mirrored(selection->span, selection->set.count);
    return STATUS_OK;
}

/* The ends of the range follow the key. */
static enum status select_range(struct call *call, size_t key, const struct query *query, enum access access,
                                struct selection *selection) {
    enum measure measure = query->measure;
    if (measure == BY_RANK) return select_by_rank(call, key, query, access, selection);
    struct bound low, high;
    if (!parse_bound(call->args[key + 1 + query->is_reversed], measure, &low) ||
        !parse_bound(call->args[key + 2 - query->is_reversed], measure, &high)) {
        call_fail(call, "ERR min or max %s",
                  measure == BY_SCORE ? "is not a float" : "not valid string range item");
        return STATUS_FAILED;
    }
    TRY(open_set(call, key, access, selection));
    selection->span = (struct span){count_below(&selection->set, measure, &low, low.is_exclusive),
                                    count_below(&selection->set, measure, &high, !high.is_exclusive)};
    /* As unsigned numbers, a negative offset skips everything, and a negative limit keeps it. */
    if (query->is_limited)
        selection->span =
            narrow(selection->span, query->is_reversed, (size_t)query->offset, (size_t)query->limit);
    return STATUS_OK;
}

/* Only ZRANGE and ZRANGESTORE are `general`: the names of the others give their measure and direction. */
static enum status parse_query(struct call *call, size_t position, bool is_general, struct query *query) {
    while (position < call->count) {
        struct slice word = call->args[position++];
        if (!(call->command->flags & WRITES) && slice_is(word, "withscores")) {
            query->with_scores = true;
        } else if (position + 1 < call->count && slice_is(word, "limit")) {
            TRY(call_integer(call, position++, &query->offset));
            TRY(call_integer(call, position++, &query->limit));
            query->is_limited = true;
        } else if (is_general && !query->is_reversed && slice_is(word, "rev")) {
            query->is_reversed = true;
        } else if (is_general && query->measure == BY_RANK && slice_is(word, "byscore")) {
            query->measure = BY_SCORE;
        } else if (is_general && query->measure == BY_RANK && slice_is(word, "bylex")) {
            query->measure = BY_NAME;
        } else {
            return STATUS_SYNTAX;
        }
    }
    if (query->measure == BY_RANK && query->is_limited && query->limit != -1)
        return call_fail(
            call, "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
    if (query->measure == BY_NAME && query->with_scores)
        return call_fail(call, "ERR syntax error, WITHSCORES not supported in combination with BYLEX");
    return STATUS_OK;
}

static enum status reply_range(struct call *call, bool is_general, struct query query) {
    struct selection selection;
    TRY(parse_query(call, 4, is_general, &query));
    TRY(select_range(call, 1, &query, ACCESS_READ, &selection));
    enum member_form form = members_form(call, query.with_scores);
    members_reply_header(call->reply, form, span_length(selection.span));
    members_reply_span(call->reply, form, &selection.set, selection.span, query.is_reversed);
    return STATUS_OK;
}

static enum status zrange(struct call *call) {
    return reply_range(call, true, (struct query){BY_RANK});
}

static enum status zrevrange(struct call *call) {
    return reply_range(call, false, (struct query){BY_RANK, .is_reversed = true});
}

static enum status zrangebyscore(struct call *call) {
    return reply_range(call, false, (struct query){BY_SCORE});
}

static enum status zrevrangebyscore(struct call *call) {
    return reply_range(call, false, (struct query){BY_SCORE, .is_reversed = true});
}

static enum status zrangebylex(struct call *call) {
    return reply_range(call, false, (struct query){BY_NAME});
}

static enum status zrevrangebylex(struct call *call) {
    return reply_range(call, false, (struct query){BY_NAME, .is_reversed = true});
}

static void pack_member(void *pack, const struct element *element) {
    pack_append(pack, element->name);
    pack_append(pack, element->value);
}

static enum status zrangestore(struct call *call) {
    struct query query = {BY_RANK};
    struct selection selection;
    TRY(parse_query(call, 5, true, &query));
    TRY(select_range(call, 2, &query, ACCESS_READ, &selection));
    const struct entry *source = selection.item.entry;
    size_t member_bytes = source ? entry_footprint(source) / dictionary_count(source, DICTIONARY_STORED) : 0;
    TRY(headroom_check_scratch(call, member_bytes * span_length(selection.span)));
    sorted_set_each(&selection.set, selection.span, false, pack_member, call->words);
    int64_t count = (int64_t)span_length(selection.span);
    TRY(call_store(
        call, 1, (struct change){CHANGE_ZADD, CAUSE_ZRANGESTORE, .value = buffer_slice(call->words), count}));
    reply_integer(call->reply, count);
    return STATUS_OK;
}

static enum status count_range(struct call *call, enum measure measure) {
    struct selection selection;
    TRY(select_range(call, 1, &(struct query){measure}, ACCESS_READ, &selection));
    reply_integer(call->reply, (int64_t)span_length(selection.span));
    return STATUS_OK;
}

static enum status zcount(struct call *call) {
    return count_range(call, BY_SCORE);
}

static enum status zlexcount(struct call *call) {
    return count_range(call, BY_NAME);
}

static enum status remove_range(struct call *call, enum measure measure, enum change_cause cause) {
    struct selection selection;
    TRY(select_range(call, 1, &(struct query){measure}, ACCESS_WRITE, &selection));
    members_remove_span(call, &selection.item, &selection.set, selection.span, cause);
    reply_integer(call->reply, (int64_t)span_length(selection.span));
    return STATUS_OK;
}

static enum status zremrangebyrank(struct call *call) {
    return remove_range(call, BY_RANK, CAUSE_ZREMRANGEBYRANK);
}

static enum status zremrangebyscore(struct call *call) {
    return remove_range(call, BY_SCORE, CAUSE_ZREMRANGEBYSCORE);
}

static enum status zremrangebylex(struct call *call) {
    return remove_range(call, BY_NAME, CAUSE_ZREMRANGEBYLEX);
}

const struct command zset_range_commands[] = {
    {"zrange", zrange, .arity = -4, .flags = READS | LINEAR, ONE_KEY},
    {"zrevrange", zrevrange, .arity = -4, .flags = READS | LINEAR, ONE_KEY},
    {"zrangebyscore", zrangebyscore, .arity = -4, .flags = READS | LINEAR, ONE_KEY},
    {"zrevrangebyscore", zrevrangebyscore, .arity = -4, .flags = READS | LINEAR, ONE_KEY},
    {"zrangebylex", zrangebylex, .arity = -4, .flags = READS | LINEAR, ONE_KEY},
    {"zrevrangebylex", zrevrangebylex, .arity = -4, .flags = READS | LINEAR, ONE_KEY},
    {"zrangestore", zrangestore, .arity = -5, .flags = WRITES | GROWS, .keys = {1, 2, 1, .access = "wr"}},
    {"zcount", zcount, .arity = 4, .flags = READS | FAST, ONE_KEY},
    {"zlexcount", zlexcount, .arity = 4, .flags = READS | FAST, ONE_KEY},
    {"zremrangebyrank", zremrangebyrank, .arity = 4, .flags = WRITES, ONE_KEY_FOR("w")},
    {"zremrangebyscore", zremrangebyscore, .arity = 4, .flags = WRITES, ONE_KEY_FOR("w")},
    {"zremrangebylex", zremrangebylex, .arity = 4, .flags = WRITES, ONE_KEY_FOR("w")},
    {0},
};
