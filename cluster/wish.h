/* cluster/wish.h: what this node thinks the topology should be. Consensus works toward that. */
#pragma once

#include "cluster/cluster.h"

enum wish_kind {
    WISH_NONE,     /* The topology is right, or nothing can be done; the log then says what is in the way. */
    WISH_OF_SHARD, /* Only a takeover of our shard, or a change of its in-sync set. */
    WISH_OTHER,
};

enum wish_kind wish_form(struct cluster *cluster, const struct view *view, struct topology *wish);

/* Adds other shards' petitions to what wish_form made. Returns whether there were any. */
bool wish_for_others(const struct cluster *cluster, const struct view *view, enum wish_kind own,
                     struct topology *wish);
