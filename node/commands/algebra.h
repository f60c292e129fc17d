/* node/commands/algebra.h: unions, intersections and differences of sets and sorted sets.
 * A member of a plain set has the score 1. */
#pragma once

#include "node/commands/pool.h"

enum operation {
    OPERATION_UNION,
    OPERATION_INTERSECTION,
    OPERATION_DIFFERENCE,
};

enum aggregate {
    AGGREGATE_SUM,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
};

struct operand {
    const struct entry *entry; /* NULL if there is no such key. */
    size_t position, size;
    double weight;
};

/* The name lasts until an operand's key changes. */
typedef void algebra_visitor(void *context, struct slice name, double score);

struct algebra {
    enum operation operation;
    enum aggregate aggregate;
    bool has_scores; /* Otherwise they are not worked out. */
    struct operand *operands;
    size_t operand_count;
    size_t count; /* Of the result's members, so far. */

    struct pool pool;
    algebra_visitor *visit;
    void *context;
};

/* Start as `{operation}`, and release it whatever this returns. Looks up `count` keys from `first` on: sets,
 * or with `has_scores` sorted sets too. */
MUST_USE enum status algebra_open(struct algebra *algebra, const struct call *call, size_t first,
                                  size_t count);
void algebra_release(struct algebra *algebra);

/* Visits the result's members, in no order. Fails before the first if there is too little memory to work in.
 */
MUST_USE enum status algebra_compute(struct algebra *algebra, struct call *call, algebra_visitor *visit,
                                     void *context);
/* The quick way for a few small sets of integers: leaves the result in an empty pack, in numeric order.
 * Returns false, and does nothing, for other operands. */
MUST_USE bool algebra_merge_integers(struct algebra *algebra, struct buffer *pack);

/* For SINTERCARD and ZINTERCARD, whose options start at `position`. */
MUST_USE enum status algebra_parse_limit(struct call *call, size_t position, size_t *limit);
size_t algebra_count_common(struct algebra *algebra, const struct call *call, size_t limit);
