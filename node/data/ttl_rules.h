/* node/data/ttl_rules.h: a primary gives, caps and spreads TTLs as `ttl-rule` says, in the same unit as the
 * write.
 *
 * A key is judged as its unit leaves it, so a transaction may still give it a TTL of its own. Jitter only
 * shortens a TTL, and only one that is new. */
#pragma once

#include "keyspace/change.h"
#include "keyspace/entry.h"

struct node;

struct ttl_enforcer {
    struct buffer noted; /* Keys to judge, each with the new deadline that it was given, if any. */
    struct key last;     /* The latest of them, without its name. */
    bool is_enforcing;
};

/* Each change, while there are rules. */
void ttl_rules_observe(struct node *node, const struct change *change);
/* Notes a stored key as if it had just been written with its deadline. Returns whether a rule bears on it. */
bool ttl_rules_review(struct node *node, uint16_t database, const struct entry *entry);
/* Before a unit ends in which something was noted. */
void ttl_rules_enforce(struct node *node);
