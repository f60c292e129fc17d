/* node/data/lost_ttls.h: a primary counts the writes that took a key's TTL without saying so, as a plain SET
 * does.
 *
 * PERSIST says so. Nor is a TTL lost if the key has one again when the unit ends, from the client or from a
 * rule. */
#pragma once

#include "keyspace/change.h"
#include "keyspace/inventory/prefixes.h"

struct node;

struct lost_ttls {
    uint64_t total;
    struct prefixes *prefixes; /* Their `keys` count writes. NULL until the first. */
    struct buffer noted;       /* This unit's. */
};

/* Each change with OUTCOME_LOST_DEADLINE. */
void lost_ttls_observe(struct node *node, const struct change *change);
/* Before a unit ends in which something was noted, and after the rules. */
void lost_ttls_count(struct node *node);
/* Starts again from none. */
void lost_ttls_forget(struct lost_ttls *lost);
