/* keyspace/base/ordered.h: a set of borrowed items in order, on the C library's search tree, whose own header
 * has a `struct entry` that clashes with ours. Start one as `{compare}`. */
#pragma once

struct ordered {
    int (*compare)(const void *a, const void *b);
    void *root; /* NULL while it is empty. */
};

void ordered_add(struct ordered *set, void *item); /* No equal one may be there. */
void ordered_remove(struct ordered *set, const void *item);

/* Each returns NULL if there is none. */
void *ordered_find(const struct ordered *set, const void *like);
void *ordered_first(const struct ordered *set);
