/* replication/throttle.h: slows a primary's writers so that one replica can catch up.
 *
 * Once the replica owes too much, writers may add only a quarter of what it takes off, but never
 * less than THROTTLE_FLOOR. A replica that cannot gain even then is given up on. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/time.h"

#define THROTTLE_FLOOR MIB /* Bytes a second. */
#define THROTTLE_PATIENCE (30 * SECOND)

struct debt_marks {
    uint64_t high; /* Past this, writers are slowed, */
    uint64_t low;  /* until the debt is down to this. */
};

struct throttle {
    uint64_t write_limit; /* Writers wait while the stream's end is past this. */
    uint64_t progress;    /* The owner adds each byte that the replica acknowledges. */
    bool pressing;
    uint64_t least_debt;
    struct mono_time gained_at, updated_at;
};

/* `debt` is what the replica has yet to acknowledge, and `end` the end of the stream. Returns false to give
 * up. */
MUST_USE bool throttle_update(struct throttle *throttle, uint64_t debt, struct debt_marks marks, uint64_t end,
                              struct mono_time now);
