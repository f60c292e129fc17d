/* Changing a tree: splits, merges, and the walks that free or move its nodes. */
#include "keyspace/types/tree_node.h"

enum {
    ROWS_MIN = ROWS_MAX / 3,
    STEP_BLOCKS = 1000,
};

struct row {
    union cell cells[CHILDREN + 1];
};

static struct tree_node *create_node(struct heap *heap, unsigned level, unsigned capacity) {
    struct tree_node *node = heap_allocate(heap, node_bytes(level, capacity));
    *node = (struct tree_node){.capacity = (uint16_t)capacity, .level = (uint16_t)level};
    return node;
}

static void free_node(struct heap *heap, struct tree_node *node) {
    heap_free(heap, node, node_bytes(node->level, node->capacity));
}

static struct row row_for(struct tree_node *child) {
    return (struct row){{*column(child, ORDERS),
                         *column(child, ENTRIES),
                         {entries_before(child, child->count)},
                         {.child = child}}};
}

static inline void write_row(struct tree_node *node, unsigned slot, struct row row) {
    for (enum column i = 0; i < column_count(node->level); i++) column(node, i)[slot] = row.cells[i];
}

static inline void move_rows(struct tree_node *to, unsigned to_slot, struct tree_node *from,
                             unsigned from_slot, unsigned count) {
    for (enum column i = 0; i < column_count(to->level); i++)
        memmove(column(to, i) + to_slot, column(from, i) + from_slot, count * sizeof(union cell));
}

static void insert_row(struct tree_node *node, unsigned slot, struct row row) {
    move_rows(node, slot + 1, node, slot, node->count++ - slot);
    write_row(node, slot, row);
}

static void remove_row(struct tree_node *node, unsigned slot) {
    move_rows(node, slot, node, slot + 1, --node->count - slot);
}

/* Moves rows between neighbours, so that the left one has `count`. */
static void share_rows(struct tree_node *left, struct tree_node *right, unsigned count) {
    unsigned rest = (unsigned)left->count + right->count - count;
    if (count < left->count) {
        move_rows(right, left->count - count, right, 0, right->count);
        move_rows(right, 0, left, count, left->count - count);
    } else {
        move_rows(left, left->count, right, 0, count - left->count);
        move_rows(right, 0, right, count - left->count, rest);
    }
    left->count = (uint16_t)count;
    right->count = (uint16_t)rest;
}

/* The first entry of the path's node at `level` has changed: tells the branches that name it. */
static void announce_first(const struct path *path, unsigned level) {
    for (struct tree_node *node = path->nodes[level]; level++ < path->top;) {
        column(path->nodes[level], ORDERS)[path->slots[level]] = *column(node, ORDERS);
        column(path->nodes[level], ENTRIES)[path->slots[level]] = *column(node, ENTRIES);
        if (path->slots[level] > 0) return;
    }
}

static void resize_root(struct tree *tree, struct heap *heap, unsigned capacity) {
    struct tree_node *old = tree->root;
    tree->root = create_node(heap, old->level, capacity);
    share_rows(tree->root, old, old->count);
    free_node(heap, old);
}

/* Inserts a row into a full node, and returns its new right neighbour. */
static struct tree_node *split(struct heap *heap, const struct path *path, unsigned level, unsigned slot,
                               struct row row) {
    bool is_last = true;
    for (unsigned above = level + 1; above <= path->top; above++)
        is_last &= path->slots[above] + 1 == path->nodes[above]->count;
    /* Entries that arrive in order leave full nodes behind them. */
    unsigned kept = MAX(ROWS_MAX / 2 + 1, is_last ? slot : 0);

    struct tree_node *left = path->nodes[level], *right = create_node(heap, level, ROWS_MAX);
    share_rows(left, right, kept);
    if (slot < kept)
        insert_row(left, slot, row);
    else
        insert_row(right, slot - kept, row);
    return right;
}

void tree_insert(struct tree *tree, struct heap *heap, uint64_t order, struct entry *entry) {
    struct row row = {{{order}, {.entry = entry}}};
    if (tree->count++ == 0) {
        tree->root = create_node(heap, 0, 1);
        insert_row(tree->root, 0, row);
        return;
    }
    if (tree->root->count == tree->root->capacity && tree->root->capacity < ROWS_MAX)
        resize_root(tree, heap, 2U * tree->root->capacity + 1);

    struct path path;
    tree_find(tree->root, (struct target){order, entry_key(entry)}, &path);
    for (unsigned level = 1; level <= path.top; level++)
        column(path.nodes[level], SIZES)[path.slots[level]].number++;

    for (unsigned level = 0, slot = path.slots[0];; slot = path.slots[++level] + 1) {
        struct tree_node *node = path.nodes[level], *right = NULL;
        if (node->count < ROWS_MAX)
            insert_row(node, slot, row);
        else
            right = split(heap, &path, level, slot, row);
        if (slot == 0) announce_first(&path, level);
        if (!right) return;

        row = row_for(right);
        if (level == path.top) {
            tree->root = create_node(heap, level + 1, 3);
            insert_row(tree->root, 0, row_for(node));
            insert_row(tree->root, 1, row);
            return;
        }
        column(path.nodes[level + 1], SIZES)[path.slots[level + 1]].number -= row.cells[SIZES].number;
    }
}

/* Merges the child at `slot` with the next one, or if they are too full for that, evens them out. */
static void balance(struct heap *heap, struct tree_node *parent, unsigned slot) {
    struct tree_node *left = column(parent, CHILDREN)[slot].child;
    struct tree_node *right = column(parent, CHILDREN)[slot + 1].child;
    unsigned total = (unsigned)left->count + right->count;
    share_rows(left, right, total <= ROWS_MAX ? total : total / 2);
    write_row(parent, slot, row_for(left));
    if (right->count > 0) {
        write_row(parent, slot + 1, row_for(right));
    } else {
        free_node(heap, right);
        remove_row(parent, slot + 1);
    }
}

static void shrink_root(struct tree *tree, struct heap *heap) {
    while (tree->root->level > 0 && tree->root->count == 1) {
        struct tree_node *old = tree->root;
        tree->root = column(old, CHILDREN)->child;
        free_node(heap, old);
    }
    if (tree->count == 0) {
        free_node(heap, tree->root);
        tree->root = NULL;
    } else if (tree->root->count <= tree->root->capacity / 4) {
        resize_root(tree, heap, tree->root->capacity / 2U);
    }
}

struct entry *tree_remove(struct tree *tree, struct heap *heap, uint64_t order, struct slice key) {
    struct path path;
    if (!tree->root || !tree_find(tree->root, (struct target){order, key}, &path)) return NULL;
    struct entry *entry = column(path.nodes[0], ENTRIES)[path.slots[0]].entry;
    tree->count--;
    remove_row(path.nodes[0], path.slots[0]);
    if (path.slots[0] == 0 && path.nodes[0]->count > 0) announce_first(&path, 0);

    for (unsigned level = 1; level <= path.top; level++) {
        struct tree_node *parent = path.nodes[level], *child = path.nodes[level - 1];
        unsigned slot = path.slots[level];
        column(parent, SIZES)[slot].number--;
        if (child->count == 0) { /* It was the last of its level, so it is no other node's first. */
            free_node(heap, child);
            remove_row(parent, slot);
        } else if (child->count < ROWS_MIN && parent->count > 1) {
            balance(heap, parent, MIN(slot, parent->count - 2U));
        }
    }
    shrink_root(tree, heap);
    return entry;
}

void tree_repoint(struct tree *tree, uint64_t order, const struct entry *old, struct entry *entry) {
    struct path path;
    if (!tree_find(tree->root, (struct target){order, entry_key(entry), old}, &path)) return;
    column(path.nodes[0], ENTRIES)[path.slots[0]].entry = entry;
    if (path.slots[0] == 0) announce_first(&path, 0);
}

bool tree_free_some(struct tree *tree, struct heap *heap, bool owns_entries) {
    for (size_t blocks = 0; tree->root && blocks < STEP_BLOCKS; blocks++) {
        struct tree_node *parent = NULL, *node = tree->root;
        while (node->level > 0 && node->count > 0) {
            parent = node;
            node = column(node, CHILDREN)[node->count - 1].child;
        }
        if (owns_entries) {
            for (unsigned i = 0; i < node->count; i++) entry_free(heap, column(node, ENTRIES)[i].entry);
            blocks += node->count;
        }
        free_node(heap, node);
        if (parent)
            parent->count--;
        else
            *tree = (struct tree){0};
    }
    return !tree->root;
}

bool tree_compact_some(struct tree *tree, struct heap *heap, bool owns_entries, uint64_t *rank) {
    for (size_t blocks = 0; *rank < tree->count && blocks < STEP_BLOCKS;) {
        struct path path;
        tree_find_rank(tree, *rank, &path);
        struct tree_node **link = &tree->root;
        for (unsigned level = path.top;; level--, blocks++) {
            path.nodes[level] = *link = heap_relocate(heap, *link, node_bytes(level, (*link)->capacity));
            if (level == 0) break;
            link = &column(*link, CHILDREN)[path.slots[level]].child;
        }

        struct tree_node *leaf = *link;
        *rank += leaf->count - path.slots[0];
        if (!owns_entries) continue;
        union cell *entries = column(leaf, ENTRIES);
        for (unsigned i = 0; i < leaf->count; i++) entries[i].entry = entry_relocate(heap, entries[i].entry);
        announce_first(&path, 0);
        blocks += leaf->count;
    }
    return *rank >= tree->count;
}
