/* tests/sim/ownership.h: the invariants of slots, which tests/sim/invariants.h drives.
 *
 *   one-owner  A node that would serve a slot is in the shard to which the latest topology gives it.
 *   move       When a move is committed, each in-sync copy of the target holds what the source does. */
#pragma once

#include "cluster/topology.h"

struct machine;
struct sim;

void ownership_see_poll(struct machine *machine);
void ownership_see_choice(struct sim *sim, const struct topology *next); /* Before it becomes the latest. */
void ownership_check(struct machine *machine);
