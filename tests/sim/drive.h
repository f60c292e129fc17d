/* tests/sim/drive.h: a machine's state file. A save is atomic, takes a while, and may fail. */
#pragma once

#include "cluster/cluster.h"
#include "tests/sim/events.h"

struct machine;

struct drive {
    struct storage storage;
    struct buffer file; /* Empty if there is none. */
    struct slice saving;
    struct timer done;
    bool has_outcome, succeeded; /* For the control loop to pick up. */
    int64_t latency, slow_until, failing_until;
};

void drive_init(struct machine *machine);

/* A save in flight may or may not have happened. */
void drive_interrupt(struct machine *machine);

/* Returns false if there is no file. */
bool drive_read(const struct drive *drive, struct state *state);
