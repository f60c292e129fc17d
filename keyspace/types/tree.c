/* Searching a tree, and walking through it. */
#include "keyspace/types/tree_node.h"

/* Asks for a whole node at once, where a search would wait for one line after another. */
static inline void prefetch_node(const struct tree_node *node, unsigned level) {
    size_t bytes = node_bytes(level, ROWS_MAX);
    for (size_t at = 0; at < bytes; at += CACHE_LINE) prefetch((const char *)node + at);
}

/* Finds the first row that does not come before the target, and returns whether it is the target. */
static inline bool search(struct tree_node *node, const struct target *target, unsigned *slot) {
    const union cell *orders = column(node, ORDERS);
    uint64_t last = orders[node->count - 1].number;
    *slot = node->count;
    if (last < target->order) return false; /* Entries often come in order. */
    unsigned low = 0;
    for (unsigned span = node->count; span > 1; span -= span / 2)
        low += orders[low + span / 2 - 1].number < target->order ? span / 2 : 0;
    low += orders[low].number < target->order;

    const union cell *entries = column(node, ENTRIES);
    unsigned high = last == target->order ? node->count : low;
    while (high < node->count && orders[high].number == target->order) high++;
    while (low < high) {
        *slot = (low + high) / 2;
        prefetch(entries[(low + *slot) / 2].entry); /* One of these two is read next. */
        prefetch(entries[(*slot + high) / 2].entry);
        const struct entry *entry = entries[*slot].entry;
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

bool tree_find(struct tree_node *root, struct target target, struct path *path) {
    struct tree_node *node = root;
    path->top = node->level;
    bool is_last = true;
    for (unsigned level = path->top;; level--) {
        unsigned slot;
        bool found = search(node, &target, &slot);
        if (level > 0 && !found && slot > 0) slot--;
        path->nodes[level] = node;
        path->slots[level] = slot;
        if (level == 0) return found;
        is_last &= slot + 1 == node->count;
        node = column(node, CHILDREN)[slot].child;
        /* The higher nodes are few, and the last ones busy, so those stay in the cache. */
        if (level <= 2 && !is_last) prefetch_node(node, level - 1);
    }
}

/* The row of a branch with `total` entries that holds `*rank`, which becomes the rank within that row. It
 * counts from the nearer end. */
static inline unsigned row_of_rank(struct tree_node *branch, size_t total, size_t *rank) {
    const union cell *sizes = column(branch, SIZES);
    unsigned slot = 0;
    size_t start = 0;
    if (*rank < total / 2) {
        while (start + sizes[slot].number <= *rank) start += sizes[slot++].number;
    } else {
        slot = branch->count - 1U;
        for (start = total - sizes[slot].number; start > *rank;) start -= sizes[--slot].number;
    }
    *rank -= start;
    return slot;
}

void tree_find_rank(const struct tree *tree, size_t rank, struct path *path) {
    struct tree_node *node = tree->root;
    size_t total = tree->count;
    path->top = node->level;
    for (unsigned level = path->top; level > 0; level--) {
        unsigned slot = row_of_rank(node, total, &rank);
        total = column(node, SIZES)[slot].number;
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

size_t tree_rank(const struct tree *tree, uint64_t order, struct slice key) {
    if (!tree->root) return 0;
    struct path path;
    tree_find(tree->root, (struct target){order, key}, &path);
    return rank_of(&path);
}

/* Reads the cursor's row. If its slot has left the leaf, finds the row by its rank. */
static inline void settle(struct tree_cursor *cursor) {
    if (UNLIKELY(!cursor->leaf || cursor->slot >= cursor->leaf->count)) {
        cursor->entry = NULL;
        if (!cursor->tree.root) return;
        struct path path;
        tree_find_rank(&cursor->tree, cursor->rank, &path);
        cursor->leaf = path.nodes[0];
        cursor->slot = path.slots[0];
        if (cursor->slot == cursor->leaf->count) return;
    }
    cursor->order = column(cursor->leaf, ORDERS)[cursor->slot].number;
    cursor->entry = column(cursor->leaf, ENTRIES)[cursor->slot].entry;
}

struct tree_cursor tree_at(const struct tree *tree, size_t rank) {
    struct tree_cursor cursor = {.rank = MIN(rank, tree->count), .tree = *tree};
    settle(&cursor);
    return cursor;
}

struct tree_cursor tree_seek(const struct tree *tree, uint64_t order, struct slice key) {
    if (!tree->root) return (struct tree_cursor){0};
    struct path path;
    tree_find(tree->root, (struct target){order, key}, &path);
    struct tree_cursor cursor = {
        .rank = rank_of(&path), .tree = *tree, .leaf = path.nodes[0], .slot = path.slots[0]};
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
