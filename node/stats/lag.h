/* node/stats/lag.h: how far behind its primary each other copy of the shard is.
 *
 * Replication knows only the replicas that are connected or awaited. This remembers the rest, so that the
 * lag of one that is cut off goes on growing. */
#pragma once

#include "cluster/mandate.h"

struct lag {
    uint64_t node;
    bool is_connected, is_in_sync;
    uint64_t offset;               /* The last that it is known to have applied. */
    struct mono_time behind_since; /* When the write after that was made. Zero if there is none. */
    struct mono_time heard_at;
};

struct lags {
    uint64_t epoch;
    size_t count;
    struct lag of[REPLICAS_MAX];
};

struct node;

/* Call it at least once a heartbeat, and before reading. Only a primary has any. */
void lags_update(struct node *node);

static inline int64_t lag_age(const struct lag *lag, struct mono_time now) {
    return lag->behind_since.us == 0 ? 0 : MAX(mono_since(now, lag->behind_since), 0);
}
