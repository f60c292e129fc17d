/* keyspace/clones.h: copies of large collections, made in slices and out of everyone's sight.
 *
 * A clone follows the edits of its source, as a full sync does, so it is current when it is whole. It is no
 * data: a node that lacks one makes it when it is taken, to the same effect. */
#pragma once

#include "keyspace/base/list.h"
#include "keyspace/types/value.h"

#define CLONE_PATIENCE SECOND /* One that has no slice for so long is given up. */

struct clones {
    struct list all;
    struct heap *heap;
    struct siphash_key secret;
};

void clones_init(struct clones *clones, struct heap *heap, struct siphash_key secret);
void clones_destroy(struct clones *clones);

bool clones_have(const struct clones *clones, struct key key);

/* In both, `source` is the collection that `key` holds. One slice returns true once the clone is whole. */
bool clones_advance(struct clones *clones, struct key key, const struct entry *source);
/* Finishes the clone, and hands it over, with an empty key and no deadline. */
struct entry *clones_take(struct clones *clones, struct key key, const struct entry *source);

void clones_drop(struct clones *clones, struct key key); /* Harmless if there is none. */
/* The source of the clone that was begun last, or NULL. */
const struct key *clones_latest(const struct clones *clones);

/* Must be given every change while there are clones. */
NEVER_INLINE void clones_follow(struct clones *clones, const struct change *change);

/* Returns when to call it again. */
struct mono_time clones_drop_forsaken(struct clones *clones, struct mono_time now);
