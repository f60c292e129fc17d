/* tests/sim/history.h: the checkers that judge only what clients saw. They search for an order of one pair's
 * operations that the model explains.
 *
 *   linearizability  What primaries answered has such an order, which respects real time and each pipeline.
 * So no acknowledged write is lost, no key outlives its TTL or dies early, and none that was reported gone
 * comes back. replica-read     Each read on a replica fits into it, after all that had been answered when the
 * read was sent. The read may also show writes in flight, even ones that were then lost.
 *
 * A write of unknown outcome happened before the next acknowledged write, or never. */
#pragma once

#include "tests/sim/model.h"

enum {
    HISTORY_MAX = 512 /* Operations on one pair. */
};

struct sim;

/* `operations` are in the order sent. Those that do not bear on `pair` are passed over. */
void history_check(struct sim *sim, const struct operation *operations, size_t count, unsigned pair);
