/* node/io/state_file.h: keeps cluster.state (cluster/state.h) in a node's directory. Each save replaces it
 * whole, and is on disk before it is reported. */
#pragma once

#include "cluster/cluster.h"
#include "node/io/loop.h"

struct state_file {
    struct storage storage;
    struct loop *loop;
    struct cluster *cluster; /* Told of each save's outcome. */
    int directory;           /* Locked, so that no two processes vote as one node. */
    bool exists;
    struct state state; /* As it was found. */
    uv_work_t work;
    struct slice saving;
    int error, last_error;
};

/* On failure appends a message for the operator to `problem`. */
MUST_USE bool state_file_open(struct state_file *file, struct loop *loop, const char *directory,
                              struct buffer *problem);
