#include "keyspace/types/rope.h"

static size_t total_of(const struct rope_node *node) {
    return node ? node->total : 0;
}

static enum side side_under(const struct rope_node *parent, const struct rope_node *child) {
    return parent->children[SIDE_FRONT] == child ? SIDE_FRONT : SIDE_BACK;
}

static struct rope_node *outermost(struct rope_node *node, enum side side) {
    while (node->children[side]) node = node->children[side];
    return node;
}

static void attach(struct rope_node *parent, enum side side, struct rope_node *child) {
    parent->children[side] = child;
    if (child) child->parent = parent;
}

static void replace(struct rope *rope, struct rope_node *parent, const struct rope_node *old,
                    struct rope_node *node) {
    *(parent ? &parent->children[side_under(parent, old)] : &rope->root) = node;
    if (node) node->parent = parent;
}

/* Rotates a node above its parent. */
static void lift(struct rope *rope, struct rope_node *node) {
    struct rope_node *parent = node->parent;
    enum side side = side_under(parent, node), inner = side_opposite(side);
    replace(rope, parent->parent, parent, node);
    attach(parent, side, node->children[inner]);
    attach(node, inner, parent);
    node->total = parent->total;
    parent->total = parent->weight + total_of(parent->children[side]) + total_of(parent->children[inner]);
}

void rope_insert(struct rope *rope, struct rope_node *neighbour, enum side side, struct rope_node *node) {
    *node = (struct rope_node){.priority = (uint32_t)random_next(&rope->random)};
    if (!neighbour) {
        rope->root = rope->ends[SIDE_FRONT] = rope->ends[SIDE_BACK] = node;
        return;
    }
    if (rope->ends[side] == neighbour) rope->ends[side] = node;
    if (neighbour->children[side]) {
        attach(outermost(neighbour->children[side], side_opposite(side)), side_opposite(side), node);
    } else {
        attach(neighbour, side, node);
    }
    while (node->parent && node->parent->priority < node->priority) lift(rope, node);
}

void rope_remove(struct rope *rope, struct rope_node *node) {
    for (enum side side = SIDE_FRONT; side <= SIDE_BACK; side++)
        if (rope->ends[side] == node) rope->ends[side] = rope_neighbour(node, side_opposite(side));
    rope_weigh(node, 0);
    struct rope_node **children = node->children;
    while (children[SIDE_FRONT] && children[SIDE_BACK])
        lift(rope, children[children[SIDE_BACK]->priority > children[SIDE_FRONT]->priority]);
    replace(rope, node->parent, node, children[SIDE_FRONT] ? children[SIDE_FRONT] : children[SIDE_BACK]);
}

void rope_weigh(struct rope_node *node, uint32_t weight) {
    uint32_t old = node->weight;
    node->weight = weight;
    for (; node && weight != old; node = node->parent) node->total = node->total - old + weight;
}

void rope_repoint(struct rope *rope, const struct rope_node *old, struct rope_node *node) {
    replace(rope, node->parent, old, node);
    for (enum side side = SIDE_FRONT; side <= SIDE_BACK; side++) {
        attach(node, side, node->children[side]);
        if (rope->ends[side] == old) rope->ends[side] = node;
    }
}

struct rope_node *rope_neighbour(const struct rope_node *node, enum side side) {
    if (node->children[side]) return outermost(node->children[side], side_opposite(side));
    while (node->parent && side_under(node->parent, node) == side) node = node->parent;
    return node->parent;
}

struct rope_node *rope_find(const struct rope *rope, size_t *distance) {
    for (struct rope_node *node = rope->root;;) {
        size_t before = total_of(node->children[SIDE_FRONT]);
        if (*distance < before) {
            node = node->children[SIDE_FRONT];
            continue;
        }
        *distance -= before;
        if (*distance < node->weight) return node;
        *distance -= node->weight;
        node = node->children[SIDE_BACK];
    }
}
