/* keyspace/types/sorted_set.h: reads a sorted set by order and rank, in either layout.
 * It is stored and edited as a dictionary. */
#pragma once

#include "keyspace/types/dictionary_layout.h"
#include "keyspace/types/score.h"
#include "keyspace/types/span.h"

/* A view, which lasts until the key changes. */
struct sorted_set {
    size_t count;
    const struct tree *tree; /* NULL for a pack. */
    struct slice pack;
    uint16_t offsets[DICTIONARY_PACK_ELEMENTS];
};

static inline double element_score(const struct element *element) {
    return score_from_order(pack_number(element->value));
}

void sorted_set_open(struct sorted_set *set, const struct entry *entry); /* NULL has no members. */

/* How many members have a lower score, or with `or_equal` no higher one. */
size_t sorted_set_count_below_score(const struct sorted_set *set, double score, bool or_equal);
/* The same by name. It means something only if the names rise with the ranks, as where all scores tie. */
size_t sorted_set_count_below_name(const struct sorted_set *set, struct slice name, bool or_equal);

/* The span must lie within the set. */
void sorted_set_each(const struct sorted_set *set, struct span span, bool is_reversed, element_visitor *visit,
                     void *context);

/* Needs no view. Returns false if there is no such member, or `entry` is NULL. */
bool sorted_set_rank(const struct entry *entry, struct slice name, struct element *element, size_t *rank);
