/* The node's role, its link to the primary, and its replicas. */
#include "node/clients/published.h"
#include "node/metrics/rows.h"
#include "node/shard/standing.h"

#include <inttypes.h>

static void list_replicas(struct reading *reading) {
    reading->replica_count = standing_replicas(reading->node, reading->replicas);
}

static const struct shard *shard_of(const struct reading *reading) {
    return mandate_shard(&reading->node->role.mandate);
}

static bool follows(const struct reading *reading) {
    return !role_is_primary(&reading->node->role);
}

static void role(const struct reading *reading, struct buffer *text) {
    buffer_append(text, follows(reading) ? SLICE("slave") : SLICE("master"));
}

static int64_t is_primary(const struct reading *reading) {
    return !follows(reading);
}

static void primary_host(const struct reading *reading, struct buffer *text) {
    buffer_printf(text, "%s",
                  published_address(reading->published_host, standing_primary_address(reading->node)).host);
}

static int64_t primary_port(const struct reading *reading) {
    return standing_primary_address(reading->node).port;
}

static bool link_is_down(const struct reading *reading) {
    return follows(reading) && standing_link_state(reading->node) != REPLICA_STREAMING;
}

static void link_status(const struct reading *reading, struct buffer *text) {
    buffer_append(text, link_is_down(reading) ? SLICE("down") : SLICE("up"));
}

static int64_t link_silence(const struct reading *reading) {
    const struct node *node = reading->node;
    if (standing_link_state(node) == REPLICA_CONNECTING) return -1;
    return mono_since(node->now, node->role.replica->link.heard_at) / SECOND;
}

static int64_t link_downtime(const struct reading *reading) {
    const struct replica *replica = reading->node->role.replica;
    return replica ? mono_since(reading->node->now, replica->down_since) / SECOND : -1;
}

static bool is_loading(const struct reading *reading) {
    return standing_link_state(reading->node) == REPLICA_LOADING;
}

static int64_t sync_in_progress(const struct reading *reading) {
    return is_loading(reading);
}

static int64_t loaded_bytes(const struct reading *reading) {
    return (int64_t)reading->node->role.replica->loaded_bytes;
}

static int64_t is_in_sync(const struct reading *reading) {
    return shard_has_replica(shard_of(reading), reading->node->role.mandate.self);
}

static int64_t in_sync_count(const struct reading *reading) {
    return (int64_t)shard_of(reading)->replica_count;
}

static int64_t epoch(const struct reading *reading) {
    return (int64_t)shard_of(reading)->epoch;
}

static bool needs_replicas(const struct reading *reading) {
    return reading->node->config.min_replicas_to_write > 0;
}

static void failover_state(const struct reading *reading, struct buffer *text) {
    bool is_handing_over = reading->node->orders.standing.kind == ORDER_SWITCHOVER;
    buffer_append(text, is_handing_over ? SLICE("failover-in-progress") : SLICE("no-failover"));
}

/* Redis's 40 digits name a history, as the cluster's id and an epoch do. */
static void format_history(const struct reading *reading, uint64_t history, struct buffer *text) {
    bool is_known = !history_is_empty(history);
    buffer_printf(text, "%016" PRIx64 "%024" PRIx64,
                  is_known ? reading->node->role.mandate.topology.cluster : 0, is_known ? history : 0);
}

static void history(const struct reading *reading, struct buffer *text) {
    format_history(reading, reading->node->copy.history, text);
}

static void inherited_history(const struct reading *reading, struct buffer *text) {
    const struct primary *primary = reading->node->role.primary;
    format_history(reading, primary ? primary->inherited_history : HISTORY_BLANK, text);
}

static int64_t inherited_offset(const struct reading *reading) {
    const struct primary *primary = reading->node->role.primary;
    return primary && primary->inherited_history != HISTORY_BLANK ? (int64_t)primary->inherited_offset + 1
                                                                  : -1;
}

static int64_t has_backlog(const struct reading *reading) {
    return reading->node->role.clustered;
}

static int64_t backlog_start(const struct reading *reading) {
    return has_backlog(reading) ? (int64_t)reading->node->copy.backlog.start + 1 : 0;
}

static int64_t backlog_length(const struct reading *reading) {
    return (int64_t)(reading->node->copy.backlog.end - reading->node->copy.backlog.start);
}

static int64_t is_serving(const struct reading *reading) {
    return reading->node->gate.reads == VERDICT_RUN;
}

static const struct progress *replica_of(const struct reading *reading) {
    return reading->item.subject;
}

static struct address replica_address(const struct reading *reading) {
    return published_address(reading->published_host,
                             standing_address_of(reading->node, replica_of(reading)->replica.node));
}

static bool next_replica(struct reading *reading, size_t *cursor) {
    if (*cursor >= reading->replica_count) return false;
    reading_select(reading, &reading->replicas[*cursor], "%zu", *cursor);
    ++*cursor;
    return true;
}

static void replica_host(const struct reading *reading, struct buffer *text) {
    buffer_printf(text, "%s", replica_address(reading).host);
}

static int64_t replica_port(const struct reading *reading) {
    return replica_address(reading).port;
}

static void replica_state(const struct reading *reading, struct buffer *text) {
    buffer_append(text, replica_of(reading)->streaming ? SLICE("online") : SLICE("send_bulk"));
}

static int64_t replica_lag_or_silence(const struct reading *reading) {
    return MAX(replica_of(reading)->lag, replica_of(reading)->silence) / SECOND;
}

static int64_t replica_lag_bytes(const struct reading *reading) {
    return (int64_t)(reading->node->copy.backlog.end - replica_of(reading)->offset);
}

static int64_t replica_lag(const struct reading *reading) {
    return replica_of(reading)->lag / MILLISECOND;
}

static int64_t replica_is_in_sync(const struct reading *reading) {
    return shard_has_replica(shard_of(reading), replica_of(reading)->replica);
}

/* clang-format off */
static const struct metric replica[] = {
    {TEXT("ip"), "Its host", .text = replica_host},
    {GAUGE("port", NULL, UNIT_NONE), "Its port for clients", .number = replica_port},
    {TEXT("state"), "Whether it is loading or streaming", .text = replica_state},
    {GAUGE("offset", NULL, UNIT_BYTES), "How far it has applied the stream", OF_ITEM(struct progress, offset)},
    {GAUGE("lag", NULL, UNIT_SECONDS), "Its lag, or its silence if longer", .number = replica_lag_or_silence},
    {GAUGE("lag_bytes", NULL, UNIT_BYTES),
     "Bytes of the stream that the replica has not applied", .number = replica_lag_bytes},
    {GAUGE("lag_ms", NULL, UNIT_MILLISECONDS),
     "The age of the oldest write that the replica has not applied", .number = replica_lag},
    {GAUGE("in_sync", NULL, UNIT_NONE),
     "Whether the replica is in the in-sync set", .number = replica_is_in_sync},
    {0},
};
static const struct metric_series replicas = {"replica", next_replica, replica};

static const struct metric replication[] = {
    {TEXT("role"), "master or slave", .text = role},
    {GAUGE(NULL, "mayfly_primary", UNIT_NONE), "Whether this node is the primary", .number = is_primary},

    {TEXT("master_host"), "The primary's host", .text = primary_host, .applies = follows},
    {GAUGE("master_port", NULL, UNIT_NONE), "Its port for clients", .number = primary_port, .applies = follows},
    {TEXT("master_link_status"), "Whether its stream arrives", .text = link_status, .applies = follows},
    {GAUGE("master_last_io_seconds_ago", NULL, UNIT_SECONDS),
     "Time since it was heard, or -1 with no link", .number = link_silence, .applies = follows},
    {GAUGE("master_sync_in_progress", NULL, UNIT_NONE),
     "Whether a full sync is arriving", .number = sync_in_progress, .applies = follows},
    {GAUGE("slave_read_repl_offset", NULL, UNIT_BYTES),
     "How far the stream is read", OF_NODE(copy.backlog.end), .applies = follows},
    {GAUGE("slave_repl_offset", NULL, UNIT_BYTES),
     "How far it is applied", OF_NODE(copy.backlog.end), .applies = follows},
    {GAUGE("master_sync_read_bytes", "mayfly_full_sync_loaded_bytes", UNIT_BYTES),
     "How much of the full sync has arrived", .number = loaded_bytes, .applies = is_loading},
    {GAUGE("master_link_down_since_seconds", NULL, UNIT_SECONDS),
     "Time since the stream stopped, or -1", .number = link_downtime, .applies = link_is_down},
    {TEXT("slave_priority"), "Redis's default: all rank alike", .constant = "100", .applies = follows},
    {TEXT("slave_read_only"), "A replica never takes writes", .constant = "1", .applies = follows},
    {TEXT("replica_announced"), "Sentinel clients are told of it", .constant = "1", .applies = follows},
    {GAUGE("in_sync", "mayfly_in_sync", UNIT_NONE),
     "Whether this replica is in the in-sync set", .number = is_in_sync, .applies = follows},

    {GAUGE("connected_slaves", "mayfly_connected_replicas", UNIT_NONE),
     "Replicas that are connected to this node", OF_READING(replica_count)},
    {TEXT("slave"), "Each of them", .series = &replicas},
    {GAUGE("min_slaves_good_slaves", NULL, UNIT_NONE), "What min-replicas-to-write is compared with",
     .number = in_sync_count, .applies = needs_replicas},
    {TEXT("master_failover_state"), "Whether a switchover is under way", .text = failover_state},
    {TEXT("master_replid"), "The history that the data belongs to", .text = history},
    {TEXT("master_replid2"), "The one that this primary took over", .text = inherited_history},
    {GAUGE("master_repl_offset", "mayfly_replication_offset_bytes", UNIT_BYTES),
     "The end of the stream on this node", OF_NODE(copy.backlog.end)},
    {GAUGE("second_repl_offset", NULL, UNIT_BYTES), "Where it took over, or -1", .number = inherited_offset},
    {GAUGE("repl_backlog_active", NULL, UNIT_NONE), "Whether there is a backlog", .number = has_backlog},
    {GAUGE("repl_backlog_size", NULL, UNIT_BYTES), "Its budget", OF_NODE(config.repl_backlog_size)},
    {GAUGE("repl_backlog_first_byte_offset", NULL, UNIT_BYTES), "Its start", .number = backlog_start},
    {GAUGE("repl_backlog_histlen", "mayfly_backlog_bytes", UNIT_BYTES),
     "How much of the stream is kept for replicas that reconnect", .number = backlog_length},
    {GAUGE("epoch", "mayfly_epoch", UNIT_NONE),
     "Rises with each new primary", .number = epoch},
    {GAUGE("in_sync_replicas", "mayfly_in_sync_replicas", UNIT_NONE),
     "The size of the in-sync set", .number = in_sync_count},
    {GAUGE("serving", "mayfly_serving", UNIT_NONE), "Whether this node answers reads", .number = is_serving},
    {0},
};
/* clang-format on */

const struct metric_section replication_section = {"Replication", replication, list_replicas};
