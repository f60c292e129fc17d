/* deploy/cli/drill/faults.h: what the drill does to a cluster, one row for each fault. */
#pragma once

#include "deploy/cli/drill/chart.h"
#include "deploy/cli/drill/sandbox.h"
#include "deploy/cli/survey.h"

struct scene {
    struct sandbox *sandbox; /* NULL for a running cluster. */
    struct survey *survey;
    struct chart *chart;
    size_t victim;
    struct line problem; /* Set by a fault that could not be brought about. */
};

struct fault {
    const char *name, *description;
    enum duty victim;
    void (*inflict)(struct scene *scene);
    bool (*is_answered)(struct scene *scene); /* The cluster has done what the fault calls for. */
    void (*heal)(struct scene *scene);        /* NULL if it is over at once. */
    bool is_gentle;                           /* Fit for a running cluster: it needs no sandbox. */
};

enum {
    FAULT_COUNT = 6
};

extern const struct fault faults[FAULT_COUNT];
