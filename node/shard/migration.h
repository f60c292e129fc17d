/* node/shard/migration.h: which slots this node serves, and its part in moving them.
 *
 * A move stands in the topology, and all else follows from that. The source's replicas stop serving the slots
 * as soon as they see it. The target deletes any strays in them, and takes in a copy. When that is nearly
 * whole the source's primary stops too, and once both shards' replicas hold the rest it has the move
 * committed. Whichever way the move ends, the shard that does not own the slots deletes their keys. */
#pragma once

#include "replication/intake.h"

struct migration {
    uint64_t outgoing; /* The id of our shard's move, or 0. */
    struct mono_time seen_at, frozen_at;
    uint64_t frozen_offset;
    uint64_t ready, failed; /* For the report. A move to our shard may have failed too. */
    struct intake *intake;
};

struct node;

void migration_obey(struct node *node); /* With each new topology, before any command. */
void migration_stop(struct node *node); /* Before the primary goes. */

/* Commands on the moving slots, and on all keys, wait until the topology says where the slots have gone. */
bool migration_is_switching(const struct node *node);

/* Once a loop turn, after primary_step. Returns when it wants to be called again. */
struct mono_time migration_step(struct node *node);
