/* replication/snapshot.h: a full copy of a live keyspace, with no fork.
 *
 * It walks the keys in hash order. A change to a key that the walk has passed is queued behind that key's
 * copy; a change to any other is left for the walk to find. A large collection goes in steps, between
 * which its type says what the half-made copy needs of each edit. So the queue, applied to an empty keyspace,
 * gives the data as it stood when the walk ended. */
#pragma once

#include "keyspace/keyspace.h"
#include "replication/backlog.h"

struct snapshot {
    const struct keyspace *keyspace;
    struct backlog queue;
    bool is_walking;   /* Only snapshot_walk clears this, so that the owner knows where the walk ended. */
    uint16_t database; /* With `cursor`, the first position not yet walked. */
    uint64_t cursor;
    const struct slot_range *slots; /* If the owner sets this, only these are copied. */
    bool is_spoiled;                /* A copy of some slots cannot follow a flush. */
    struct list partials;           /* Large keys that the walk has passed, and not yet copied whole. */
};

void snapshot_init(struct snapshot *snapshot, const struct keyspace *keyspace);
void snapshot_destroy(struct snapshot *snapshot);

/* Queues about one more block of keys. */
void snapshot_walk(struct snapshot *snapshot);

/* Must be given every change while the walk lasts, and may be given later ones. */
void snapshot_observe(struct snapshot *snapshot, const struct change *change);
