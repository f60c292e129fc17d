#include "node/stats/stats.h"

#include "node/node.h"

#include <ctype.h>

int64_t stats_unix_time(const struct node *node) {
    return node->host->wall_ms(node->host) / 1000;
}

int64_t stats_expiry_delay_ms(const struct node *node) {
    const struct keyspace *keyspace = &node->copy.keyspace;
    int64_t earliest = reclaim_earliest_deadline(keyspace).ms;
    return earliest < keyspace->now.ms ? keyspace->now.ms - earliest : 0;
}

struct memory_use stats_memory_use(const struct node *node) {
    struct memory_use use = {.dataset = node->copy.keyspace.heap.used,
                             .clients = node->clients.memory.used,
                             .backlog = node->role.clustered ? node->copy.backlog.memory.used : 0};
    use.overhead = use.clients + use.backlog + node->memory.used;
    use.total = use.dataset + use.overhead;
    use.peak = MAX(node->stats.peak_memory, use.total);
    return use;
}

void stats_init(struct node *node) {
    struct stats *stats = &node->stats;
    stats->started_at_unix = stats_unix_time(node);
    stats->startup_memory = stats_memory_use(node).total;
    slowlog_init(&stats->slowlog, &node->memory);
}

static void forget_commands(struct node *node) {
    for (enum service service = 0; service < SERVICE_COUNT; service++) {
        struct catalog *catalog = &node->dispatcher.catalogs[service];
        for (size_t i = 0; i < catalog->count; i++) {
            struct command_stats *stats = &catalog->entries[i].stats;
            if (stats->durations) memory_free(&node->memory, stats->durations, sizeof *stats->durations);
            *stats = (struct command_stats){0};
        }
    }
}

void stats_destroy(struct node *node) {
    forget_commands(node);
    slowlog_trim(&node->stats.slowlog, 0);
}

void stats_reset(struct node *node) {
    struct stats *stats = &node->stats;
    forget_commands(node);
    stats->loop_turns = stats->errors = stats->error_code_count = stats->peak_memory = 0;
    stats->command_rate = stats->input_rate = stats->output_rate = (struct rate){0};
    stats->expiry_delays = (struct histogram){0};
    node->counters = (struct node_counters){0};
    node->failovers.counters = (struct promotion_counters){0};
    lost_ttls_forget(&node->lost_ttls);
    node->copy.keyspace.counters = (struct keyspace_counters){0};
    memset(node->acl.denials.totals, 0, sizeof node->acl.denials.totals);
    node->copy.full_syncs_served = node->copy.resumes_served = 0;
}

void stats_step(struct node *node) {
    struct stats *stats = &node->stats;
    stats->loop_turns++;
    stats->peak_memory = stats_memory_use(node).peak;
    rate_note(&stats->command_rate, node->now, node->counters.commands);
    rate_note(&stats->input_rate, node->now, node->counters.input_bytes);
    rate_note(&stats->output_rate, node->now, node->counters.output_bytes);
}

static void note_stall(struct node *node, enum stall kind, int64_t elapsed) {
    if (elapsed / MILLISECOND >= node->config.latency_monitor_threshold)
        spikes_add(&node->stats.stalls[kind], (struct spike){stats_unix_time(node), elapsed / MILLISECOND});
}

void stats_note_work(struct node *node, enum stall kind) {
    if (node->config.latency_monitor_threshold > 0)
        note_stall(node, kind, mono_since(node->host->now(node->host), node->now));
}

void stats_note_lap(struct node *node, struct catalog_entry *const *entries, size_t count, int64_t elapsed) {
    struct histogram_sample share = histogram_sample((uint64_t)elapsed * 1000 / count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (++end < count && entries[end] == entries[first]) continue;
        struct command_stats *stats = &entries[first]->stats;
        if (UNLIKELY(!stats->durations))
            stats->durations = memory_allocate(&node->memory, sizeof *stats->durations);
        histogram_add(stats->durations, share, end - first);
    }
    if (UNLIKELY(node->config.latency_monitor_threshold > 0))
        note_stall(node, entries[count - 1]->command->flags & FAST ? STALL_FAST_COMMAND : STALL_COMMAND,
                   elapsed);
}

void stats_note_duration(const struct call *call, int64_t elapsed) {
    /* Strangers on the Sentinel port get no say in what the operator reads. */
    if (call->client->pool->service == SERVICE_DATA)
        slowlog_consider(&call->node->stats.slowlog, call, elapsed);
}

/* The error's first word, made safe for INFO and for labels. A text that is only one word has no code. */
static struct error_count read_code(struct slice reply) {
    struct error_count error = {0};
    for (size_t i = 1; i < reply.length && i <= ERROR_CODE_MAX + 1 && reply.data[i] != '\r'; i++) {
        if (reply.data[i] == ' ' && i > 1) return error;
        error.code[i - 1] = isalnum((unsigned char)reply.data[i]) ? reply.data[i] : '_';
    }
    return (struct error_count){"ERR"};
}

static struct error_count *count_for(struct stats *stats, struct error_count error) {
    for (size_t i = 0; i < stats->error_code_count; i++)
        if (strcmp(stats->error_counts[i].code, error.code) == 0) return &stats->error_counts[i];
    if (stats->error_code_count == ERROR_CODES_KEPT) error = (struct error_count){"ERRORSTATS_OVERFLOW"};
    if (stats->error_code_count <= ERROR_CODES_KEPT) stats->error_counts[stats->error_code_count++] = error;
    return &stats->error_counts[stats->error_code_count - 1];
}

void stats_note_error(const struct call *call, size_t reply_start, bool rejected) {
    if (call->client->pool->service != SERVICE_DATA) return;
    if (call->listed) ++*(rejected ? &call->listed->stats.rejected : &call->listed->stats.failed);
    struct slice replies = buffer_slice(&call->reply->bytes);
    if (replies.length <= reply_start) return; /* The client was closed instead. */
    struct stats *stats = &call->node->stats;
    stats->errors++;
    count_for(stats, read_code(slice_skip(replies, reply_start)))->count++;
}
