/* cluster/membership.h: founding a cluster, and keeping this node's own entry in it true. */
#pragma once

#include "cluster/view.h"

/* The addresses that a node starts from: its own, and the founders' or one member's. */
struct founders {
    size_t count;
    struct address addresses[FOUNDERS_MAX];
    size_t shards; /* How many they are to found. */
};

/* The same for the same addresses, in any order, and number of shards. */
uint64_t founders_digest(const struct founders *founders);
bool founders_include(const struct founders *founders, const struct address *address);
/* Whether the topology has a member at each of their addresses. */
bool founders_are_members(const struct founders *founders, const struct topology *topology);

/* Fills in the first topology, once every founder has answered and has the same list. Until then, returns
 * what is wrong with the founder at `*obstacle`. */
const char *membership_found(const struct view *view, const struct founders *founders, struct traits traits,
                             uint64_t cluster, struct topology *wish, const struct address **obstacle);

/* Enters this node at its address, in the shard of the first founder, if it is new, has lost its directory or
 * has changed. Returns whether that changed `wish`. */
bool membership_enter(const struct view *view, const struct founders *founders, struct traits traits,
                      struct topology *wish);

/* Enters the new addresses that callers have told of. Returns whether that changed `wish`. */
bool membership_follow_movers(const struct view *view, struct topology *wish);

/* For a lost majority: a new cluster of the members that were present at the order, with this node's copy as
 * its shard's only one. */
void membership_refound(const struct view *view, uint64_t cluster, struct topology *recovered);
