/* What the node has done, in all and for each command. */
#include "node/metrics/rows.h"

#include <math.h>

static int64_t command_rate(const struct reading *reading) {
    return llround(rate_per_second(&reading->node->stats.command_rate, reading->node->now));
}

static int64_t input_rate(const struct reading *reading) {
    return llround(rate_per_second(&reading->node->stats.input_rate, reading->node->now) * 100 / KIB);
}

static int64_t output_rate(const struct reading *reading) {
    return llround(rate_per_second(&reading->node->stats.output_rate, reading->node->now) * 100 / KIB);
}

static int64_t hit_ratio(const struct reading *reading) {
    const struct keyspace_counters *counters = &reading->node->copy.keyspace.counters;
    return llround(1e4 * (double)counters->hits / (double)MAX(counters->hits + counters->misses, 1));
}

static bool is_primary(const struct reading *reading) {
    return role_is_primary(&reading->node->role);
}

static int64_t expiry_delay(const struct reading *reading) {
    return stats_expiry_delay_ms(reading->node);
}

static const struct histogram *expiry_delays(const struct reading *reading) {
    return &reading->node->stats.expiry_delays;
}

static bool next_command_among(struct reading *reading, size_t *cursor, bool wants_rejected) {
    const struct catalog *catalog = &reading->node->dispatcher.catalogs[SERVICE_DATA];
    while (*cursor < catalog->count) {
        const struct catalog_entry *entry = &catalog->entries[(*cursor)++];
        if (!entry->stats.durations && !(wants_rejected && entry->stats.rejected + entry->stats.failed > 0))
            continue;
        reading_select(reading, &entry->stats, "%s", entry->command->name);
        return true;
    }
    return false;
}

static bool next_tried_command(struct reading *reading, size_t *cursor) {
    return next_command_among(reading, cursor, true);
}

static bool next_timed_command(struct reading *reading, size_t *cursor) {
    return next_command_among(reading, cursor, false);
}

static const struct histogram *durations(const struct reading *reading) {
    static const struct histogram none;
    const struct command_stats *stats = reading->item.subject;
    return stats->durations ? stats->durations : &none;
}

static int64_t calls(const struct reading *reading) {
    return (int64_t)durations(reading)->count;
}

static int64_t total_time(const struct reading *reading) {
    return (int64_t)(durations(reading)->nanoseconds / 1000);
}

static int64_t time_per_call(const struct reading *reading) {
    return (int64_t)(durations(reading)->nanoseconds / MAX(durations(reading)->count, 1) + 5) / 10;
}

static int64_t median(const struct reading *reading) {
    return (int64_t)histogram_quantile(durations(reading), 500);
}

static int64_t one_in_a_hundred(const struct reading *reading) {
    return (int64_t)histogram_quantile(durations(reading), 990);
}

static int64_t one_in_a_thousand(const struct reading *reading) {
    return (int64_t)histogram_quantile(durations(reading), 999);
}

static bool next_error(struct reading *reading, size_t *cursor) {
    const struct stats *stats = &reading->node->stats;
    if (*cursor >= stats->error_code_count) return false;
    const struct error_count *error = &stats->error_counts[(*cursor)++];
    reading_select(reading, error, "%s", error->code);
    return true;
}

/* clang-format off */
static const struct metric totals[] = {
    {COUNTER("total_connections_received", "mayfly_connections_total", UNIT_NONE),
     "Clients that were accepted", OF_NODE(counters.connections)},
    {COUNTER("total_commands_processed", "mayfly_commands_total", UNIT_NONE),
     "Commands that ran, in transactions and scripts too", OF_NODE(counters.commands)},
    {GAUGE("instantaneous_ops_per_sec", NULL, UNIT_NONE), "Their recent rate", .number = command_rate},
    {COUNTER("total_net_input_bytes", "mayfly_client_input_bytes_total", UNIT_BYTES),
     "Bytes from clients", OF_NODE(counters.input_bytes)},
    {COUNTER("total_net_output_bytes", "mayfly_client_output_bytes_total", UNIT_BYTES),
     "Bytes to clients", OF_NODE(counters.output_bytes)},
    {GAUGE("instantaneous_input_kbps", NULL, UNIT_HUNDREDTHS), "Recent KiB a second", .number = input_rate},
    {GAUGE("instantaneous_output_kbps", NULL, UNIT_HUNDREDTHS), "Recent KiB a second", .number = output_rate},
    {COUNTER("rejected_connections", "mayfly_rejected_connections_total", UNIT_NONE),
     "Clients that were turned away at maxclients", OF_NODE(counters.rejected_connections)},
    {COUNTER("sync_full", "mayfly_full_syncs_total", UNIT_NONE),
     "Full syncs that this node served", OF_NODE(copy.full_syncs_served)},
    {COUNTER("sync_partial_ok", "mayfly_resumed_syncs_total", UNIT_NONE),
     "Replicas that resumed from this node's backlog", OF_NODE(copy.resumes_served)},
    {COUNTER("expired_subkeys", "mayfly_expired_fields_total", UNIT_NONE),
     "Hash fields that were deleted because they had died", OF_NODE(copy.keyspace.counters.expired_fields)},
    {COUNTER("expired_keys", "mayfly_expired_keys_total", UNIT_NONE),
     "Keys that were deleted because they had died", OF_NODE(copy.keyspace.counters.expired)},
    {GAUGE(NULL, "mayfly_expiry_overdue_seconds", UNIT_MILLISECONDS),
     "How long the earliest dead key has been waiting to be deleted", .number = expiry_delay, .applies = is_primary},
    {NULL, "mayfly_expiry_delay_seconds", METRIC_HISTOGRAM, UNIT_SECONDS,
     "How far behind the earliest deadline the sweep was, for each key that it deleted", .histogram = expiry_delays},
    {COUNTER("lost_ttls", "mayfly_lost_ttls_total", UNIT_NONE),
     "Writes that replaced a key that had a TTL with one that has none", OF_NODE(lost_ttls.total)},
    {COUNTER("evicted_keys", "mayfly_evicted_keys_total", UNIT_NONE),
     "Keys that were deleted to stay within maxmemory", OF_NODE(copy.keyspace.counters.evicted)},
    {COUNTER("evicted_clients", "mayfly_evicted_clients_total", UNIT_NONE),
     "Clients that were closed to stay within maxmemory-clients", OF_NODE(counters.evicted_clients)},
    {COUNTER("active_defrag_passes", "mayfly_compaction_passes_total", UNIT_NONE),
     "Passes of compaction that have ended", OF_NODE(headroom.compaction.passes)},
    {COUNTER("active_defrag_hits", "mayfly_compaction_moves_total", UNIT_NONE),
     "Blocks that compaction has moved", OF_NODE(headroom.compaction.moved_blocks)},
    {COUNTER("keyspace_hits", "mayfly_keyspace_hits_total", UNIT_NONE),
     "Reads that found their key", OF_NODE(copy.keyspace.counters.hits)},
    {COUNTER("keyspace_misses", "mayfly_keyspace_misses_total", UNIT_NONE),
     "Reads that did not find their key", OF_NODE(copy.keyspace.counters.misses)},
    {GAUGE(NULL, "mayfly_keyspace_hit_ratio", UNIT_SHARE),
     "The share of all reads so far that found their key", .number = hit_ratio},
    {GAUGE("pubsub_channels", "mayfly_pubsub_channels", UNIT_NONE),
     "Channels that have subscribers", OF_NODE(subscriptions.topic_counts[TOPIC_CHANNEL])},
    {GAUGE("pubsub_patterns", "mayfly_pubsub_patterns", UNIT_NONE),
     "Patterns that have subscribers", OF_NODE(subscriptions.topic_counts[TOPIC_PATTERN])},
    {GAUGE("pubsubshard_channels", "mayfly_pubsub_shard_channels", UNIT_NONE),
     "Shard channels that have subscribers", OF_NODE(subscriptions.topic_counts[TOPIC_SHARD_CHANNEL])},
    {TEXT("total_forks"), "A node never forks", .constant = "0"},
    {GAUGE("tracking_total_keys", "mayfly_tracked_keys", UNIT_NONE),
     "Keys that CLIENT TRACKING remembers", OF_NODE(subscriptions.topic_counts[TOPIC_TRACKED_KEY])},
    {GAUGE("tracking_total_items", NULL, UNIT_NONE),
     "Those keys, once for each client that read them", OF_NODE(subscriptions.counts[TOPIC_TRACKED_KEY])},
    {GAUGE("tracking_total_prefixes", "mayfly_tracked_prefixes", UNIT_NONE),
     "Prefixes that CLIENT TRACKING follows", OF_NODE(subscriptions.topic_counts[TOPIC_TRACKED_PREFIX])},
    {COUNTER("total_error_replies", NULL, UNIT_NONE), "Errors of every code", OF_NODE(stats.errors)},
    {COUNTER("eventloop_cycles", "mayfly_loop_turns_total", UNIT_NONE),
     "Turns of the keyspace loop", OF_NODE(stats.loop_turns)},
    {COUNTER("acl_access_denied_auth", "mayfly_denied_logins_total", UNIT_NONE),
     "Logins that failed", OF_NODE(acl.denials.totals[DENIED_LOGIN])},
    {COUNTER("acl_access_denied_cmd", "mayfly_denied_commands_total", UNIT_NONE),
     "Requests that an ACL refused for their command", OF_NODE(acl.denials.totals[DENIED_COMMAND])},
    {COUNTER("acl_access_denied_key", "mayfly_denied_keys_total", UNIT_NONE),
     "Requests that an ACL refused for a key", OF_NODE(acl.denials.totals[DENIED_KEY])},
    {COUNTER("acl_access_denied_channel", "mayfly_denied_channels_total", UNIT_NONE),
     "Requests that an ACL refused for a channel", OF_NODE(acl.denials.totals[DENIED_CHANNEL])},
    {0},
};

static const struct metric command[] = {
    {COUNTER("calls", NULL, UNIT_NONE), "Calls that ran", .number = calls},
    {COUNTER("usec", NULL, UNIT_MICROSECONDS), "The time that they took", .number = total_time},
    {GAUGE("usec_per_call", NULL, UNIT_HUNDREDTHS), "Their mean microseconds", .number = time_per_call},
    {COUNTER("rejected_calls", "mayfly_rejected_calls_total", UNIT_NONE),
     "Calls that were refused before they ran", OF_ITEM(struct command_stats, rejected)},
    {COUNTER("failed_calls", "mayfly_failed_calls_total", UNIT_NONE),
     "Calls that ran and gave an error", OF_ITEM(struct command_stats, failed)},
    {NULL, "mayfly_command_duration_seconds", METRIC_HISTOGRAM, UNIT_SECONDS,
     "The time that calls took to run, without any wait for replicas", .histogram = durations},
    {0},
};
static const struct metric_series tried_commands = {"command", next_tried_command, command};
static const struct metric commands[] = {
    {TEXT("cmdstat_"), "Each command that has been tried", .series = &tried_commands},
    {0},
};

static const struct metric error[] = {
    {COUNTER("count", "mayfly_errors_total", UNIT_NONE), "Error replies", OF_ITEM(struct error_count, count)},
    {0},
};
static const struct metric_series error_codes = {"code", next_error, error};
static const struct metric errors[] = {
    {TEXT("errorstat_"), "Each code that an error has had", .series = &error_codes},
    {0},
};

static const struct metric percentiles[] = {
    {GAUGE("p50", NULL, UNIT_NANOSECONDS_AS_MICROSECONDS), "Half took longer", .number = median},
    {GAUGE("p99", NULL, UNIT_NANOSECONDS_AS_MICROSECONDS), "1% took longer", .number = one_in_a_hundred},
    {GAUGE("p99.9", NULL, UNIT_NANOSECONDS_AS_MICROSECONDS), "0.1% took longer", .number = one_in_a_thousand},
    {0},
};
static const struct metric_series timed_commands = {"command", next_timed_command, percentiles};
static const struct metric latencies[] = {
    {TEXT("latency_percentiles_usec_"), "Each command that has run", .series = &timed_commands},
    {0},
};
/* clang-format on */

const struct metric_section stats_section = {"Stats", totals};
const struct metric_section commandstats_section = {"Commandstats", commands, .is_only_on_request = true};
const struct metric_section errorstats_section = {"Errorstats", errors};
const struct metric_section latencystats_section = {"Latencystats", latencies, .is_only_on_request = true};
