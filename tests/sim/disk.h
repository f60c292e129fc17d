/* tests/sim/disk.h: a machine's state file. A save is atomic, takes a while, and may fail. */
#pragma once

#include "cluster/cluster.h"
#include "tests/sim/events.h"

struct machine;

struct disk {
    struct storage storage;
    struct buffer file; /* Empty if there is none. */
    struct slice saving;
    struct timer done;
    bool has_outcome, succeeded; /* For the control loop to pick up. */
    int64_t latency, slow_until, failing_until;
};

void disk_init(struct machine *machine);

/* A save in flight may or may not have happened. */
void disk_interrupt(struct machine *machine);

/* Returns false if there is no file. */
bool disk_read(const struct disk *disk, struct state *state);
