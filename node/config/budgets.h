/* node/config/budgets.h: shares out the memory that the node may have. The kernel kills a process that
 * outgrows its container, so every budget, and the limit on the dataset, must fit in there together. */
#pragma once

#include "node/config/config.h"

/* Call it before anything is loaded: it lowers the defaults that are too large for this machine. */
void budgets_fit_defaults(struct config *config, struct machine_memory machine);

/* The largest dataset that the container can hold, or SIZE_MAX outside one. A replica stops at this. */
size_t budgets_capacity(const struct config *config);

/* The limit on a primary's dataset, or 0 for none. In a container it is never 0, and a replica in a container
 * of the same size has room for it. */
size_t budgets_limit(const struct config *config);
