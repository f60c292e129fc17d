#include "replication/ledger.h"

#include <assert.h>

struct awaited *ledger_find(struct ledger *ledger, struct identity replica) {
    for (size_t i = 0; i < ledger->awaited_count; i++)
        if (identity_equal(ledger->awaited[i].replica, replica)) return &ledger->awaited[i];
    return NULL;
}

void ledger_await(struct ledger *ledger, const struct identity *replicas, size_t count, uint64_t end) {
    assert(count <= REPLICAS_MAX);
    struct awaited next[REPLICAS_MAX];
    for (size_t i = 0; i < count; i++) {
        const struct awaited *known = ledger_find(ledger, replicas[i]);
        next[i] = known ? *known : (struct awaited){.replica = replicas[i], .must_reach = end};
    }
    for (size_t i = 0; i < count; i++) ledger->awaited[i] = next[i];
    ledger->awaited_count = count;
}

uint64_t ledger_held(const struct ledger *ledger, uint64_t end) {
    for (size_t i = 0; i < ledger->awaited_count; i++) end = MIN(end, ledger->awaited[i].acked);
    return end;
}

void ledger_confirm(struct ledger *ledger, uint64_t end) {
    end = ledger_held(ledger, end);
    ledger->confirmed = MAX(ledger->confirmed, end);
}
