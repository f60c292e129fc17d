/* deploy/cli/changes.h: the changes that the tool asks of a cluster. Each waits until the change has been
 * made, and leaves the survey current. On failure, `problem` says why. */
#pragma once

#include "deploy/cli/survey.h"

/* Finds the member at `address`, or NULL. */
const struct standing *change_find_member(const struct survey *survey, const struct address *address,
                                          struct line *problem);

/* To `successor`, or with NULL to the fittest replica. */
MUST_USE bool change_primary(struct survey *survey, const struct standing *successor, struct line *problem);
/* It must not be the primary. */
MUST_USE bool change_remove(struct survey *survey, const struct listing *leaver, struct line *problem);
MUST_USE bool change_recover(struct survey *survey, const struct standing *survivor, bool lost_majority,
                             struct line *problem);
