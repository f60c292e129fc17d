#include "keyspace/base/ordered.h"

#include "keyspace/base/memory.h"

#include <search.h>
#include <stdint.h>

void ordered_add(struct ordered *set, void *item) {
    memory_or_abort(tsearch(item, &set->root, set->compare));
}

void ordered_remove(struct ordered *set, const void *item) {
    tdelete(item, &set->root, set->compare);
}

void *ordered_find(const struct ordered *set, const void *like) {
    void **found = tfind(like, &set->root, set->compare);
    return found ? *found : NULL;
}

/* tfind has no other way to the least item than a comparison that always goes left, and notes what it passes.
 */
static int note_and_go_left(const void *first, const void *item) {
    *(const void **)(uintptr_t)first = item;
    return -1;
}

void *ordered_first(const struct ordered *set) {
    void *first = NULL;
    tfind(&first, &set->root, note_and_go_left);
    return first;
}
