/* keyspace/types/tree_node.h: what the tree's own files share.
 *
 * A node is a table, stored by columns, so that a search reads only the orders unless they tie:
 *
 *   | header | orders | entries |                       a leaf: a row for each entry
 *   | header | orders | entries | sizes | children |    a branch: a row for each child, with its first entry
 *
 * Only the root has less than the full capacity, and only the last node of a level may be under a third full.
 * Nodes have no links to their neighbours: a cursor finds the next leaf by rank. */
#pragma once

#include "keyspace/types/tree.h"

enum {
    ROWS_MAX = 63, /* With its header, a leaf then fills 1 KB. */
    LEVELS_MAX = 12,
};

enum column {
    ORDERS,
    ENTRIES,
    SIZES,
    CHILDREN,
};

union cell {
    uint64_t number;
    struct entry *entry;
    struct tree_node *child;
};

struct tree_node {
    uint16_t count, capacity;
    uint16_t level; /* 0 for a leaf. */
    union cell cells[];
};

/* The way to a place, by level. */
struct path {
    struct tree_node *nodes[LEVELS_MAX];
    unsigned slots[LEVELS_MAX];
    unsigned top;
};

struct target {
    uint64_t order;
    struct slice key;
    const struct entry *known; /* If set, it has this key, and must not be read. */
};

static inline union cell *column(struct tree_node *node, enum column which) {
    return node->cells + (size_t)which * node->capacity;
}

static inline unsigned column_count(unsigned level) {
    return (level == 0 ? ENTRIES : CHILDREN) + 1;
}

static inline size_t node_bytes(unsigned level, unsigned capacity) {
    return sizeof(struct tree_node) + sizeof(union cell) * column_count(level) * capacity;
}

/* How many entries lie below the first `rows` rows. */
static inline size_t entries_before(struct tree_node *node, unsigned rows) {
    if (node->level == 0) return rows;
    const union cell *sizes = column(node, SIZES);
    size_t sum = 0;
    for (unsigned i = 0; i < rows; i++) sum += sizes[i].number;
    return sum;
}

/* Leads to the target and returns true, or to where it would go, which may be just past a leaf's end. */
bool tree_find(struct tree_node *root, struct target target, struct path *path);
/* Past the last entry, it leads beyond the last leaf's end. */
void tree_find_rank(const struct tree *tree, size_t rank, struct path *path);
