#include "node/messages/crosspost.h"

#include "node/node.h"

static void dismiss(struct crosspost *crosspost, size_t shard) {
    courier_destroy(crosspost->couriers[shard]);
    crosspost->couriers[shard] = NULL;
    if (--crosspost->courier_count == 0) backlog_destroy(&crosspost->queue);
}

static void drop_unconfirmed(struct crosspost *crosspost) {
    buffer_release(&crosspost->unconfirmed);
    crosspost->awaited_length = 0;
}

void crosspost_stop(struct node *node) {
    struct crosspost *crosspost = &node->crosspost;
    drop_unconfirmed(crosspost);
    for (size_t shard = 0; shard < SHARDS_MAX; shard++)
        if (crosspost->couriers[shard]) dismiss(crosspost, shard);
}

/* The writes that came before those messages may not have survived. Confirmed ones are still delivered. */
static void follow_epoch(struct node *node) {
    uint64_t epoch = node->role.primary ? mandate_shard(&node->role.mandate)->epoch : 0;
    if (node->crosspost.epoch != epoch) drop_unconfirmed(&node->crosspost);
    node->crosspost.epoch = epoch;
}

void crosspost_add(struct node *node, const struct change *message) {
    if (node->role.mandate.topology.shard_count < 2) return;
    follow_epoch(node);
    change_encode(&node->crosspost.unconfirmed, message);
}

static void hire_couriers(struct node *node) {
    struct crosspost *crosspost = &node->crosspost;
    const struct mandate *mandate = &node->role.mandate;
    for (size_t shard = 0; shard < mandate->topology.shard_count; shard++) {
        if (crosspost->couriers[shard] || shard == mandate->shard_index ||
            !topology_has_shard(&mandate->topology, shard))
            continue;
        if (crosspost->courier_count++ == 0) backlog_init(&crosspost->queue, 0);
        crosspost->couriers[shard] = courier_create(&node->role.endpoint, &crosspost->queue);
    }
}

/* A record at a time, so that no block of the queue is longer than a link takes. */
static void release(struct node *node, size_t length) {
    struct crosspost *crosspost = &node->crosspost;
    hire_couriers(node);
    struct slice records = {crosspost->unconfirmed.data, length};
    for (struct change message; crosspost->courier_count > 0 && change_decode(&records, &message);) {
        backlog_append(&crosspost->queue, &message);
        backlog_end_unit(&crosspost->queue);
    }
    buffer_drop_front(&crosspost->unconfirmed, length);
    if (crosspost->unconfirmed.length == 0) client_recycle(&crosspost->unconfirmed);
    crosspost->awaited_length = 0;
}

/* One offset is awaited at a time, or a steady flow would keep the latest for ever out of reach. */
static void release_confirmed(struct node *node) {
    struct crosspost *crosspost = &node->crosspost;
    follow_epoch(node);
    while (crosspost->unconfirmed.length > 0) {
        if (crosspost->awaited_length == 0) {
            crosspost->awaited_length = crosspost->unconfirmed.length;
            crosspost->awaited_offset = node->copy.backlog.end;
        }
        if (node->role.primary->ledger.confirmed < crosspost->awaited_offset) return;
        release(node, crosspost->awaited_length);
    }
}

/* One huge message does not count as lag. */
static bool lags(const struct courier *courier) {
    uint64_t unsent = courier->queue->end - courier->sent;
    return unsent > CROSSPOST_LAG_MAX &&
           unsent - backlog_read(courier->queue, courier->sent).length > CROSSPOST_LAG_MAX;
}

/* Returns false if that shard needs its courier no longer. */
static bool step_courier(struct node *node, size_t shard, struct mono_time *wake_at) {
    const struct topology *topology = &node->role.mandate.topology;
    struct courier *courier = node->crosspost.couriers[shard];
    if (!topology_has_shard(topology, shard)) return false;
    const struct member *primary = topology_member(topology, topology->shards[shard].primary.node);
    if (!primary) return false;
    courier_aim(courier, topology->shards[shard].primary, &primary->address);
    *wake_at = mono_earlier(*wake_at, courier_step(courier, node->now));
    if (!lags(courier) && !courier_is_spent(courier, node->now)) return true;
    if (courier_has_work(courier) && host_may_warn(node->host, &node->crosspost.quiet_until))
        host_log(node->host, LOG_WARNING, "Dropped published messages for shard %zu, at %s: it %s", shard,
                 address_format(&primary->address).text,
                 lags(courier) ? "fell 64 MB behind" : "does not take them");
    return false;
}

struct mono_time crosspost_step(struct node *node) {
    struct crosspost *crosspost = &node->crosspost;
    struct mono_time wake_at = MONO_NEVER;
    if (crosspost->unconfirmed.length > 0) release_confirmed(node);
    uint64_t needed = UINT64_MAX;
    for (size_t shard = 0, left = crosspost->courier_count; left > 0; shard++) {
        if (!crosspost->couriers[shard]) continue;
        left--;
        if (step_courier(node, shard, &wake_at)) {
            needed = MIN(needed, crosspost->couriers[shard]->sent);
        } else {
            dismiss(crosspost, shard);
        }
    }
    if (crosspost->courier_count > 0) backlog_trim(&crosspost->queue, 0, needed);
    return wake_at;
}
