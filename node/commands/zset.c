/* Commands on the members of a sorted set, by name. ZSCAN and ZRANDMEMBER are in browse.c. */
#include "node/commands/families.h"
#include "node/commands/members.h"
#include "node/commands/options.h"
#include "node/commands/pool.h"
#include "node/resp/real.h"

#include <math.h>

struct addition {
    unsigned conditions; /* NX, XX, GT and LT. */
    bool counts_updates, is_increment;
    size_t first_score; /* A position. */
    double last_score;
};

static bool take_option(struct slice word, struct addition *addition) {
    if (word.length == 0 || word.data[0] <= '9') return false; /* Spares most scores the comparisons. */
    unsigned condition = option_named(word) & ANY_CONDITION;
    addition->conditions |= condition;
    if (condition) return true;
    if (slice_is(word, "ch")) return addition->counts_updates = true;
    if (slice_is(word, "incr")) return addition->is_increment = true;
    return false;
}

/* Leaves the names and scores in `call->words`. */
static enum status parse_addition(struct call *call, struct addition *addition) {
    size_t position = 2;
    while (position < call->count && take_option(call->args[position], addition)) position++;
    size_t words = call->count - position;
    unsigned exclusive = addition->conditions & ~(unsigned)OPTION_XX;
    if (words == 0 || words % 2 != 0) return STATUS_SYNTAX;
    if ((addition->conditions & ANY_PRESENCE) == ANY_PRESENCE)
        return call_fail(call, "ERR XX and NX options at the same time are not compatible");
    if (exclusive & (exclusive - 1))
        return call_fail(call, "ERR GT, LT, and/or NX options at the same time are not compatible");
    if (addition->is_increment && words > 2)
        return call_fail(call, "ERR INCR option supports a single increment-element pair");

    for (addition->first_score = position; position < call->count; position += 2) {
        if (!real_parse(call->args[position], &addition->last_score)) return STATUS_NOT_FLOAT;
        members_pack_scored(call->words, call->args[position + 1], addition->last_score);
    }
    return STATUS_OK;
}

/* NaN if there is no such member. */
static double score_of(const struct item *item, struct slice name) {
    struct element element;
    return dictionary_find(item->entry, name, DICTIONARY_STORED, &element) ? element_score(&element) : NAN;
}

static bool allows(unsigned conditions, double old, double score) {
    if (isnan(old)) return !(conditions & OPTION_XX);
    return !(conditions & OPTION_NX) && !(conditions & OPTION_GT && score <= old) &&
           !(conditions & OPTION_LT && score >= old);
}

/* Drops from `call->words` what the conditions forbid. A name that comes again sees its earlier turns. */
static void apply_conditions(const struct call *call, const struct item *item,
                             const struct addition *addition) {
    struct pool seen = pool_create(call);
    bool may_repeat = call->count - addition->first_score > 2;
    struct slice rest = buffer_slice(call->words);
    call->words->length = 0;
    for (size_t position = addition->first_score + 1; position < call->count; position += 2) {
        const char *start = rest.data;
        struct slice name = call->args[position];
        pack_take(&rest);
        double score = score_from_order(pack_number(pack_take(&rest)));
        struct pooled *member = may_repeat ? pool_find_or_append(&seen, name) : &(struct pooled){0};
        if (!member->is_marked) *member = (struct pooled){name, score_of(item, name), .is_marked = true};
        if (!allows(addition->conditions, member->score, score)) continue;
        member->score = score;
        memmove(call->words->data + call->words->length, start, (size_t)(rest.data - start));
        call->words->length += (size_t)(rest.data - start);
    }
    pool_release(&seen);
}

static struct tally put(const struct call *call, struct item *item, enum change_cause cause) {
    return keyspace_edit(call->keyspace, item,
                         (struct change){CHANGE_ZADD, cause, .value = buffer_slice(call->words)});
}

static enum status increment(struct call *call, struct item *item, const struct addition *addition) {
    struct slice name = call->args[call->count - 1];
    double old = score_of(item, name);
    double score = addition->last_score + (isnan(old) ? 0 : old);
    if (!allows(addition->conditions, old, score)) {
        reply_null(call->reply);
        return STATUS_OK;
    }
    if (isnan(score)) return call_fail(call, "ERR resulting score is not a number (NaN)");
    call->words->length = 0;
    members_pack_scored(call->words, name, score);
    put(call, item, CAUSE_ZINCR);
    reply_real(call->reply, score);
    return STATUS_OK;
}

static enum status add(struct call *call, struct addition addition) {
    struct item item;
    TRY(parse_addition(call, &addition));
    TRY(call_find_typed(call, 1, VALUE_SORTED_SET, ACCESS_WRITE, &item));
    if (addition.is_increment) return increment(call, &item, &addition);
    if (addition.conditions) apply_conditions(call, &item, &addition);
    struct tally tally = put(call, &item, CAUSE_ZADD);
    reply_integer(call->reply, (int64_t)(tally.added + (addition.counts_updates ? tally.updated : 0)));
    return STATUS_OK;
}

static enum status zadd(struct call *call) {
    return add(call, (struct addition){0});
}

static enum status zincrby(struct call *call) {
    return add(call, (struct addition){.is_increment = true});
}

static enum status zrem(struct call *call) {
    return members_edit(call, CHANGE_ZREM, CAUSE_ZREM);
}

static enum status zcard(struct call *call) {
    return members_count(call, VALUE_SORTED_SET);
}

static enum status reply_scores(struct call *call, bool is_array) {
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_SORTED_SET, ACCESS_READ, &item));
    if (is_array) reply_array(call->reply, call->count - 2);
    for (size_t i = 2; i < call->count; i++) {
        double score = score_of(&item, call->args[i]);
        if (isnan(score))
            reply_null(call->reply);
        else
            reply_real(call->reply, score);
    }
    return STATUS_OK;
}

static enum status zscore(struct call *call) {
    return reply_scores(call, false);
}

static enum status zmscore(struct call *call) {
    return reply_scores(call, true);
}

static enum status reply_rank(struct call *call, bool is_reversed) {
    if (call->count > 4) return STATUS_WRONG_ARITY;
    bool with_score = call->count == 4;
    if (with_score && !slice_is(call->args[3], "withscore")) return STATUS_SYNTAX;
    struct item item;
    struct element element;
    size_t rank;
    TRY(call_find_typed(call, 1, VALUE_SORTED_SET, ACCESS_READ, &item));
    if (!sorted_set_rank(item.entry, call->args[2], &element, &rank)) {
        (with_score ? reply_null_array : reply_null)(call->reply);
        return STATUS_OK;
    }
    if (is_reversed) rank = dictionary_count(item.entry, DICTIONARY_STORED) - 1 - rank;
    if (with_score) reply_array(call->reply, 2);
    reply_integer(call->reply, (int64_t)rank);
    if (with_score) reply_real(call->reply, element_score(&element));
    return STATUS_OK;
}

static enum status zrank(struct call *call) {
    return reply_rank(call, false);
}

static enum status zrevrank(struct call *call) {
    return reply_rank(call, true);
}

const struct command zset_commands[] = {
    {"zadd", zadd, .arity = -4, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w"), .element = -1},
    {"zincrby", zincrby, .arity = 4, .flags = WRITES | GROWS | FAST, ONE_KEY, .element = -1},
    {"zrem", zrem, .arity = -3, .flags = WRITES | FAST, ONE_KEY_FOR("w"), .element = 2},
    {"zcard", zcard, .arity = 2, .flags = READS | FAST, ONE_KEY_FOR("-")},
    {"zscore", zscore, .arity = 3, .flags = READS | FAST, ONE_KEY, .element = 2},
    {"zmscore", zmscore, .arity = -3, .flags = READS | FAST, ONE_KEY},
    {"zrank", zrank, .arity = -3, .flags = READS | FAST, ONE_KEY, .element = 2},
    {"zrevrank", zrevrank, .arity = -3, .flags = READS | FAST, ONE_KEY, .element = 2},
    {0},
};
