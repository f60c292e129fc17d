/* tests/sim/resharder.h: an operator who moves slots, adds shards, and drains and removes them, by the
 * commands that the tool sends. It does not wait for a quiet moment. */
#pragma once

#include "tests/sim/session.h"

struct resharder {
    struct sim *sim;
    struct timer tick;
    struct session *sessions;
    const unsigned *first_tag; /* The busy keys have the TAGS hash tags from this one on, or from 0 on. */
    size_t doomed;             /* The shard that is being drained, or SHARDS_MAX. */
};

/* Without `cluster-enabled` it does nothing. */
void resharder_start(struct resharder *resharder, struct sim *sim, const unsigned *first_tag);
void resharder_stop(struct resharder *resharder);
void resharder_destroy(struct resharder *resharder);

/* In a settled cluster of several shards: asks for one move, and returns whether it was completed. */
bool resharder_complete_move(struct resharder *resharder, int64_t patience);
