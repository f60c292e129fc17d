#include "node/data/headroom.h"

#include "node/commands/vetting.h"
#include "node/config/budgets.h"
#include "node/node.h"

void headroom_update(struct node *node) {
    node->copy.limit = budgets_limit(&node->config);
    node->copy.capacity = budgets_capacity(&node->config);
}

size_t headroom_shard_limit(const struct node *node) {
    const struct replica *replica = node->role.replica;
    return replica && replica->has_clock ? replica->primary_limit : node->copy.limit;
}

bool headroom_is_mismatched(const struct node *node) {
    if (!node->role.replica) return (size_t)node->config.maxmemory > node->copy.limit;
    size_t limit = headroom_shard_limit(node);
    return (limit > 0 ? limit : SIZE_MAX) > node->copy.capacity;
}

static void report_mismatch(struct node *node) {
    struct headroom *headroom = &node->headroom;
    size_t limit = node->role.replica ? headroom_shard_limit(node) : (size_t)node->config.maxmemory;
    size_t news = headroom_is_mismatched(node) ? limit + 1 : 0;
    if (news == headroom->reported_limit) return;
    headroom->reported_limit = news;
    if (news == 0) return;
    if (node->role.replica) {
        host_log(
            node->host, LOG_WARNING,
            "This container has room for %zu MB of data, less than the primary may hold. Past that, this "
            "node leaves the in-sync set. Give it more memory, or lower maxmemory",
            node->copy.capacity / MIB);
    } else {
        host_log(
            node->host, LOG_WARNING,
            "maxmemory is %zu MB, but this container of %zu MB has room for only %zu MB of data: keeping "
            "to that",
            limit / MIB, node->config.machine.container / MIB, node->copy.limit / MIB);
    }
}

static size_t limit_less_wanted(const struct node *node) {
    return node->copy.limit - MIN(node->headroom.wanted, node->copy.limit - node->copy.limit / 8);
}

void headroom_before_resuming(struct node *node) {
    if (!node->headroom.is_at_hand) return;
    node->headroom.wanted = 0;
    node->headroom.is_at_hand = node->is_making_room = false;
}

enum room headroom_reclaim(struct node *node, size_t effort) {
    struct memory_limit limit = node_memory_limit(node);
    limit.bytes = limit_less_wanted(node);
    enum room room = reclaim_room(&node->copy.keyspace, limit, effort);
    node->headroom.is_at_hand = node->headroom.wanted > 0 && room != ROOM_SOON;
    node->headroom.has_failed = room == ROOM_NONE;
    return room;
}

static size_t limit_to_compact_to(const struct node *node) {
    if (!node->role.replica) return limit_less_wanted(node);
    size_t limit = headroom_shard_limit(node);
    if (node->copy.capacity == SIZE_MAX) return limit;
    return limit > 0 ? MIN(limit, node->copy.capacity) : node->copy.capacity;
}

struct mono_time headroom_step(struct node *node) {
    struct headroom *headroom = &node->headroom;
    struct keyspace *keyspace = &node->copy.keyspace;
    report_mismatch(node);
    struct mono_time wake_at =
        compaction_step(&headroom->compaction, keyspace, limit_to_compact_to(node), node->now);
    wake_at = mono_earlier(wake_at, clones_drop_forsaken(&keyspace->clones, node->now));
    node->copy.is_crowded = compaction_is_behind(&headroom->compaction, &keyspace->heap);
    if (headroom->wanted == 0) return wake_at;

    /* Other writers stay out until the command has had its turn, or they would take its room. */
    node->is_making_room = true;
    headroom->is_at_hand = (headroom->is_at_hand && !node->copy.is_crowded) || !keyspace->may_delete;
    return headroom->is_at_hand ? node->now : wake_at;
}

static enum status refuse(struct call *call) {
    return call_fail(call, "%s", verdict_error(VERDICT_OUT_OF_MEMORY));
}

enum status headroom_claim_much(struct call *call, size_t bytes) {
    struct headroom *headroom = &call->node->headroom;
    const struct heap *heap = &call->keyspace->heap;
    size_t limit = call->node->copy.limit, slack = compaction_slack(limit);
    if (limit == 0) return STATUS_OK;
    bool fits = heap->used + bytes <= limit + slack / 2;
    bool has_waited = call->client->has_awaited_room;
    call->client->has_awaited_room = false;
    if (call->origin != CALL_DIRECT) return fits ? STATUS_OK : refuse(call);
    if (fits && (has_waited || heap->reserved + bytes <= limit + slack)) return STATUS_OK;
    /* No one command may evict most of a cache, which would take its own sources too. */
    bool is_hopeless = bytes > (heap->garbage ? limit : limit / 2);
    if (!fits && (is_hopeless || (has_waited && headroom->has_failed))) return refuse(call);

    headroom->wanted = MAX(headroom->wanted, bytes);
    headroom->is_at_hand = false;
    call->node->is_making_room = call->client->has_awaited_room = true;
    client_postpone(call->client, call->command->flags);
    return STATUS_BLOCKED;
}

bool headroom_is_within(struct keyspace *keyspace, size_t ceiling) {
    struct memory_limit limit = {ceiling, EVICT_NOTHING};
    return !reclaim_is_needed(keyspace, limit) ||
           (keyspace->may_delete && reclaim_room(keyspace, limit, SIZE_MAX) == ROOM_ENOUGH);
}

bool headroom_admits_queued(struct call *call) {
    size_t limit = call->node->copy.limit, budget = (size_t)call->node->config.maxmemory_clients;
    if (limit == 0 || budget == 0 || headroom_is_within(call->keyspace, limit + budget)) return true;
    size_t reply_start = call->reply->bytes.length;
    refuse(call);
    vetting_reject(call, reply_start);
    return false;
}

enum status headroom_check_scratch(struct call *call, size_t bytes) {
    size_t capacity = call->node->copy.capacity;
    if (bytes <= HEADROOM_TRIFLE || capacity == SIZE_MAX) return STATUS_OK;
    size_t taken = call->keyspace->heap.reserved + call->node->clients.memory.used;
    if (taken + bytes <= capacity + compaction_slack(capacity)) return STATUS_OK;
    return call_fail(call, "OOM the command needs more memory to work in than the container has left.");
}
