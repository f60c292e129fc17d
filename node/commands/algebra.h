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

struct algebra {
    enum operation operation;
    enum aggregate aggregate;
    struct operand *operands;
    size_t operand_count;
    struct pool result; /* Its names last until an operand's key changes. */
};

/* Start as `{operation}`, and release it whatever this returns. Looks up `count` keys from `first` on: sets,
 * or with `takes_sorted` sorted sets too. */
MUST_USE enum status algebra_open(struct algebra *algebra, const struct call *call, size_t first,
                                  size_t count, bool takes_sorted);
void algebra_release(struct algebra *algebra);

/* Fills `result`, in no order. Fails if there is too little memory to work in. */
MUST_USE enum status algebra_compute(struct algebra *algebra, struct call *call);

/* For SINTERCARD and ZINTERCARD, whose options start at `position`. */
MUST_USE enum status algebra_parse_limit(struct call *call, size_t position, size_t *limit);
size_t algebra_count_common(struct algebra *algebra, size_t limit);
