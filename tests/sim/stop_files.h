/* tests/sim/stop_files.h: a machine's stop file, handled as node/io/stop_file.c handles a real one, and a
 * backup of an earlier one. Its checker is
 *
 * - stop-file: a damaged file is never loaded, and a whole one of the same node and cluster always is. */
#pragma once

#include "cluster/topology.h"
#include "keyspace/base/buffer.h"

struct machine;

/* What becomes of a file that is being written. */
enum stop_fate {
    STOP_WHOLE,
    STOP_KILLED, /* There is none. */
    STOP_DAMAGED,
};

/* What the checkers know of a file without reading it. */
struct provenance {
    struct identity writer;
    uint64_t cluster;
    int64_t clock_lead, clock_lag; /* How far the writer's clock may have been from the shard's. */
    bool is_damaged;
};

struct stop_files {
    struct stored_stop {
        struct buffer bytes; /* Empty if there is no file. */
        struct provenance provenance;
    } current, backup;
    enum stop_fate fate; /* Of the next. */
    uint64_t revived_in; /* The latest version in which a backup gave back a copy that the node had lost. */
};

void stop_files_init(struct machine *machine);
void stop_files_destroy(struct stop_files *files);

void stop_files_write(struct machine *machine, struct identity writer); /* Once its loops have ended. */
/* Before its control loop exists. Returns NULL unless a file was loaded. */
const struct provenance *stop_files_consume(struct machine *machine);

/* Puts the backup in the place of the current file. The machine must be down. */
void stop_files_restore(struct machine *machine);
