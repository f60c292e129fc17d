/* tests/sim/faults.h: things that go wrong, at random. To add one, write its function and its row in
 * faults.c.
 *
 * Each seed uses only some of the kinds, which brings out what a mix of all would drown. They never take so
 * many directories that a majority of the voters is gone, since a cluster then waits for its operator. */
#pragma once

#include "tests/sim/events.h"

struct faults {
    struct sim *sim;
    struct timer next;
    uint64_t enabled; /* A bit for each row. */
    int64_t mean_pause;
    size_t injected, lost_directories;
};

void faults_start(struct faults *faults, struct sim *sim);

/* Injects no more, ends those in effect, and starts the machines that are down. */
void faults_heal(struct faults *faults);
