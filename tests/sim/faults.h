/* tests/sim/faults.h: things that go wrong, at random. To add one, write its function and its row in
 * faults.c.
 *
 * Each seed uses only some of the kinds, which brings out what a mix of all would drown. They take a
 * directory only while a majority of the voters keeps theirs. */
#pragma once

#include "tests/sim/admin.h"

struct faults {
    struct sim *sim;
    struct timer next;
    struct admin admin;
    uint64_t enabled; /* A bit for each row. */
    int64_t mean_pause;
    size_t injected, lost_directories;
};

void faults_start(struct faults *faults, struct sim *sim);

/* Injects no more, ends those in effect, and starts the machines that are down, unless the operator
 * holds them down. */
void faults_heal(struct faults *faults);
