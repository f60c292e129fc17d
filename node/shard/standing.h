/* node/shard/standing.h: where a node stands in its shard, as ROLE and INFO tell it. */
#pragma once

#include "node/node.h"

struct address standing_address_of(const struct node *node, uint64_t id); /* Its host is "?" if unknown. */
struct address standing_primary_address(const struct node *node);

/* Describes the replicas that are connected to this node, and returns how many. */
size_t standing_replicas(struct node *node, struct progress progress[REPLICAS_MAX]);
enum replica_state standing_link_state(const struct node *node); /* For a node that is not the primary. */
