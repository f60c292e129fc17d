/* node/shard/readiness.h: whether a node can serve in its role. */
#pragma once

#include "node/node.h"

struct readiness {
    bool is_ready;
    const char *reason; /* For people, either way. */
};

struct readiness readiness_of(const struct node *node);
