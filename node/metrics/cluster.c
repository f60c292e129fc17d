/* The shards and their slots, each replica's lag, and failovers. */
#include "cluster/sharding.h"
#include "node/metrics/rows.h"
#include "node/shard/standing.h"

static void update_lags(struct reading *reading) {
    lags_update(reading->node);
}

static const struct mandate *mandate_of(const struct reading *reading) {
    return &reading->node->role.mandate;
}

static bool is_clustered(const struct reading *reading) {
    return reading->node->role.clustered;
}

static int64_t speaks_cluster(const struct reading *reading) {
    return reading->node->config.cluster_enabled;
}

static int64_t reaches_majority(const struct reading *reading) {
    return mandate_reaches_majority(mandate_of(reading), 0);
}

static uint16_t index_of_shard(const struct reading *reading) {
    return (uint16_t)((const struct shard *)reading->item.subject - mandate_of(reading)->topology.shards);
}

static bool next_own_shard(struct reading *reading, size_t *cursor) {
    const struct mandate *mandate = mandate_of(reading);
    reading_select(reading, mandate_shard(mandate), "%u", mandate->shard_index);
    return (*cursor)++ == 0;
}

static int64_t is_serving_primary(const struct reading *reading) {
    return role_is_primary(&reading->node->role) && reading->node->gate.reads == VERDICT_RUN;
}

/* Shard 0 has every slot until the founding, and on a single server. */
static bool next_shard(struct reading *reading, size_t *cursor) {
    const struct topology *topology = &mandate_of(reading)->topology;
    while (*cursor < MAX(topology->shard_count, 1)) {
        size_t index = (*cursor)++;
        if (!topology_has_shard(topology, index) && topology->version > 0) continue;
        reading_select(reading, &topology->shards[index], "%zu", index);
        return true;
    }
    return false;
}

static int64_t slot_count(const struct reading *reading) {
    const struct topology *topology = &mandate_of(reading)->topology;
    return topology->version > 0 ? (int64_t)sharding_slot_count(topology, index_of_shard(reading))
                                 : SLOT_COUNT;
}

static int64_t slots_of(const struct shard *source) {
    return source && source->move.id ? source->move.slots.last - source->move.slots.first + 1 : 0;
}

static int64_t slots_leaving(const struct reading *reading) {
    return slots_of(reading->item.subject);
}

static int64_t slots_arriving(const struct reading *reading) {
    return slots_of(sharding_source_of(&mandate_of(reading)->topology, index_of_shard(reading)));
}

static const struct lag *lag_of(const struct reading *reading) {
    return reading->item.subject;
}

static bool next_replica(struct reading *reading, size_t *cursor) {
    const struct lags *lags = &reading->node->lags;
    if (*cursor >= lags->count) return false;
    reading->item.subject = &lags->of[(*cursor)++];
    struct address address = standing_address_of(reading->node, lag_of(reading)->node);
    address.cluster_port = 0;
    memcpy(reading->item.label, address_format(&address).text, sizeof reading->item.label);
    return true;
}

static int64_t lag_time(const struct reading *reading) {
    return lag_age(lag_of(reading), reading->node->now);
}

static int64_t lag_bytes(const struct reading *reading) {
    uint64_t end = reading->node->copy.backlog.end;
    return (int64_t)(end - MIN(lag_of(reading)->offset, end));
}

static int64_t replica_silence(const struct reading *reading) {
    return mono_since(reading->node->now, lag_of(reading)->heard_at);
}

static int64_t replica_is_connected(const struct reading *reading) {
    return lag_of(reading)->is_connected;
}

static int64_t replica_is_in_sync(const struct reading *reading) {
    return lag_of(reading)->is_in_sync;
}

static bool is_replica(const struct reading *reading) {
    return reading->node->role.replica;
}

static int64_t primary_silence(const struct reading *reading) {
    const struct node *node = reading->node;
    return MAX(mono_since(node->now, mono_later(node->failovers.primary_heard_at, node->started_at)), 0);
}

static const struct histogram *outages(const struct reading *reading) {
    return &reading->node->failovers.counters.outages;
}

/* clang-format off */
static const struct metric own_shard[] = {
    {GAUGE(NULL, "mayfly_serving_primary", UNIT_NONE),
     "Whether this node serves as the primary of its shard", .number = is_serving_primary},
    {0},
};
static const struct metric_series own_shards = {"shard", next_own_shard, own_shard};

static const struct metric shard[] = {
    {GAUGE(NULL, "mayfly_shard_slots", UNIT_NONE), "Slots that the shard owns", .number = slot_count},
    {GAUGE(NULL, "mayfly_shard_slots_leaving", UNIT_NONE),
     "Slots that are being moved out of the shard", .number = slots_leaving},
    {GAUGE(NULL, "mayfly_shard_slots_arriving", UNIT_NONE),
     "Slots that are being moved into the shard", .number = slots_arriving},
    {0},
};
static const struct metric_series shards = {"shard", next_shard, shard};

static const struct metric replica[] = {
    {GAUGE(NULL, "mayfly_replica_lag_seconds", UNIT_MICROSECONDS),
     "The age of the oldest write that the replica has not acknowledged", .number = lag_time},
    {GAUGE(NULL, "mayfly_replica_lag_bytes", UNIT_BYTES),
     "Bytes of the stream that the replica has not acknowledged", .number = lag_bytes},
    {GAUGE(NULL, "mayfly_replica_silence_seconds", UNIT_MICROSECONDS),
     "Time since the replica was last heard", .number = replica_silence},
    {GAUGE(NULL, "mayfly_replica_connected", UNIT_NONE),
     "Whether the replica has a link to this primary", .number = replica_is_connected},
    {GAUGE(NULL, "mayfly_replica_in_sync", UNIT_NONE),
     "Whether the replica is in the in-sync set", .number = replica_is_in_sync},
    {0},
};
static const struct metric_series replicas = {"replica", next_replica, replica};

static const struct metric cluster[] = {
    {GAUGE("cluster_enabled", NULL, UNIT_NONE),
     "Whether clients should speak the Redis Cluster protocol", .number = speaks_cluster},
    {TEXT(NULL), "This node's shard", .series = &own_shards},
    {TEXT(NULL), "Every shard", .series = &shards},
    {TEXT(NULL), "On a primary, every other copy of its shard, connected or not", .series = &replicas},
    {GAUGE(NULL, "mayfly_primary_silence_seconds", UNIT_MICROSECONDS),
     "Time since this replica last heard a primary's stream", .number = primary_silence, .applies = is_replica},
    {GAUGE(NULL, "mayfly_reaches_majority", UNIT_NONE),
     "Whether a majority of the voters answers this node", .number = reaches_majority, .applies = is_clustered},
    {GAUGE(NULL, "mayfly_topology_version", UNIT_NONE),
     "Rises with each change that the cluster agrees", OF_NODE(role.mandate.topology.version)},
    {COUNTER(NULL, "mayfly_failovers_total", UNIT_NONE),
     "Times that this node took over from another primary", OF_NODE(failovers.counters.outages.count)},
    {NULL, "mayfly_failover_duration_seconds", METRIC_HISTOGRAM, UNIT_SECONDS,
     "Time from the old primary's last word until this node served in its place", .histogram = outages},
    {GAUGE(NULL, "mayfly_last_failover_duration_seconds", UNIT_MICROSECONDS),
     "The duration of this node's latest takeover, or 0", OF_NODE(failovers.counters.last_outage)},
    {COUNTER(NULL, "mayfly_promotion_sweeps_total", UNIT_NONE),
     "Sweeps that this node ran on becoming the primary", OF_NODE(failovers.counters.sweeps)},
    {COUNTER(NULL, "mayfly_promotion_swept_keys_total", UNIT_NONE),
     "Dead keys that promotion sweeps removed", OF_NODE(failovers.counters.swept_keys)},
    {COUNTER(NULL, "mayfly_promotion_sweep_seconds_total", UNIT_MICROSECONDS),
     "The time that promotion sweeps took", OF_NODE(failovers.counters.sweep_time)},
    {0},
};
/* clang-format on */

const struct metric_section cluster_section = {"Cluster", cluster, update_lags};
