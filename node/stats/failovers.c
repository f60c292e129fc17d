#include "node/stats/failovers.h"

#include "node/node.h"

#include <inttypes.h>

static struct address address_in(const struct topology *topology, const struct shard *shard) {
    const struct member *member = topology_member(topology, shard->primary.node);
    return member ? member->address : (struct address){"?"};
}

static struct failover_record *add(struct failovers *failovers) {
    struct failover_record *failover = &failovers->recent[failovers->seen++ % FAILOVERS_KEPT];
    if (failovers->pending == failover) failovers->pending = NULL;
    return failover;
}

void failovers_compare(struct node *node, const struct mandate *next) {
    struct failovers *failovers = &node->failovers;
    const struct topology *before = &node->role.mandate.topology, *after = &next->topology;
    if (before->version == after->version) return;
    if (mandate_shard(next)->epoch != mandate_shard(&node->role.mandate)->epoch) failovers->pending = NULL;
    for (uint16_t i = 0; i < after->shard_count; i++) {
        const struct shard *old = &before->shards[i], *new = &after->shards[i];
        if (!topology_has_shard(before, i) || !shard_is_live(new) || old->primary.node == new->primary.node)
            continue;
        struct failover_record *failover = add(failovers);
        *failover = (struct failover_record){.shard = i,
                                             .epoch = new->epoch,
                                             .unix_ms = node->host->wall_ms(node->host),
                                             .from = address_in(before, old),
                                             .to = address_in(after, new),
                                             .starts_empty = new->starts_empty};
        if (!identity_equal(new->primary, next->self)) continue;
        failovers->pending = failover;
        if (!node->role.replica || failovers->primary_heard_at.us == 0)
            failovers->primary_heard_at = node->host->now(node->host);
    }
}

void failovers_note_sweep(struct node *node, uint64_t keys) {
    struct failovers *failovers = &node->failovers;
    failovers->counters.sweeps++;
    failovers->counters.swept_keys += keys;
    failovers->counters.sweep_time += mono_since(node->host->now(node->host), node->now);
    if (failovers->pending) failovers->pending->swept_keys = keys;
}

static void finish_promotion(struct node *node) {
    struct failovers *failovers = &node->failovers;
    struct failover_record *failover = failovers->pending;
    failovers->pending = NULL;
    failover->is_measured = true;
    failover->outage = MAX(mono_since(node->now, failovers->primary_heard_at), 0);
    failovers->counters.last_outage = failover->outage;
    histogram_add(&failovers->counters.outages, histogram_sample((uint64_t)failover->outage * 1000), 1);
    host_log(node->host, LOG_NOTICE,
             "Serving as the primary of epoch %" PRIu64 ", %" PRId64 " ms after the last word from %s",
             failover->epoch, failover->outage / MILLISECOND, address_format(&failover->from).text);
}

void failovers_step(struct node *node) {
    const struct replica *replica = node->role.replica;
    if (replica && replica->state != REPLICA_CONNECTING)
        node->failovers.primary_heard_at = replica->link.heard_at;
    if (UNLIKELY(node->failovers.pending) && node->role.primary && node->gate.reads == VERDICT_RUN)
        finish_promotion(node);
}

const struct failover_record *failovers_recall(const struct failovers *failovers, size_t age) {
    if (age >= MIN(failovers->seen, FAILOVERS_KEPT)) return NULL;
    return &failovers->recent[(failovers->seen - 1 - age) % FAILOVERS_KEPT];
}
