/* deploy/cli/doctor/stampedes.h: finds the moments at which far more keys die than just before or after. */
#pragma once

#include "keyspace/inventory/inventory.h"

enum {
    STAMPEDES_MAX = 5
};

struct stampede {
    size_t first_span, last_span;
    uint64_t keys;
    struct pattern pattern; /* The commonest among them. The caller finds it. */
};

/* Takes SPANS counts. Lists the largest, largest first, and returns how many there are. */
size_t stampedes_find(const uint64_t *deadlines, struct stampede stampedes[STAMPEDES_MAX]);
