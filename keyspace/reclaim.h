/* keyspace/reclaim.h: the primary's deletions: sweeping dead keys, and evicting when memory is short.
 *
 * Work is budgeted in entries looked at, not in time, so that a run can be replayed. */
#pragma once

#include "keyspace/eviction.h"

enum room {
    ROOM_ENOUGH,
    ROOM_SOON, /* The budget ran out first. */
    ROOM_NONE,
};

/* No key has an earlier deadline. Far in the future if none has one. */
struct shard_time reclaim_earliest_deadline(const struct keyspace *keyspace);

/* Deletes dead keys, earliest first. Returns true once there are none left. */
bool reclaim_dead(struct keyspace *keyspace, size_t budget);

/* Deletes the keys of foreign slots, and those that died while in transit. Returns true once there are none
 * left. */
bool reclaim_strays(struct keyspace *keyspace, size_t budget);

static inline bool reclaim_is_needed(const struct keyspace *keyspace, struct memory_limit limit) {
    return limit.bytes > 0 && keyspace->heap.used > limit.bytes;
}

/* Gets back under the limit: garbage and strays go first, then dead keys, and only then the living. */
enum room reclaim_room(struct keyspace *keyspace, struct memory_limit limit, size_t budget);

/* Gives up the clone of this key, and has the replicas do the same. */
void reclaim_clone(struct keyspace *keyspace, struct key source);
