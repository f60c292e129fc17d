/* cluster/promises.h: this node's promises not to help replace a primary. Its lease is made of those. */
#pragma once

#include "cluster/view.h"

struct promises {
    struct promise {
        struct mono_time until;
        struct mono_time renewable_at; /* Until then, a promise to a replaced primary still binds us. */
    } to_shard[SHARDS_MAX];
};

/* Our last incarnation may have made some just before it died, which run `until` then. */
void promises_init(struct promises *promises, struct mono_time until);

/* To the primary of that shard. Returns for how long: 0 if we cannot yet. */
int64_t promises_renew(struct promises *promises, const struct view *view, size_t shard);

/* Turns our promises to the primaries that `next` replaces into promises to their successors. */
void promises_transfer(struct promises *promises, const struct view *view, const struct topology *next);

/* Whether we must not help to replace that shard's primary, which may be this node. */
bool promises_protect(const struct promises *promises, const struct view *view, size_t shard);

static inline struct mono_time promises_to_own_shard(const struct promises *promises,
                                                     const struct view *view) {
    return promises->to_shard[view->shard_index].until;
}
