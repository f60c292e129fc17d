/* node/io/pause.h: keeps the stop file in a node's directory, so that a clean stop is only a pause. */
#pragma once

#include "node/node.h"

/* Loads the stop file, if there is one that fits, and either way takes it away for good. Returns false, with
 * a message for the operator, only if that cannot be done. `state` is the state file's, or NULL. */
MUST_USE bool pause_resume(struct node *node, const struct state *state, struct buffer *problem);

/* For a node that has stopped. On failure appends a message for the operator, and leaves no file. */
MUST_USE bool pause_save(struct node *node, struct buffer *problem);
