#include "node/commands/algebra.h"

#include "keyspace/types/sorted_set.h"
#include "node/data/headroom.h"

#include <math.h>
#include <stdlib.h>

enum {
    POOLED_COST = 2 * sizeof(struct pooled), /* With its slots, or the room to sort it in. */
    FEW_PROBES = 6, /* Searching a pack this often costs less than hashing all its names. */
    /* So few may each be asked about every member of another, which needs no pool of the whole result. */
    FEW_OPERANDS = 4,
    MERGED_OPERANDS_MAX = 16, /* Each merge copies the result so far. */
};

enum status algebra_open(struct algebra *algebra, const struct call *call, size_t first, size_t count) {
    algebra->pool = pool_create(call);
    algebra->operands = memory_allocate(call->scratch, count * sizeof *algebra->operands);
    algebra->operand_count = count;
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = call_find(call, first + i, ACCESS_READ, &(struct item){0});
        if (entry && entry->type != VALUE_SET && !(algebra->has_scores && entry->type == VALUE_SORTED_SET))
            return STATUS_WRONG_TYPE;
        algebra->operands[i] = (struct operand){entry, i, dictionary_count(entry, DICTIONARY_STORED), 1};
    }
    return STATUS_OK;
}

void algebra_release(struct algebra *algebra) {
    if (!algebra->operands) return;
    memory_free(algebra->pool.memory, algebra->operands, algebra->operand_count * sizeof *algebra->operands);
    pool_release(&algebra->pool);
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

/* One operand's turn at the members in the pool. */
struct pass {
    struct algebra *algebra;
    const struct operand *operand;
};

static double weighted_score(const struct pass *pass, const struct element *element) {
    return pass->operand->weight * (element->value.length > 0 ? element_score(element) : 1);
}

/* Opposite infinities added up, or an infinity times zero, count as zero. */
static double zero_if_nan(double score) {
    return isnan(score) ? 0 : score;
}

static void meet(const struct pass *pass, struct pooled *member, const struct element *element) {
    double score = weighted_score(pass, element);
    if (pass->algebra->operation == OPERATION_UNION) score = zero_if_nan(score);
    if (pass->algebra->aggregate == AGGREGATE_SUM)
        member->score = zero_if_nan(member->score + score);
    else if (pass->algebra->aggregate == AGGREGATE_MIN ? score < member->score : score > member->score)
        member->score = score;
    member->is_marked = true;
}

static void gather(void *context, const struct element *element) {
    const struct pass *pass = context;
    pool_append(&pass->algebra->pool, element->name, zero_if_nan(weighted_score(pass, element)));
}

static void gather_or_meet(void *context, const struct element *element) {
    const struct pass *pass = context;
    struct pool *pool = &pass->algebra->pool;
    size_t count = pool->count;
    struct pooled *member = pool_find_or_append(pool, element->name);
    if (pool->count > count)
        member->score = zero_if_nan(weighted_score(pass, element));
    else
        meet(pass, member, element);
}

static void meet_if_gathered(void *context, const struct element *element) {
    const struct pass *pass = context;
    struct pooled *member = pool_find(&pass->algebra->pool, element->name);
    if (member) meet(pass, member, element);
}

static void look_up_batch(const struct pass *pass, struct pooled *members, size_t count) {
    struct element found[DICTIONARY_PREFETCH_MAX];
    for (size_t i = 0; i < count; i++) found[i].name = members[i].name;
    dictionary_find_batch(pass->operand->entry, found, count);
    for (size_t i = 0; i < count; i++)
        if (found[i].value.data) meet(pass, &members[i], &found[i]);
}

/* Meets, and so marks, the members in the pool that an operand has. It goes through the cheaper side. */
static void match(struct algebra *algebra, size_t index) {
    struct pass pass = {algebra, &algebra->operands[index]};
    const struct entry *entry = pass.operand->entry;
    const struct pool *pool = &algebra->pool;
    if (!entry) return;
    size_t most_probes = dictionary_of(entry)            ? 2 * pass.operand->size
                         : dictionary_is_integers(entry) ? pass.operand->size / 2
                                                         : FEW_PROBES;
    if (pool->count > most_probes) {
        dictionary_each(entry, DICTIONARY_STORED, meet_if_gathered, &pass);
        return;
    }
    for (size_t i = 0; i < pool->count; i += DICTIONARY_PREFETCH_MAX)
        look_up_batch(&pass, pool->members + i, MIN(pool->count - i, (size_t)DICTIONARY_PREFETCH_MAX));
}

/* Leaves in the pool those members of the operand `source` that the result takes from it. A union takes each
 * from the first operand that has it. */
static void sift(struct algebra *algebra, size_t source) {
    switch (algebra->operation) {
    case OPERATION_UNION:
        for (size_t i = 0; i < source; i++) match(algebra, i);
        pool_keep(&algebra->pool, false);
        for (size_t i = source + 1; algebra->has_scores && i < algebra->operand_count; i++) match(algebra, i);
        break;
    case OPERATION_INTERSECTION:
        for (size_t i = 1; i < algebra->operand_count; i++) {
            match(algebra, i);
            pool_keep(&algebra->pool, true);
        }
        break;
    case OPERATION_DIFFERENCE:
        for (size_t i = 1; i < algebra->operand_count; i++) match(algebra, i);
        pool_keep(&algebra->pool, false);
        break;
    }
}

static void hand_over(struct algebra *algebra) {
    struct pool *pool = &algebra->pool;
    for (size_t i = 0; algebra->visit && i < pool->count; i++)
        algebra->visit(algebra->context, pool->members[i].name, pool->members[i].score);
    algebra->count += pool->count;
    pool_clear(pool);
}

/* A part stays in the cache, and lets it stop once the result has `enough`. */
static void sift_in_parts(struct algebra *algebra, size_t source, size_t enough) {
    const struct operand *operand = &algebra->operands[source];
    size_t buckets = MIN(enough, (size_t)SEGMENT_BUCKETS);
    pool_reserve(&algebra->pool, MIN(operand->size, buckets * BUCKET_SLOTS));
    uint64_t cursor = 0;
    do {
        cursor = dictionary_scan(operand->entry, DICTIONARY_STORED, cursor, buckets, gather,
                                 &(struct pass){algebra, operand});
        sift(algebra, source);
        hand_over(algebra);
    } while (cursor != 0 && algebra->count < enough);
}

static void gather_all(struct algebra *algebra, size_t index, element_visitor *take) {
    const struct operand *operand = &algebra->operands[index];
    dictionary_each(operand->entry, DICTIONARY_STORED, take, &(struct pass){algebra, operand});
}

static void unite(struct algebra *algebra) {
    put_smallest_first(algebra);
    size_t largest = algebra->operands[algebra->operand_count - 1].size;
    if (algebra->operand_count <= FEW_OPERANDS && largest > DICTIONARY_PACK_ELEMENTS) {
        for (size_t i = 0; i < algebra->operand_count; i++) sift_in_parts(algebra, i, SIZE_MAX);
        return;
    }
    pool_reserve(&algebra->pool, largest + algebra->operands[0].size);
    for (size_t i = 0; i < algebra->operand_count; i++)
        gather_all(algebra, i, i == 0 ? gather : gather_or_meet);
    hand_over(algebra);
}

static void intersect(struct algebra *algebra, size_t enough) {
    put_smallest_first(algebra);
    sift_in_parts(algebra, 0, enough);
}

static void subtract(struct algebra *algebra) {
    for (size_t i = 1; i < algebra->operand_count; i++)
        if (algebra->operands[i].entry == algebra->operands[0].entry) return;
    if (algebra->operand_count <= FEW_OPERANDS) {
        sift_in_parts(algebra, 0, SIZE_MAX);
        return;
    }
    pool_reserve(&algebra->pool, algebra->operands[0].size);
    gather_all(algebra, 0, gather);
    sift(algebra, 0);
    hand_over(algebra);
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

enum status algebra_compute(struct algebra *algebra, struct call *call, algebra_visitor *visit,
                            void *context) {
    TRY(headroom_check_scratch(call, scratch_needed(algebra, call->command->flags & WRITES)));
    algebra->visit = visit;
    algebra->context = context;
    switch (algebra->operation) {
    case OPERATION_UNION: unite(algebra); break;
    case OPERATION_INTERSECTION: intersect(algebra, SIZE_MAX); break;
    case OPERATION_DIFFERENCE: subtract(algebra); break;
    }
    return STATUS_OK;
}

bool algebra_merge_integers(struct algebra *algebra, struct buffer *pack) {
    static const unsigned kept[] = {
        [OPERATION_UNION] = INTEGERS_FIRST_ONLY | INTEGERS_SECOND_ONLY | INTEGERS_BOTH,
        [OPERATION_INTERSECTION] = INTEGERS_BOTH,
        [OPERATION_DIFFERENCE] = INTEGERS_FIRST_ONLY,
    };
    if (algebra->operand_count > MERGED_OPERANDS_MAX) return false;
    for (size_t i = 0; i < algebra->operand_count; i++)
        if (!algebra->operands[i].entry || !dictionary_is_integers(algebra->operands[i].entry)) return false;
    buffer_append(pack, pack_elements_of(algebra->operands[0].entry));
    for (size_t i = 1; i < algebra->operand_count; i++) {
        struct slice next = pack_elements_of(algebra->operands[i].entry);
        size_t length = pack->length;
        buffer_reserve(pack, length + next.length);
        integers_merge(buffer_slice(pack), next, kept[algebra->operation], pack);
        buffer_drop_front(pack, length);
    }
    algebra->count = integers_count(buffer_slice(pack));
    return true;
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

size_t algebra_count_common(struct algebra *algebra, const struct call *call, size_t limit) {
    if (!algebra_merge_integers(algebra, call->words)) intersect(algebra, limit);
    return MIN(algebra->count, limit);
}
