#include "keyspace/inventory/prefixes.h"

#include "keyspace/base/macros.h"
#include "keyspace/base/weak_hash.h"

#include <stdlib.h>

enum {
    BYTES_WORTH_A_KEY = 64 * 1024,
    CROWD_MIN = 8,
    CROWD_SHARE = 8, /* A crowd is an eighth of the light rows: more than share one more letter by chance. */
    LAST_RESORT_CROWD_SHARE = 32,
    SETTLED_WEIGHT_MIN = 3,
    SETTLED_SHARE = 1000,
};

void figures_add(struct figures *sum, const struct figures *more) {
    sum->keys += more->keys;
    sum->bytes += more->bytes;
    sum->lasting_keys += more->lasting_keys;
    sum->lasting_bytes += more->lasting_bytes;
    sum->ttl_sum += more->ttl_sum;
    sum->ttl_max = MAX(sum->ttl_max, more->ttl_max);
}

/* There must be room. */
static void put(struct prefixes *prefixes, const struct pattern *pattern, const struct figures *figures) {
    struct slice text = pattern_text(pattern);
    size_t slot = weak_hash(text) % COUNT_OF(prefixes->index);
    for (; prefixes->index[slot]; slot = (slot + 1) % COUNT_OF(prefixes->index)) {
        struct prefix *row = &prefixes->rows[prefixes->index[slot] - 1];
        if (!slice_equal(pattern_text(&row->pattern), text)) continue;
        figures_add(&row->figures, figures);
        return;
    }
    prefixes->rows[prefixes->count] = (struct prefix){*pattern, *figures};
    prefixes->index[slot] = (uint16_t)++prefixes->count;
}

/* Also merges the rows that have come to have one pattern. */
static void reindex(struct prefixes *prefixes) {
    size_t count = prefixes->count;
    prefixes->count = 0;
    memset(prefixes->index, 0, sizeof prefixes->index);
    for (size_t i = 0; i < count; i++) {
        struct prefix row = prefixes->rows[i];
        put(prefixes, &row.pattern, &row.figures);
    }
}

static double weight_of(const struct figures *figures) {
    uint64_t for_bytes = figures->bytes / BYTES_WORTH_A_KEY;
    return (double)figures->keys + (double)for_bytes;
}

static int compare_patterns(const void *left, const void *right) {
    const struct pattern *const *a = (const struct pattern *const *)left;
    const struct pattern *const *b = (const struct pattern *const *)right;
    return slice_compare(pattern_text(*a), pattern_text(*b));
}

static uint8_t shared_length(const struct pattern *a, const struct pattern *b) {
    uint8_t length = 0;
    while (length < MIN(a->length, b->length) && a->bytes[length] == b->bytes[length]) length++;
    return length;
}

/* Moves each row of at most this weight to the longest prefix that it shares with a crowd of such rows. Only
 * as a last resort may that be empty, since a star alone says nothing. */
static void merge_crowds(struct prefixes *prefixes, double weight, bool is_last_resort) {
    struct pattern *light[PREFIX_ROWS_MAX];
    size_t count = 0;
    for (struct prefix *row = prefixes->rows; row < prefixes->rows + prefixes->count; row++)
        if (weight_of(&row->figures) <= weight) light[count++] = &row->pattern;
    size_t crowd = MAX(count / (is_last_resort ? LAST_RESORT_CROWD_SHARE : CROWD_SHARE), CROWD_MIN);
    if (count < crowd) return;

    /* In sorted order a crowd stands together, and shares what its first and its last do. */
    qsort((void *)light, count, sizeof(void *), compare_patterns);
    uint8_t longest[PREFIX_ROWS_MAX] = {0};
    for (size_t first = 0; first + crowd <= count; first++) {
        uint8_t shared = shared_length(light[first], light[first + crowd - 1]);
        for (size_t i = first; i < first + crowd; i++) longest[i] = MAX(longest[i], shared);
    }
    for (size_t i = 0; i < count; i++)
        if (longest[i] > 0 || is_last_resort) pattern_widen(light[i], longest[i]);
    reindex(prefixes);
}

static bool is_cramped(const struct prefixes *prefixes) {
    return prefixes->count > PREFIX_ROWS_MAX * 3 / 4;
}

static void make_room(struct prefixes *prefixes) {
    double weight = 1;
    while (is_cramped(prefixes)) {
        merge_crowds(prefixes, weight, false);
        if (is_cramped(prefixes)) merge_crowds(prefixes, weight, true);
        weight *= 4;
    }
}

void prefixes_add(struct prefixes *prefixes, const struct pattern *pattern, const struct figures *figures) {
    put(prefixes, pattern, figures);
    if (prefixes->count == PREFIX_ROWS_MAX) make_room(prefixes);
}

void prefixes_add_key(struct prefixes *prefixes, struct slice name, const struct figures *figures) {
    struct pattern pattern;
    pattern_of_name(&pattern, name);
    prefixes_add(prefixes, &pattern, figures);
}

const struct prefix *prefixes_find_cover(const struct prefixes *prefixes, const struct pattern *pattern,
                                         uint64_t least_keys) {
    const struct prefix *best = NULL;
    for (const struct prefix *row = prefixes->rows; row < prefixes->rows + prefixes->count; row++)
        if (row->figures.keys >= least_keys && pattern_covers(&row->pattern, pattern) &&
            (!best || pattern_covers(&best->pattern, &row->pattern)))
            best = row;
    return best;
}

/* The few keys that came after their crowd had merged. */
static void merge_stragglers(struct prefixes *prefixes) {
    for (struct prefix *row = prefixes->rows; row < prefixes->rows + prefixes->count; row++) {
        if (weight_of(&row->figures) > SETTLED_WEIGHT_MIN) continue;
        const struct prefix *cover = prefixes_find_cover(prefixes, &row->pattern, PREFIX_ROWS_MAX / 2);
        if (cover) row->pattern = cover->pattern;
    }
    reindex(prefixes);
}

static int compare_sizes(const void *left, const void *right) {
    const struct prefix *a = left, *b = right;
    if (a->figures.bytes != b->figures.bytes) return a->figures.bytes > b->figures.bytes ? -1 : 1;
    if (a->figures.keys != b->figures.keys) return a->figures.keys > b->figures.keys ? -1 : 1;
    return slice_compare(pattern_text(&a->pattern), pattern_text(&b->pattern));
}

void prefixes_settle(struct prefixes *prefixes) {
    double total = 0;
    for (size_t i = 0; i < prefixes->count; i++) total += weight_of(&prefixes->rows[i].figures);
    merge_stragglers(prefixes);
    for (size_t before = SIZE_MAX; prefixes->count < before;) {
        before = prefixes->count;
        merge_crowds(prefixes, MAX(total / SETTLED_SHARE, SETTLED_WEIGHT_MIN), false);
    }
    qsort(prefixes->rows, prefixes->count, sizeof prefixes->rows[0], compare_sizes);
    reindex(prefixes);
}
