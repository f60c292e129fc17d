/* node/data/headroom.h: keeps a node's resident memory near its limit: it drives compaction, holds writers
 * back while that is behind, and vets the commands that make much out of little. */
#pragma once

#include "keyspace/compaction.h"
#include "node/commands/call.h"

struct headroom {
    size_t wanted;   /* By a postponed command. It comes off the limit until that has run. */
    bool is_at_hand; /* All that can be done for `wanted` has been. */
    bool has_failed; /* And that was not enough. */
    size_t reported_limit;
    struct compaction compaction;
};

void headroom_update(struct node *node); /* Sets the copy's limit and capacity from the settings. */

/* Each turn calls these in order. The second evicts, and the last returns when there is more to do. */
void headroom_before_resuming(struct node *node);
enum room headroom_reclaim(struct node *node, size_t effort);
struct mono_time headroom_step(struct node *node);

/* The limit that the shard's primary keeps to, or 0 for none; and whether this node could not hold as much.
 */
size_t headroom_shard_limit(const struct node *node);
bool headroom_is_mismatched(const struct node *node);

enum {
    HEADROOM_TRIFLE = 256 * 1024 /* So little needs no asking. */
};

MUST_USE enum status headroom_claim_much(struct call *call, size_t bytes);

/* For a command that is about to add `bytes` to the dataset, and has changed nothing yet. Fails if they
 * cannot fit. If room must be made first it postpones the command, which then runs afresh. */
MUST_USE static inline enum status headroom_claim(struct call *call, size_t bytes) {
    return LIKELY(bytes <= HEADROOM_TRIFLE) ? STATUS_OK : headroom_claim_much(call, bytes);
}

/* The same, for a string that is to reach `length`. `entry` may be NULL. */
MUST_USE static inline enum status headroom_claim_length(struct call *call, const struct entry *entry,
                                                         size_t length) {
    return LIKELY(length <= HEADROOM_TRIFLE) ? STATUS_OK
                                             : headroom_claim(call, entry_cost_of_growing(entry, length));
}

/* Inside a unit, where no living key may be evicted: whether the dataset is at most `ceiling`, or 0 for any,
 * once garbage and dead keys have gone. */
bool headroom_is_within(struct keyspace *keyspace, size_t ceiling);

/* For a transaction's command that may add data. Replies with an error, and returns false, once the dataset
 * is as far past its limit as one value from a client could take it. */
bool headroom_admits_queued(struct call *call);

/* Fails if the container has not so many bytes left for a command to work in. */
MUST_USE enum status headroom_check_scratch(struct call *call, size_t bytes);
