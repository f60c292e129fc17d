/* deploy/cli/doctor/examination.h: all that the doctor learns from its patients, added up. */
#pragma once

#include "deploy/cli/doctor/patients.h"
#include "deploy/cli/doctor/stampedes.h"

struct examination {
    struct patients patients; /* A leader's `source` is a place among them. */
    struct inventory inventory;
    struct figures total;
    struct prefixes lost; /* Their `keys` count the writes that removed a TTL. */
    size_t stampede_count;
    struct stampede stampedes[STAMPEDES_MAX];
    int64_t duration;
};

/* Takes one that is zeroed but for its patients. One that fails midway leaves in what it had told. */
void examine(struct examination *examination);
