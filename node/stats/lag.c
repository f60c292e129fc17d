#include "node/stats/lag.h"

#include "node/node.h"

/* Until it says otherwise, a replica may lack anything of this epoch. */
static struct lag recall(const struct lags *lags, const struct primary *primary, uint64_t node) {
    for (size_t i = 0; lags->epoch == primary->copy->history && i < lags->count; i++)
        if (lags->of[i].node == node) return lags->of[i];
    return (struct lag){.node = node,
                        .offset = primary->inherited_offset,
                        .behind_since = primary->began_at,
                        .heard_at = primary->began_at};
}

static void take_news(struct lag *lag, const struct progress *progress, struct mono_time now) {
    lag->is_connected = true;
    lag->heard_at = mono_add(now, -progress->silence);
    /* One that is loading stays as far behind as it was, until it has everything. */
    if (!progress->streaming && lag->behind_since.us != 0) return;
    lag->offset = progress->offset;
    lag->behind_since = progress->lag > 0 ? mono_add(now, -progress->lag) : (struct mono_time){0};
}

static void refresh(struct lag *lag, const struct node *node, const struct progress *progress, size_t count) {
    lag->is_connected = lag->is_in_sync = false;
    for (size_t i = 0; i < count; i++) {
        if (progress[i].replica.node != lag->node) continue;
        lag->is_in_sync |= shard_has_replica(mandate_shard(&node->role.mandate), progress[i].replica);
        if (progress[i].connected) take_news(lag, &progress[i], node->now);
    }
    if (lag->behind_since.us == 0 && lag->offset < node->copy.backlog.end && !lag->is_connected)
        lag->behind_since =
            mono_add(node->now, -timeline_age(&node->role.primary->timeline, lag->offset, node->now));
}

void lags_update(struct node *node) {
    struct primary *primary = node->role.primary;
    if (!primary) {
        node->lags.count = 0;
        return;
    }
    const struct mandate *mandate = &node->role.mandate;
    struct progress progress[REPLICAS_MAX];
    size_t progress_count = primary_progress(primary, node->now, progress);
    struct lags next = {node->copy.history};
    for (size_t i = 0; i < mandate->topology.member_count && next.count < REPLICAS_MAX; i++) {
        const struct member *member = &mandate->topology.members[i];
        if (member->shard != mandate->shard_index || member->traits.vote_only ||
            member->id == mandate->self.node)
            continue;
        struct lag *lag = &next.of[next.count++];
        *lag = recall(&node->lags, primary, member->id);
        refresh(lag, node, progress, progress_count);
    }
    node->lags = next;
}
