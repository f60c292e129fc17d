/* keyspace/types/tree.h: entries in order, with ranks: a B+ tree whose branches count what lies below them.
 *
 * Entries are ordered by a number given with each, and then by their keys, as memcmp orders them. They are
 * borrowed: remove one before freeing it. A tree starts zeroed, and may be moved. */
#pragma once

#include "keyspace/entry.h"

struct tree {
    struct tree_node *root;
    size_t count;
    unsigned height;
};

/* Stands at one entry, until the tree changes. */
struct tree_cursor {
    struct entry *entry; /* NULL past either end. */
    uint64_t order;
    const struct tree_node *leaf;
    unsigned slot;
};

void tree_insert(struct tree *tree, struct heap *heap, uint64_t order,
                 struct entry *entry); /* Not there yet. */
struct entry *tree_remove(struct tree *tree, struct heap *heap, uint64_t order,
                          struct slice key); /* Or NULL. */
/* Where the tree must point at `entry` from now on, it holds `old`, which may be freed already. */
void tree_repoint(struct tree *tree, uint64_t order, const struct entry *old, struct entry *entry);

/* How many entries come before this place. */
size_t tree_rank(const struct tree *tree, uint64_t order, struct slice key);

struct tree_cursor tree_at(const struct tree *tree, size_t rank);
struct tree_cursor tree_seek(const struct tree *tree, uint64_t order,
                             struct slice key); /* The first not before. */
void tree_next(struct tree_cursor *cursor);
void tree_previous(struct tree_cursor *cursor);

/* Frees some nodes, and with `owns_entries` their entries, about a thousand blocks in all. Returns true once
 * the tree is gone. Nothing else may use it in between. */
bool tree_free_some(struct tree *tree, struct heap *heap, bool owns_entries);
/* Passes the nodes from `*rank` on through heap_relocate, about a thousand blocks at a time, and with
 * `owns_entries` their entries through entry_relocate. Returns true at the end. */
bool tree_compact_some(struct tree *tree, struct heap *heap, bool owns_entries, uint64_t *rank);
