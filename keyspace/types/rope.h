/* keyspace/types/rope.h: a row of weighted nodes, in which the one at a given distance from the front is
 * found in logarithmic time. It is a treap. Nodes are borrowed. A rope starts zeroed, and may be moved. */
#pragma once

#include "keyspace/base/random.h"

#include <stddef.h>

enum side {
    SIDE_FRONT,
    SIDE_BACK,
};

static inline enum side side_opposite(enum side side) {
    return side == SIDE_FRONT ? SIDE_BACK : SIDE_FRONT;
}

struct rope_node {
    struct rope_node *parent, *children[2];
    size_t total; /* Its weight, and that of all below it. */
    uint32_t weight, priority;
};

struct rope {
    struct rope_node *root, *ends[2];
    struct random random;
};

/* Puts a node of no weight on that side of `neighbour`, which is NULL only if the rope is empty. */
void rope_insert(struct rope *rope, struct rope_node *neighbour, enum side side, struct rope_node *node);
void rope_remove(struct rope *rope, struct rope_node *node);
void rope_weigh(struct rope_node *node, uint32_t weight);
/* `node` is a copy that takes the place of `old`, which may be freed already. */
void rope_repoint(struct rope *rope, const struct rope_node *old, struct rope_node *node);

struct rope_node *rope_neighbour(const struct rope_node *node, enum side side); /* NULL past the end. */
/* `*distance` must be less than the total weight. It becomes the distance from the front of the node. */
struct rope_node *rope_find(const struct rope *rope, size_t *distance);
