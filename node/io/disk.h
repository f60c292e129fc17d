/* node/io/disk.h: the real files behind node/config/disk.h. */
#pragma once

#include "node/config/disk.h"

#include <uv.h>

/* Appends a small file's bytes. Returns 0, or an errno value. */
MUST_USE int file_read(int directory, const char *path, struct buffer *bytes);

extern const struct disk blocking_disk; /* For start-up: it takes no jobs. */

/* Runs jobs on a loop's thread pool. It must outlast loop_finish. */
struct disk_queue {
    struct disk disk;
    uv_loop_t *loop;
    uv_work_t work;
    struct list waiting;
    struct disk_job *running;
    bool is_abandoned; /* Set it when the node goes. The jobs that were accepted still do their work. */
};

void disk_queue_init(struct disk_queue *queue, uv_loop_t *loop);
