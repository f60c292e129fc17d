/* keyspace/types/tree.h: entries in order, with ranks: a B+ tree whose branches count what lies below them.
 *
 * Entries are ordered by a number given with each, and then by their keys, as memcmp orders them. They are
 * borrowed: remove one before freeing it. A tree starts zeroed, and may be moved. */
#pragma once

#include "keyspace/entry.h"

struct tree {
    struct tree_node *root;
    size_t count;
};

/* Stands at one entry, until the tree changes. */
struct tree_cursor {
    struct entry *entry; /* NULL past either end. */
    uint64_t order;
    size_t rank; /* Past the last entry, the tree's count. */
    struct tree tree;
    struct tree_node *leaf;
    unsigned slot;
};

/* It must not be there yet. */
void tree_insert(struct tree *tree, struct heap *heap, uint64_t order, struct entry *entry);
/* Returns NULL if there is no such entry. */
struct entry *tree_remove(struct tree *tree, struct heap *heap, uint64_t order, struct slice key);
/* `entry` takes the place of `old`, which had the same key and order. That one may be freed already, but no
 * other of the tree's entries. */
void tree_repoint(struct tree *tree, uint64_t order, const struct entry *old, struct entry *entry);

/* How many entries come before this place. */
size_t tree_rank(const struct tree *tree, uint64_t order, struct slice key);

struct tree_cursor tree_at(const struct tree *tree, size_t rank);
/* The first entry that does not come before this place. */
struct tree_cursor tree_seek(const struct tree *tree, uint64_t order, struct slice key);
/* For these two, the cursor must stand at an entry. */
void tree_next(struct tree_cursor *cursor);
void tree_previous(struct tree_cursor *cursor);

/* Frees some nodes, and with `owns_entries` their entries, about a thousand blocks in all. Returns true once
 * the tree is gone. Nothing else may use it in between. */
bool tree_free_some(struct tree *tree, struct heap *heap, bool owns_entries);
/* Passes the nodes from `*rank` on through heap_relocate, about a thousand blocks at a time, and with
 * `owns_entries` their entries through entry_relocate. Returns true at the end. */
bool tree_compact_some(struct tree *tree, struct heap *heap, bool owns_entries, uint64_t *rank);
