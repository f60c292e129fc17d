#include "node/commands/algebra.h"

#include "keyspace/types/sorted_set.h"
#include "node/headroom.h"

#include <math.h>
#include <stdlib.h>

enum {
    POOLED_COST = 2 * sizeof(struct pooled), /* With its slots, or the room to sort it in. */
    FEW_PROBES = 6, /* Searching a pack this often costs less than hashing all its names. */
};

enum status algebra_open(struct algebra *algebra, const struct call *call, size_t first, size_t count,
                         bool takes_sorted) {
    algebra->result = pool_create(call);
    algebra->operands = memory_allocate(call->scratch, count * sizeof *algebra->operands);
    algebra->operand_count = count;
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = call_find(call, first + i, ACCESS_READ, &(struct item){0});
        if (entry && entry->type != VALUE_SET && !(takes_sorted && entry->type == VALUE_SORTED_SET))
            return STATUS_WRONG_TYPE;
        algebra->operands[i] = (struct operand){entry, i, dictionary_count(entry, DICTIONARY_STORED), 1};
    }
    return STATUS_OK;
}

void algebra_release(struct algebra *algebra) {
    if (!algebra->operands) return;
    memory_free(algebra->result.memory, algebra->operands,
                algebra->operand_count * sizeof *algebra->operands);
    pool_release(&algebra->result);
}

static int compare_sizes(const void *left, const void *right) {
    const struct operand *a = left, *b = right;
    if (a->size != b->size) return a->size < b->size ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

/* Redis adds scores up in this order, on which the rounding depends. */
static void put_smallest_first(struct algebra *algebra) {
    qsort(algebra->operands, algebra->operand_count, sizeof *algebra->operands, compare_sizes);
}

/* One operand's turn at the members gathered so far. */
struct pass {
    struct pool *pool;
    const struct operand *operand;
    enum aggregate aggregate;
    size_t mark; /* That of the members which are still in question. */
};

static double weighted_score(const struct pass *pass, const struct element *element) {
    return pass->operand->weight * (element->value.length > 0 ? element_score(element) : 1);
}

/* Opposite infinities added up, or an infinity times zero, count as zero. */
static double zero_if_nan(double score) {
    return isnan(score) ? 0 : score;
}

/* A member's mark counts the operands, after the one that brought it, in which it was met. */
static void meet(const struct pass *pass, struct pooled *member, double score) {
    member->mark++;
    if (pass->aggregate == AGGREGATE_SUM)
        member->score = zero_if_nan(member->score + score);
    else if (pass->aggregate == AGGREGATE_MIN ? score < member->score : score > member->score)
        member->score = score;
}

static void gather(void *context, const struct element *element) {
    const struct pass *pass = context;
    pool_append(pass->pool, element->name, zero_if_nan(weighted_score(pass, element)));
}

static void merge(void *context, const struct element *element) {
    const struct pass *pass = context;
    size_t count = pass->pool->count;
    struct pooled *member = pool_find_or_append(pass->pool, element->name);
    double score = zero_if_nan(weighted_score(pass, element));
    if (pass->pool->count > count)
        member->score = score;
    else
        meet(pass, member, score);
}

static void meet_if_gathered(void *context, const struct element *element) {
    const struct pass *pass = context;
    struct pooled *member = pool_find(pass->pool, element->name);
    if (member && member->mark == pass->mark) meet(pass, member, weighted_score(pass, element));
}

/* Meets the members in question that the operand has. It goes through whichever side costs less. */
static void match(struct pass pass) {
    const struct entry *entry = pass.operand->entry;
    if (!entry) return;
    if (pass.pool->count > (dictionary_of(entry) ? pass.operand->size : FEW_PROBES)) {
        dictionary_each(entry, DICTIONARY_STORED, meet_if_gathered, &pass);
        return;
    }
    for (size_t i = 0; i < pass.pool->count; i++) {
        struct pooled *member = &pass.pool->members[i];
        struct element element;
        if (member->mark == pass.mark && dictionary_find(entry, member->name, DICTIONARY_STORED, &element))
            meet(&pass, member, weighted_score(&pass, &element));
    }
}

static void unite(struct algebra *algebra) {
    put_smallest_first(algebra);
    size_t largest = algebra->operands[algebra->operand_count - 1].size;
    pool_reserve(&algebra->result, largest + algebra->operands[0].size);
    for (size_t i = 0; i < algebra->operand_count; i++)
        dictionary_each(algebra->operands[i].entry, DICTIONARY_STORED, i == 0 ? gather : merge,
                        &(struct pass){&algebra->result, &algebra->operands[i], algebra->aggregate});
}

/* Takes the smallest operand a part at a time, so that it can stop once it has `enough`. */
static void intersect(struct algebra *algebra, size_t enough) {
    put_smallest_first(algebra);
    struct pool part = algebra->result;
    size_t buckets = MIN(enough, (size_t)SEGMENT_BUCKETS);
    uint64_t cursor = 0;
    do {
        pool_reserve(&part, MIN(algebra->operands[0].size, buckets * BUCKET_SLOTS));
        cursor = dictionary_scan(algebra->operands[0].entry, DICTIONARY_STORED, cursor, buckets, gather,
                                 &(struct pass){&part, &algebra->operands[0]});
        for (size_t i = 1; i < algebra->operand_count; i++)
            match((struct pass){&part, &algebra->operands[i], algebra->aggregate, i - 1});
        for (size_t i = 0; i < part.count; i++)
            if (part.members[i].mark == algebra->operand_count - 1)
                pool_append(&algebra->result, part.members[i].name, part.members[i].score);
        pool_release(&part);
    } while (cursor != 0 && algebra->result.count < enough);
}

static void subtract(struct algebra *algebra) {
    struct pool *pool = &algebra->result;
    for (size_t i = 1; i < algebra->operand_count; i++)
        if (algebra->operands[i].entry == algebra->operands[0].entry) return;
    pool_reserve(pool, algebra->operands[0].size);
    dictionary_each(algebra->operands[0].entry, DICTIONARY_STORED, gather,
                    &(struct pass){pool, &algebra->operands[0]});
    for (size_t i = 1; i < algebra->operand_count; i++) match((struct pass){pool, &algebra->operands[i]});
    pool_drop_marked(pool);
}

/* At worst: a place in the pool for each member that may be in the result, and for a store, a copy of it. */
static size_t scratch_needed(const struct algebra *algebra, bool stores) {
    size_t total = 0;
    for (size_t i = 0; i < (algebra->operation == OPERATION_DIFFERENCE ? 1 : algebra->operand_count); i++) {
        const struct operand *operand = &algebra->operands[i];
        size_t bytes =
            POOLED_COST * operand->size + (stores && operand->entry ? entry_footprint(operand->entry) : 0);
        total = algebra->operation == OPERATION_INTERSECTION && i > 0 ? MIN(total, bytes) : total + bytes;
    }
    return total;
}

enum status algebra_compute(struct algebra *algebra, struct call *call) {
    TRY(headroom_check_scratch(call, scratch_needed(algebra, call->command->flags & WRITES)));
    switch (algebra->operation) {
    case OPERATION_UNION: unite(algebra); break;
    case OPERATION_INTERSECTION: intersect(algebra, SIZE_MAX); break;
    case OPERATION_DIFFERENCE: subtract(algebra); break;
    }
    return STATUS_OK;
}

enum status algebra_parse_limit(struct call *call, size_t position, size_t *limit) {
    int64_t given = 0;
    for (; position < call->count; position += 2) {
        if (position + 1 == call->count || !slice_is(call->args[position], "limit")) return STATUS_SYNTAX;
        if (!number_parse(call->args[position + 1], &given) || given < 0)
            return call_fail(call, "ERR LIMIT can't be negative");
    }
    *limit = given > 0 ? (size_t)given : SIZE_MAX;
    return STATUS_OK;
}

size_t algebra_count_common(struct algebra *algebra, size_t limit) {
    intersect(algebra, limit);
    return MIN(algebra->result.count, limit);
}
