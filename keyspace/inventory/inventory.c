#include "keyspace/inventory/inventory.h"

#include "keyspace/base/macros.h"

void leaders_offer(struct leaders *leaders, const struct leader *candidate) {
    if (!leaders_admit(leaders, candidate->score)) return;
    size_t at = leaders->count < LEADERS_MAX ? leaders->count++ : LEADERS_MAX - 1;
    for (; at > 0 && leaders->keys[at - 1].score < candidate->score; at--)
        leaders->keys[at] = leaders->keys[at - 1];
    leaders->keys[at] = *candidate;
}

size_t span_at(uint64_t seconds) {
    uint64_t wholes = seconds / SPANS_PER_DOUBLING;
    size_t doublings = wholes > 0 ? 63 - (size_t)__builtin_clzll(wholes) : 0;
    return MIN(doublings * SPANS_PER_DOUBLING + (seconds >> doublings), SPANS - 1);
}

uint64_t span_start(size_t span) {
    if (span < SPANS_PER_DOUBLING) return span;
    return (uint64_t)(SPANS_PER_DOUBLING + span % SPANS_PER_DOUBLING) << (span / SPANS_PER_DOUBLING - 1);
}
