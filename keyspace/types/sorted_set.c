#include "keyspace/types/sorted_set.h"

enum {
    SCORE_WORD_SIZE = 1 + sizeof(uint64_t)
};
static_assert(DICTIONARY_PACK_BYTES <= UINT16_MAX + 1, "every offset in a pack must fit");

void sorted_set_open(struct sorted_set *set, const struct entry *entry) {
    const struct dictionary *dictionary = entry ? dictionary_of(entry) : NULL;
    set->tree = dictionary ? &dictionary->tree : NULL;
    set->pack = entry && !dictionary ? pack_elements_of(entry) : SLICE("");
    size_t count = 0;
    for (struct slice rest = set->pack; rest.length > 0; rest = slice_skip(rest, SCORE_WORD_SIZE)) {
        set->offsets[count++] = (uint16_t)(rest.data - set->pack.data);
        pack_take(&rest);
    }
    set->count = dictionary ? dictionary->tree.count : count;
}

static inline struct element element_at(const struct sorted_set *set, size_t rank) {
    if (set->tree) return element_of(tree_at(set->tree, rank).entry);
    struct slice rest = slice_skip(set->pack, set->offsets[rank]);
    struct slice name = pack_take(&rest);
    return (struct element){name, pack_take(&rest)};
}

size_t sorted_set_count_below_score(const struct sorted_set *set, double score, bool or_equal) {
    uint64_t order = score_to_order(score) + or_equal;
    if (set->tree) return tree_rank(set->tree, order, SLICE(""));
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (pack_number(element_at(set, middle).value) < order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t sorted_set_count_below_name(const struct sorted_set *set, struct slice name, bool or_equal) {
    if (set->tree) {
        uint64_t lowest = tree_at(set->tree, 0).order;
        if (lowest == tree_at(set->tree, set->count - 1).order) {
            struct tree_cursor at = tree_seek(set->tree, lowest, name);
            return at.rank + (or_equal && at.entry && slice_equal(entry_key(at.entry), name));
        }
    }
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (slice_compare(element_at(set, middle).name, name) < or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Members lie anywhere, so a batch is fetched before the first of it is read. */
static void each_in_tree(struct tree_cursor at, size_t count, void (*step)(struct tree_cursor *),
                         element_visitor *visit, void *context) {
    while (count > 0) {
        const struct entry *batch[DICTIONARY_PREFETCH_MAX];
        size_t size = MIN(count, (size_t)DICTIONARY_PREFETCH_MAX);
        for (size_t i = 0; i < size; i++) {
            prefetch(batch[i] = at.entry);
            if (--count > 0) step(&at);
        }
        for (size_t i = 0; i < size; i++) {
            struct element element = element_of(batch[i]);
            visit(context, &element);
        }
    }
}

void sorted_set_each(const struct sorted_set *set, struct span span, bool is_reversed, element_visitor *visit,
                     void *context) {
    size_t count = span_length(span);
    if (set->tree && count > 0) {
        each_in_tree(tree_at(set->tree, is_reversed ? span.end - 1 : span.first), count,
                     is_reversed ? tree_previous : tree_next, visit, context);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct element element = element_at(set, is_reversed ? span.end - 1 - i : span.first + i);
        visit(context, &element);
    }
}

bool sorted_set_rank(const struct entry *entry, struct slice name, struct element *element, size_t *rank) {
    if (entry && !dictionary_of(entry)) {
        struct spot spot = element_seek(entry, 0, name, element);
        *rank = spot.rank;
        return spot.size > 0;
    }
    if (!entry || !dictionary_find(entry, name, DICTIONARY_STORED, element)) return false;
    *rank = tree_rank(&dictionary_of(entry)->tree, pack_number(element->value), name);
    return true;
}
