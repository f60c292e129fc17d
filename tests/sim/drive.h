/* tests/sim/drive.h: a machine's state file. A save is atomic, takes a while, and may fail. */
#pragma once

#include "cluster/cluster.h"
#include "tests/sim/events.h"

struct machine;

struct drive {
    struct storage storage;
    struct buffer file;  /* Empty if there is none. */
    struct state *state; /* What the file says. */
    struct slice saving;
    struct timer done;
    bool has_outcome, succeeded; /* For the control loop to pick up. */
    int64_t latency, slow_until, failing_until;
};

void drive_init(struct machine *machine);
void drive_destroy(struct drive *drive);

/* A save in flight may or may not have happened. */
void drive_interrupt(struct machine *machine);

/* NULL if there is no file. */
static inline const struct state *drive_read(const struct drive *drive) {
    return drive->file.length > 0 ? drive->state : NULL;
}
