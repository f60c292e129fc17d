#include "deploy/cli/balance.h"

#include <assert.h>

/* What does not divide evenly goes to those that have the most, since they need not be sent it. */
static void find_surpluses(const uint8_t owners[SLOT_COUNT], const bool sharing[SHARDS_MAX],
                           int surpluses[SHARDS_MAX]) {
    int counts[SHARDS_MAX] = {0}, sharers = 0;
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) counts[owners[slot]]++;
    for (size_t i = 0; i < SHARDS_MAX; i++) sharers += sharing[i];
    assert(sharers > 0);
    for (size_t i = 0; i < SHARDS_MAX; i++) {
        int richer = 0;
        for (size_t other = 0; other < SHARDS_MAX; other++)
            richer +=
                sharing[other] && (counts[other] > counts[i] || (counts[other] == counts[i] && other < i));
        surpluses[i] = counts[i] - (sharing[i] ? SLOT_COUNT / sharers + (richer < SLOT_COUNT % sharers) : 0);
    }
}

bool balance_next(uint8_t owners[SLOT_COUNT], const bool sharing[SHARDS_MAX], struct transfer *transfer) {
    int surpluses[SHARDS_MAX];
    find_surpluses(owners, sharing, surpluses);
    uint8_t source = 0, target = 0;
    for (size_t i = 0; i < SHARDS_MAX; i++) {
        if (surpluses[i] > surpluses[source]) source = (uint8_t)i;
        if (surpluses[i] < surpluses[target]) target = (uint8_t)i;
    }
    int wanted = MIN(surpluses[source], -surpluses[target]);
    if (wanted == 0) return false;

    int last = (int)((uint8_t *)memrchr(owners, source, SLOT_COUNT) - owners), first = last;
    while (first > 0 && owners[first - 1] == source && last - first + 1 < wanted) first--;
    memset(owners + first, target, (size_t)last + 1 - (size_t)first);
    *transfer = (struct transfer){{(uint16_t)first, (uint16_t)last}, source, target};
    return true;
}
