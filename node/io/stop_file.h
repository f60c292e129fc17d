/* node/io/stop_file.h: keeps the stop file (node/data/stop_file.h) in a node's directory. */
#pragma once

#include "node/node.h"

/* Loads the stop file, if there is one that fits, and either way takes it away for good. Returns false, with
 * a message for the operator, only if that cannot be done. `state` is the state file's, or NULL. */
MUST_USE bool stop_file_load(struct node *node, const struct state *state, struct buffer *problem);

/* For a node that has stopped. On failure appends a message for the operator, and leaves no file. */
MUST_USE bool stop_file_save(struct node *node, struct buffer *problem);
