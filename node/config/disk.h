/* node/config/disk.h: the files of settings and users, as node/io/ offers them. */
#pragma once

#include "keyspace/base/buffer.h"
#include "keyspace/base/list.h"

struct disk;

#define DISK_FILE_MAX (4 * MIB) /* `read` takes no more. */

/* Work that may wait for the disk, and so runs on another thread. */
struct disk_job {
    void (*work)(struct disk_job *job, const struct disk *disk);
    /* Back on the keyspace loop, unless `is_abandoned`: the node is gone, and the job only frees itself. */
    void (*finish)(struct disk_job *job, bool is_abandoned);
    struct list link;
};

struct disk {
    void (*submit)(struct disk *disk, struct disk_job *job); /* Jobs run one at a time, in this order. */

    /* The rest block, so they are for a job's `work` and for start-up. Each `int` is 0 or an errno value. */
    int (*read)(const char *path, struct buffer *bytes);
    /* All at once and durably. It keeps the file's mode and owner, and follows a link. */
    int (*replace)(const char *path, struct slice bytes);
    bool (*is_public)(const char *path); /* Every user of the machine may read it. */
    /* Appends the paths that match, in order, each ended by NUL. Without wildcards, that is the pattern. */
    void (*expand)(const char *pattern, struct buffer *paths);
};

/* `read`, with a message for the operator. */
MUST_USE bool disk_read(const struct disk *disk, const char *path, struct buffer *bytes,
                        struct buffer *problem);
MUST_USE bool disk_replace(const struct disk *disk, const char *path, struct slice bytes,
                           struct buffer *problem);
