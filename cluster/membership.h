/* cluster/membership.h: founding a cluster, and keeping this node's own entry in it true. */
#pragma once

#include "cluster/view.h"

/* The `peers` setting. */
struct founders {
    size_t count;
    struct address addresses[MEMBERS_MAX];
};

/* The same for the same addresses, in any order. */
uint64_t founders_digest(const struct founders *founders);

/* Fills in the first topology, once every founder has answered and has the same list. The first listed is
 * its primary. Until then returns false, and names in `obstacle` one that is in the way. */
bool membership_found(const struct view *view, const struct founders *founders, uint64_t cluster,
                      struct topology *wish, const struct address **obstacle);

/* Enters this node at its address, if it is new, has lost its directory or has moved. Returns whether that
 * changed `wish`. */
bool membership_enter(const struct view *view, struct topology *wish);
