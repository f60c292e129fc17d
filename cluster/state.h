/* cluster/state.h: all that a node keeps on disk, and the bytes of that file.
 *
 *   | "MAYFLYST": 8 | format version: 8 | XXH3-64 of the rest: 8 | a State message of control.proto |
 *
 * Integers are little-endian. */
#pragma once

#include "cluster/paxos.h"

enum {
    STATE_FORMAT_VERSION = 2 /* 1 had a single shard, and is read as it is. */
};

struct state {
    uint64_t node;
    struct topology topology; /* The latest that this node knows to be chosen. */
    struct vote vote;         /* On its successor. */
    bool was_member;          /* So a node that is not one now was removed, and must not enter again. */
};

static inline bool state_was_removed(const struct state *state) {
    return state->was_member && !topology_member(&state->topology, state->node);
}

void state_clear(struct state *state, uint64_t node);
void state_copy(struct state *to, const struct state *from);

void state_encode(const struct state *state, struct buffer *file);

/* Returns NULL, or what is wrong with the file. */
MUST_USE const char *state_decode(struct slice file, struct state *state);
