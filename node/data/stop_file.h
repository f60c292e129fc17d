/* node/data/stop_file.h: the bytes of the file that carries a node's data across a clean stop.
 *
 *   | "MAYFLYSF": 8 | format version: 8 | frame | frame | ... | an empty frame |
 *   frame: | length: 8 | XXH3-64 of the bytes, seeded with that of the frame before: 8 | bytes |
 *
 * Integers are little-endian. The first frame is the `struct preamble` of node/data/stop_file.c, and the
 * others are the change records of a full sync (keyspace/change.h). So a change to those records needs a new
 * version here too. */
#pragma once

#include "cluster/state.h"

enum {
    STOP_FILE_FORMAT_VERSION = 1
};

struct node;

/* An open file. Each call returns false unless it moved all the bytes. */
struct stop_medium {
    bool (*write)(struct stop_medium *medium, struct slice bytes);
    bool (*read)(struct stop_medium *medium, char *bytes, size_t length);
    uint64_t size; /* For reading. */
};

/* Whether a node that has stopped has anything to leave. */
bool stop_file_is_wanted(const struct node *node);
MUST_USE bool stop_file_write(struct node *node, struct stop_medium *medium);

/* Into a new node, before its control loop exists. `state` is its state file's, or NULL. Returns NULL, or
 * else what is wrong with the file, and then leaves the node empty. */
MUST_USE const char *stop_file_read(struct node *node, const struct state *state, struct stop_medium *medium);
