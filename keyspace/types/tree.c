/* A node is a table, stored by columns, so that a search reads only the orders unless they tie:
 *
 *   | header | orders | entries |                       a leaf: a row for each entry
 *   | header | orders | entries | sizes | children |    a branch: a row for each child, with its first entry
 *
 * Only the root has less than the full capacity, and only the last node of a level may be under a third full.
 * Nodes have no links to their neighbours: a cursor finds the next leaf by rank. */
#include "keyspace/types/tree.h"

enum {
    ROWS_MAX = 63, /* With its header, a leaf then fills 1 KB. */
    ROWS_MIN = ROWS_MAX / 3,
    LEVELS_MAX = 12,
    STEP_BLOCKS = 1000,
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

struct row {
    union cell cells[CHILDREN + 1];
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

static size_t node_bytes(unsigned level, unsigned capacity) {
    return sizeof(struct tree_node) + sizeof(union cell) * column_count(level) * capacity;
}

static struct tree_node *create_node(struct heap *heap, unsigned level, unsigned capacity) {
    struct tree_node *node = heap_allocate(heap, node_bytes(level, capacity));
    *node = (struct tree_node){.capacity = (uint16_t)capacity, .level = (uint16_t)level};
    return node;
}

static void free_node(struct heap *heap, struct tree_node *node) {
    heap_free(heap, node, node_bytes(node->level, node->capacity));
}

/* Asks for a whole node at once, where a search would wait for one line after another. */
static inline void prefetch_node(const struct tree_node *node, unsigned level) {
    size_t bytes = node_bytes(level, ROWS_MAX);
    for (size_t at = 0; at < bytes; at += CACHE_LINE) prefetch((const char *)node + at);
}

/* How many entries lie below the first `rows` rows. */
static inline size_t entries_before(struct tree_node *node, unsigned rows) {
    if (node->level == 0) return rows;
    const union cell *sizes = column(node, SIZES);
    size_t sum = 0;
    for (unsigned i = 0; i < rows; i++) sum += sizes[i].number;
    return sum;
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

/* Finds the first row that does not come before the target, and returns whether it is the target. */
static inline bool search(struct tree_node *node, const struct target *target, unsigned *slot) {
    const union cell *orders = column(node, ORDERS);
    unsigned low = 0;
    for (unsigned span = node->count; span > 1; span -= span / 2)
        low += orders[low + span / 2 - 1].number < target->order ? span / 2 : 0;
    low += orders[low].number < target->order;

    unsigned high = low;
    while (high < node->count && orders[high].number == target->order) high++;
    while (low < high) {
        *slot = (low + high) / 2;
        const struct entry *entry = column(node, ENTRIES)[*slot].entry;
        int comparison = entry == target->known ? 0 : slice_compare(entry_key(entry), target->key);
        if (comparison == 0) return true;
        if (comparison < 0)
            low = *slot + 1;
        else
            high = *slot;
    }
    *slot = low;
    return false;
}

/* Leads to the target and returns true, or to where it would go, which may be just past a leaf's end. */
static bool find(struct tree_node *node, struct target target, struct path *path) {
    path->top = node->level;
    for (unsigned level = path->top;; level--) {
        unsigned slot;
        bool found = search(node, &target, &slot);
        if (level > 0 && !found && slot > 0) slot--;
        path->nodes[level] = node;
        path->slots[level] = slot;
        if (level == 0) return found;
        node = column(node, CHILDREN)[slot].child;
        if (level <= 2) prefetch_node(node, level - 1); /* The higher ones are few, and stay in the cache. */
    }
}

/* Past the last entry, it leads beyond the last leaf's end. */
static void find_rank(struct tree_node *node, size_t rank, struct path *path) {
    path->top = node->level;
    for (unsigned level = path->top; level > 0; level--) {
        const union cell *sizes = column(node, SIZES);
        unsigned slot = 0;
        while (slot + 1 < node->count && rank >= sizes[slot].number) rank -= sizes[slot++].number;
        path->nodes[level] = node;
        path->slots[level] = slot;
        node = column(node, CHILDREN)[slot].child;
    }
    path->nodes[0] = node;
    path->slots[0] = (unsigned)MIN(rank, node->count);
}

static size_t rank_of(const struct path *path) {
    size_t rank = 0;
    for (unsigned level = 0; level <= path->top; level++)
        rank += entries_before(path->nodes[level], path->slots[level]);
    return rank;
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
    find(tree->root, (struct target){order, entry_key(entry)}, &path);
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
    if (!tree->root || !find(tree->root, (struct target){order, key}, &path)) return NULL;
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
    if (!find(tree->root, (struct target){order, entry_key(entry), old}, &path)) return;
    column(path.nodes[0], ENTRIES)[path.slots[0]].entry = entry;
    if (path.slots[0] == 0) announce_first(&path, 0);
}

size_t tree_rank(const struct tree *tree, uint64_t order, struct slice key) {
    if (!tree->root) return 0;
    struct path path;
    find(tree->root, (struct target){order, key}, &path);
    return rank_of(&path);
}

/* Reads the cursor's row. If its slot has left the leaf, finds the row by its rank. */
static inline void settle(struct tree_cursor *cursor) {
    if (UNLIKELY(!cursor->leaf || cursor->slot >= cursor->leaf->count)) {
        cursor->entry = NULL;
        if (!cursor->root) return;
        struct path path;
        find_rank(cursor->root, cursor->rank, &path);
        cursor->leaf = path.nodes[0];
        cursor->slot = path.slots[0];
        if (cursor->slot == cursor->leaf->count) return;
    }
    cursor->order = column(cursor->leaf, ORDERS)[cursor->slot].number;
    cursor->entry = column(cursor->leaf, ENTRIES)[cursor->slot].entry;
}

struct tree_cursor tree_at(const struct tree *tree, size_t rank) {
    struct tree_cursor cursor = {.rank = MIN(rank, tree->count), .root = tree->root};
    settle(&cursor);
    return cursor;
}

struct tree_cursor tree_seek(const struct tree *tree, uint64_t order, struct slice key) {
    if (!tree->root) return (struct tree_cursor){0};
    struct path path;
    find(tree->root, (struct target){order, key}, &path);
    struct tree_cursor cursor = {
        .rank = rank_of(&path), .root = tree->root, .leaf = path.nodes[0], .slot = path.slots[0]};
    settle(&cursor);
    return cursor;
}

void tree_next(struct tree_cursor *cursor) {
    cursor->rank++;
    cursor->slot++;
    settle(cursor);
}

/* Both numbers wrap around, to beyond the end. */
void tree_previous(struct tree_cursor *cursor) {
    cursor->rank--;
    cursor->slot--;
    settle(cursor);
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
        find_rank(tree->root, *rank, &path);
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
