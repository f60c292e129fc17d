#include "keyspace/types/integers.h"

enum {
    STEPS_BEFORE_SEARCH = 4
};

/* Compares the text, which spares parsing it. The words are too short to be worth a call of memcmp. */
static ALWAYS_INLINE int compare(struct slice a, struct slice b) {
    if (a.length == 0 || b.length == 0) return (a.length > 0) - (b.length > 0);
    bool is_negative = a.data[0] == '-';
    if (is_negative != (b.data[0] == '-')) return is_negative ? -1 : 1;
    int farther = (a.length > b.length) - (a.length < b.length);
    for (size_t i = 0; farther == 0 && i < a.length; i++) farther = a.data[i] - b.data[i];
    return is_negative ? -farther : farther;
}

static ALWAYS_INLINE struct slice word_at(const char *start) {
    return (struct slice){start + 1, (size_t)*start};
}

size_t integers_count(struct slice integers) {
    size_t count = 0;
    for (size_t i = 0; i < integers.length; i++) count += integers_is_word_start(integers.data[i]);
    return count;
}

size_t integers_size_before(struct slice integers, struct slice name) {
    size_t low = 0;
    for (size_t high = integers.length; low < high;) {
        size_t middle = (low + high) / 2;
        while (!integers_is_word_start(integers.data[middle])) middle--;
        struct slice word = word_at(integers.data + middle);
        if (compare(word, name) < 0)
            low = middle + 1 + word.length;
        else
            high = middle;
    }
    return low;
}

struct slice integers_leading(struct slice pack, size_t most, size_t *count) {
    size_t size = 0, taken = 0;
    int64_t previous = 0, number;
    for (struct slice rest = pack; rest.length > 0 && taken < most; taken++, previous = number) {
        if (!number_parse(pack_take(&rest), &number) || (taken > 0 && number <= previous)) break;
        size = pack.length - rest.length;
    }
    *count = taken;
    return (struct slice){pack.data, size};
}

/* Takes the words up to `name` off the front. Returns those before it, and tells whether it was there. */
static ALWAYS_INLINE struct slice take_through(struct slice *integers, struct slice name, bool *is_found) {
    size_t size = 0;
    int order = -1;
    for (unsigned steps = 1; size < integers->length; steps++) {
        struct slice word = word_at(integers->data + size);
        if ((order = compare(word, name)) >= 0) break;
        size += steps < STEPS_BEFORE_SEARCH ? 1 + word.length
                                            : integers_size_before(slice_skip(*integers, size), name);
    }
    struct slice before = {integers->data, size};
    *is_found = order == 0;
    *integers = slice_skip(*integers, size + (*is_found ? 1 + name.length : 0));
    return before;
}

/* Steps through `few`, and searches `many`. */
static void merge(struct slice few, bool keeps_few, struct slice many, bool keeps_many, bool keeps_both,
                  struct buffer *result) {
    char *end = buffer_reserve(result, few.length + many.length);
    while (few.length > 0 && many.length > 0) {
        bool is_in_both;
        struct slice name = pack_take(&few), passed = take_through(&many, name, &is_in_both);
        if (keeps_many && passed.length > 0) end = mempcpy(end, passed.data, passed.length);
        if (is_in_both ? keeps_both : keeps_few) end = pack_put(end, name);
    }
    if (keeps_few) end = mempcpy(end, few.data, few.length);
    if (keeps_many) end = mempcpy(end, many.data, many.length);
    result->length = (size_t)(end - result->data);
}

void integers_merge(struct slice first, struct slice second, unsigned kept, struct buffer *result) {
    bool keeps_first = kept & INTEGERS_FIRST_ONLY, keeps_second = kept & INTEGERS_SECOND_ONLY;
    if (first.length <= second.length)
        merge(first, keeps_first, second, keeps_second, kept & INTEGERS_BOTH, result);
    else
        merge(second, keeps_second, first, keeps_first, kept & INTEGERS_BOTH, result);
}
