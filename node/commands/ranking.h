/* node/commands/ranking.h: puts in order just the part of an array that is wanted. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/random.h"
#include "keyspace/base/slice.h"

/* They go by `order`, then by the bytes of `text`, and then by `position`, in which no two that tie
 * so far may be equal. */
struct contender {
    uint64_t order;
    struct slice text;
    size_t position;
};

struct ranking {
    struct contender *contenders;
    size_t count;
    bool is_descending; /* But not by position. */
    size_t first, end;  /* The wanted ranks, up to but without `end`. */
};

/* An order that agrees with that of the bytes, and settles most comparisons. */
uint64_t ranking_order_of_text(struct slice text);

/* Moves the contenders of the wanted ranks to their places. The expected time is linear, beside that of
 * sorting those. Chance protects that from unlucky input, and has no say in the result. */
void ranking_settle(const struct ranking *ranking, struct random *random);

/* For a walk up the ranks. The texts lie anywhere, so it fetches one that is some way ahead. */
static inline const struct contender *ranking_at(const struct ranking *ranking, size_t rank) {
    const size_t ahead = 16;
    if (rank + ahead < ranking->count) prefetch(ranking->contenders[rank + ahead].text.data);
    return &ranking->contenders[rank];
}
