/* keyspace/base/list.h: an intrusive, circular, doubly linked list. Heads and links are the same type,
 * and both must be initialised. */
#pragma once

#include "keyspace/base/macros.h"

#include <stdbool.h>

struct list {
    struct list *next, *previous;
};

/* Visits each link. The body may remove that link, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `link` is a name that the macro declares. */
#define LIST_EACH(link, head)                                                             \
    for (struct list *link = (head)->next, *link##_next = (link)->next; (link) != (head); \
         (link) = link##_next, link##_next = (link)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void list_init(struct list *list) {
    list->next = list->previous = list;
}

/* For a link: whether it is in no list. */
static inline bool list_is_empty(const struct list *list) {
    return list->next == list;
}

static inline void list_append(struct list *head, struct list *link) {
    *link = (struct list){.next = head, .previous = head->previous};
    head->previous->next = link;
    head->previous = link;
}

/* Harmless for a link that is in no list. */
static inline void list_remove(struct list *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}
