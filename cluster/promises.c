#include "cluster/promises.h"

void promises_init(struct promises *promises, struct mono_time until) {
    for (size_t i = 0; i < SHARDS_MAX; i++) promises->to_shard[i] = (struct promise){until};
}

int64_t promises_renew(struct promises *promises, const struct view *view, size_t shard) {
    struct promise *promise = &promises->to_shard[shard];
    if (mono_before(view->now, promise->renewable_at)) return 0;
    promise->until = mono_add(view->now, view->endpoint->failure_timeout);
    return view->endpoint->failure_timeout;
}

void promises_transfer(struct promises *promises, const struct view *view, const struct topology *next) {
    const struct topology *current = view->topology;
    struct identity self = view->endpoint->self;
    struct mono_time one_timeout_on = mono_add(view->now, view->endpoint->failure_timeout);
    /* Distant primaries have had no cause to ask a new voter yet. */
    bool gains_vote = topology_is_large(current) && !topology_has_voter(current, self.node) &&
                      topology_has_voter(next, self.node);
    for (size_t i = 0; i < next->shard_count; i++) {
        const struct shard *old = topology_has_shard(current, i) ? &current->shards[i] : NULL;
        struct promise *promise = &promises->to_shard[i];
        if (gains_vote) promise->until = one_timeout_on;
        if (old && old->epoch == next->shards[i].epoch) continue;
        /* An in-sync successor has seen the last primary's lease end. Any other relies on the voters, among
         * whom a primary counts itself for as long as its lease runs. */
        if (old && !shard_has_replica(old, next->shards[i].primary))
            promise->renewable_at = identity_equal(old->primary, self) ? one_timeout_on : promise->until;
        /* The new primary gets as long to be heard from as if it had just asked. */
        promise->until = one_timeout_on;
    }
}

bool promises_protect(const struct promises *promises, const struct view *view, size_t shard) {
    return shard == view->shard_index && view_is_primary(view)
               ? view_is_working(view)
               : mono_before(view->now, promises->to_shard[shard].until);
}
