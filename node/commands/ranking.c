#include "node/commands/ranking.h"

#include <endian.h>

enum {
    INSERTION_MAX = 8
};

uint64_t ranking_order_of_text(struct slice text) {
    uint64_t prefix = 0;
    slice_copy((char *)&prefix, (struct slice){text.data, MIN(text.length, sizeof prefix)});
    return be64toh(prefix);
}

static bool wins_tie(const struct contender *a, const struct contender *b, bool is_descending) {
    int difference = slice_compare(a->text, b->text);
    return difference != 0 ? (difference < 0) != is_descending : a->position < b->position;
}

static ALWAYS_INLINE bool precedes(const struct contender *a, const struct contender *b, bool is_descending) {
    return a->order != b->order ? (a->order < b->order) != is_descending : wins_tie(a, b, is_descending);
}

static ALWAYS_INLINE void swap(struct contender *a, struct contender *b) {
    struct contender first = *a;
    *a = *b;
    *b = first;
}

/* Returns where the pivot ends up. The loop swaps regardless, since a branch would be mispredicted. */
static size_t partition(const struct ranking *ranking, size_t first, size_t end, size_t pivot) {
    struct contender *all = ranking->contenders, *last = &all[end - 1];
    swap(&all[pivot], last);
    size_t boundary = first;
    for (size_t i = first; i < end - 1; i++) {
        bool is_before = precedes(&all[i], last, ranking->is_descending);
        swap(&all[i], &all[boundary]);
        boundary += is_before;
    }
    swap(&all[boundary], last);
    return boundary;
}

static void sort_by_insertion(const struct ranking *ranking, size_t first, size_t end) {
    struct contender *all = ranking->contenders;
    for (size_t next = first + 1; next < end; next++)
        for (size_t i = next; i > first && precedes(&all[i], &all[i - 1], ranking->is_descending); i--)
            swap(&all[i], &all[i - 1]);
}

/* Quicksort, which leaves alone the parts that hold no wanted rank. */
void ranking_settle(const struct ranking *ranking, struct random *random) {
    struct part {
        size_t first, end;
    } parts[64]; /* The smaller half goes first, so each that waits is at most half of the one before. */
    parts[0] = (struct part){0, ranking->count};
    for (size_t waiting = 1; waiting > 0;) {
        struct part part = parts[--waiting];
        size_t length = part.end - part.first;
        if (MAX(part.first, ranking->first) >= MIN(part.end, ranking->end)) continue;
        if (length <= INSERTION_MAX) {
            sort_by_insertion(ranking, part.first, part.end);
            continue;
        }
        size_t pivot = partition(ranking, part.first, part.end, part.first + random_below(random, length));
        struct part before = {part.first, pivot}, after = {pivot + 1, part.end};
        bool before_is_smaller = pivot - part.first < length / 2;
        parts[waiting++] = before_is_smaller ? after : before;
        parts[waiting++] = before_is_smaller ? before : after;
    }
}
