/* cluster/sharding.h: how a topology divides its members and its slots among shards, and the changes to that.
 *
 * A change that may be refused returns NULL, or the text of the error, and then leaves the topology alone. */
#pragma once

#include "cluster/topology.h"

uint16_t sharding_owner(const struct topology *topology, uint16_t slot);
struct slot_range sharding_run(const struct topology *topology, size_t index);
size_t sharding_slot_count(const struct topology *topology, uint16_t shard);
/* The shard whose move has this one as its target, or NULL. */
const struct shard *sharding_source_of(const struct topology *topology, uint16_t target);

/* Founds `count` shards of equal slots from the members, which have these incarnations and must be enough. As
 * far as that can be done, a shard's copies, and the primaries, go on different hosts. */
void sharding_found(struct topology *topology, size_t count, const uint64_t *incarnations);

/* A new shard without slots, of members that now are replicas. The first becomes its primary. */
MUST_USE const char *sharding_add(struct topology *topology, const struct identity *members, size_t count);
/* It must have no slots. Its members leave the cluster. */
MUST_USE const char *sharding_remove(struct topology *topology, uint16_t shard);

MUST_USE const char *sharding_begin_move(struct topology *topology, uint16_t source, struct slot_range slots,
                                         uint16_t target);
void sharding_commit_move(struct topology *topology, uint16_t source);
/* Ends the moves of the shards that have a new epoch. Every change of a topology ends with this. */
void sharding_drop_void_moves(struct topology *topology);
