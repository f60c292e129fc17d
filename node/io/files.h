/* node/io/files.h: the files that a node reads and writes. */
#pragma once

#include "cluster/cluster.h"
#include "node/io/loop.h"

/* Appends a small file's bytes. Returns 0, or an errno value. */
MUST_USE int file_read(int directory, const char *path, struct buffer *bytes);

/* The cluster state file. Each save replaces it whole, and is on disk before it is reported. */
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
