#include "node/commands/info.h"

#include "node/commands/families.h"
#include "node/config/settings.h"
#include "node/node.h"

#include <inttypes.h>

void info_field(struct buffer *text, const char *name, const char *format, ...) {
    buffer_printf(text, "%s:", name);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(text, format, arguments);
    va_end(arguments);
    buffer_append(text, SLICE("\r\n"));
}

void info_number(struct buffer *text, const char *name, int64_t value) {
    info_field(text, name, "%" PRId64, value);
}

static void count(struct buffer *text, const char *name, uint64_t value) {
    info_number(text, name, (int64_t)value);
}

/* Adds the field's `_human` twin too. */
static void bytes(struct buffer *text, const char *name, size_t value) {
    static const char units[] = "BKMGTPE";
    const char *unit = units;
    double scaled = (double)value;
    for (; scaled >= 1024; unit++) scaled /= 1024;
    count(text, name, value);
    buffer_printf(text, "%s_human:%.*f%c\r\n", name, unit == units ? 0 : 2, scaled, *unit);
}

static struct process_facts facts_of(const struct node *node) {
    struct process_facts facts = {0};
    node->describe_process(&facts);
    return facts;
}

static void describe_server(struct node *node, struct buffer *text, const char *mode, int64_t port) {
    struct process_facts facts = facts_of(node);
    int64_t uptime = mono_since(node->now, node->started_at) / SECOND;
    info_field(text, "redis_version", REDIS_VERSION);
    info_field(text, "server_name", "mayfly");
    info_field(text, "mayfly_version", MAYFLY_VERSION);
    info_field(text, "redis_mode", "%s", mode);
    info_field(text, "os", "%s", facts.system);
    count(text, "arch_bits", 8 * sizeof(void *));
    info_number(text, "process_id", facts.id);
    info_field(text, "run_id", "%016" PRIx64 "%016" PRIx64 "%08" PRIx32, node->run_id[0], node->run_id[1],
               (uint32_t)node->run_id[2]);
    info_number(text, "tcp_port", port);
    info_number(text, "server_time_usec", node->host->wall_ms(node->host) * MILLISECOND);
    info_number(text, "uptime_in_seconds", uptime);
    info_number(text, "uptime_in_days", uptime / 86400);
}

static void server(struct node *node, struct buffer *text) {
    describe_server(node, text, "standalone", node->config.port);
}

static void sentinel_server(struct node *node, struct buffer *text) {
    describe_server(node, text, "sentinel", node->config.sentinel_port);
}

static void describe_clients(const struct clients *pool, struct buffer *text) {
    count(text, "connected_clients", pool->count);
    info_number(text, "maxclients", pool->node->config.maxclients);
    count(text, "blocked_clients", pool->node->blocking.count);
}

static void clients(struct node *node, struct buffer *text) {
    describe_clients(&node->clients, text);
    count(text, "relayed_clients", node->clients.relayed);
}

static void sentinel_clients(struct node *node, struct buffer *text) {
    describe_clients(&node->sentinel.clients, text);
}

static void memory(struct node *node, struct buffer *text) {
    const struct heap *heap = &node->copy.keyspace.heap;
    size_t backlog = node->role.clustered ? node->copy.backlog.memory.used : 0;
    size_t others = node->clients.memory.used + backlog + node->memory.used;
    size_t resident = (size_t)facts_of(node).resident_bytes;
    bytes(text, "used_memory", heap->used + others);
    bytes(text, "used_memory_rss", resident);
    count(text, "used_memory_dataset", heap->used);
    count(text, "allocator_allocated", heap->used);
    count(text, "allocator_active", heap->reserved);
    bytes(text, "maxmemory", (size_t)node->config.maxmemory);
    info_field(text, "maxmemory_policy", "%s",
               setting_find(SLICE("maxmemory-policy"))->choices[node->config.maxmemory_policy]);
    info_field(text, "mem_fragmentation_ratio", "%.2f", (double)resident / (double)(heap->used + others));
    count(text, "mem_not_counted_for_evict", others);
    count(text, "mem_replication_backlog", backlog);
    count(text, "mem_clients_normal", node->clients.memory.used);
}

static void persistence(struct node *node, struct buffer *text) {
    count(text, "loading", node->copy.history == HISTORY_PARTIAL);
    count(text, "aof_enabled", 0);
}

static void stats(struct node *node, struct buffer *text) {
    const struct node_counters *counters = &node->counters;
    const struct keyspace_counters *keyspace = &node->copy.keyspace.counters;
    count(text, "total_connections_received", counters->connections);
    count(text, "total_commands_processed", counters->commands);
    count(text, "total_net_input_bytes", counters->input_bytes);
    count(text, "total_net_output_bytes", counters->output_bytes);
    count(text, "rejected_connections", counters->rejected_connections);
    count(text, "sync_full", node->copy.full_syncs_served);
    count(text, "sync_partial_ok", node->copy.resumes_served);
    count(text, "expired_keys", keyspace->expired);
    count(text, "evicted_keys", keyspace->evicted);
    count(text, "evicted_clients", counters->evicted_clients);
    count(text, "keyspace_hits", keyspace->hits);
    count(text, "keyspace_misses", keyspace->misses);
    count(text, "pubsub_channels", node->subscriptions.topic_counts[TOPIC_CHANNEL]);
    count(text, "pubsub_patterns", node->subscriptions.topic_counts[TOPIC_PATTERN]);
}

static void cpu(struct node *node, struct buffer *text) {
    struct process_facts facts = facts_of(node);
    info_field(text, "used_cpu_sys", "%.6f", (double)facts.system_cpu_us / SECOND);
    info_field(text, "used_cpu_user", "%.6f", (double)facts.user_cpu_us / SECOND);
}

static void cluster(struct node *node, struct buffer *text) {
    (void)node;
    count(text, "cluster_enabled", 0); /* Clients take this to mean the Redis Cluster protocol. */
}

static void keyspace(struct node *node, struct buffer *text) {
    const struct keyspace *keyspace = &node->copy.keyspace;
    for (size_t i = 0; i < keyspace->options.database_count; i++) {
        const struct database *database = &keyspace->databases[i];
        if (database->table.count == 0) continue;
        int64_t average =
            database->deadline_count ? (int64_t)(database->deadline_sum / database->deadline_count) : 0;
        buffer_printf(text, "db%zu:keys=%zu,expires=%zu,avg_ttl=%" PRId64 "\r\n", i, database->table.count,
                      database->deadline_count, MAX(average - keyspace->now.ms, 0));
    }
}

static const struct section {
    const char *title;
    void (*write)(struct node *node, struct buffer *text);
    enum service service;
} sections[] = {
    {"Server", server},
    {"Clients", clients},
    {"Memory", memory},
    {"Persistence", persistence},
    {"Stats", stats},
    {"Replication", info_replication},
    {"CPU", cpu},
    {"Cluster", cluster},
    {"Keyspace", keyspace},
    {"Server", sentinel_server, SERVICE_SENTINEL},
    {"Clients", sentinel_clients, SERVICE_SENTINEL},
    {"Sentinel", info_sentinel, SERVICE_SENTINEL},
};

static bool is_asked_for(const struct call *call, const struct section *section) {
    for (size_t i = 1; i < call->count; i++) {
        struct slice name = call->args[i];
        if (slice_is(name, section->title) || slice_is(name, "default") || slice_is(name, "all") ||
            slice_is(name, "everything"))
            return true;
    }
    return call->count == 1;
}

static enum status info(struct call *call) {
    struct buffer text = {.memory = call->scratch};
    for (const struct section *section = sections; section < sections + COUNT_OF(sections); section++) {
        if (section->service != call->client->pool->service || !is_asked_for(call, section)) continue;
        buffer_printf(&text, "%s# %s\r\n", text.length > 0 ? "\r\n" : "", section->title);
        section->write(call->node, &text);
    }
    reply_verbatim(call->reply, buffer_slice(&text));
    buffer_release(&text);
    return STATUS_OK;
}

const struct command info_commands[] = {
    {"info", info, -1, ON_SENTINEL},
    {0},
};
