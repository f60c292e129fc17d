/* cluster/wish.h: what this node thinks the topology should be. Consensus works toward that. */
#pragma once

#include "cluster/cluster.h"

/* Fills in `wish`. Returns false if the topology is that already, or nothing can be done; the log then says,
 * now and again, what is in the way. */
bool wish_form(struct cluster *cluster, const struct view *view, struct topology *wish);
