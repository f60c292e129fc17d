/* deploy/cli/changes.h: the changes that the tool asks of a cluster. Each waits until the change has been
 * made, and leaves the survey current. On failure, `problem` says why. */
#pragma once

#include "deploy/cli/survey.h"

/* Finds the member at `address`, and moves the focus to its shard. Or NULL. */
const struct standing *change_find_member(struct survey *survey, const struct address *address,
                                          struct line *problem);

/* These three are for the shard in focus. To `successor`, or with NULL to the fittest replica. */
MUST_USE bool change_primary(struct survey *survey, const struct standing *successor, struct line *problem);
/* It must not be the primary. */
MUST_USE bool change_remove(struct survey *survey, const struct listing *leaver, struct line *problem);
MUST_USE bool change_recover(struct survey *survey, const struct standing *survivor, bool lost_majority,
                             struct line *problem);

/* Of at most SHARD_MEMBERS_MAX replicas. The first becomes the primary. */
MUST_USE bool change_add_shard(struct survey *survey, const struct standing *const *members, size_t count,
                               struct line *problem);
/* It must have no slots. */
MUST_USE bool change_remove_shard(struct survey *survey, uint16_t shard, struct line *problem);
/* From the shard in focus. It waits only until the move has begun. */
MUST_USE bool change_begin_move(struct survey *survey, struct slot_range slots, uint16_t target,
                                struct line *problem);
