/* node/messages/crosspost.h: passes what is published in this shard on to the other shards.
 *
 * A message leaves once this shard has confirmed it, and reaches each other shard at most once, in order. A
 * shard misses messages only if it or this one loses its primary, their link breaks, or it takes none for
 * stream_patience or falls CROSSPOST_LAG_MAX behind. No publisher ever waits for another shard. */
#pragma once

#include "cluster/topology.h"
#include "replication/courier.h"

#define CROSSPOST_LAG_MAX (64 * MIB)

struct crosspost {
    uint64_t epoch;            /* In which the next three hold. */
    struct buffer unconfirmed; /* PUBLISH records. */
    size_t awaited_length;     /* So much of them may leave once the stream is confirmed */
    uint64_t awaited_offset;   /* up to here. */

    struct backlog queue; /* It exists only while there are couriers. */
    size_t courier_count;
    struct courier *couriers[SHARDS_MAX];
    struct mono_time quiet_until;
};

struct node;

void crosspost_stop(struct node *node); /* Drops everything. */

/* On a primary: a PUBLISH from a client of this shard, which has entered the stream or is about to. */
void crosspost_add(struct node *node, const struct change *message);

/* Once a loop turn, after role_step. Returns when it wants to be called again. */
struct mono_time crosspost_step(struct node *node);
