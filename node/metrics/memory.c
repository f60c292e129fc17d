/* Memory, and the keys that it holds. */
#include "node/config/settings.h"
#include "node/metrics/rows.h"

static void measure(struct reading *reading) {
    reading_describe_process(reading);
    reading->memory = stats_memory_use(reading->node);
}

/* The node's tables always take some memory, so no whole is zero. */
static int64_t in_parts_of(size_t part, size_t whole, size_t parts) {
    return (int64_t)((part * parts + whole / 2) / whole);
}

static int64_t share_of_peak(const struct reading *reading) {
    return in_parts_of(reading->memory.total, reading->memory.peak, 10000);
}

static int64_t share_of_dataset(const struct reading *reading) {
    return in_parts_of(reading->memory.dataset, reading->memory.total, 10000);
}

static int64_t allocator_ratio(const struct reading *reading) {
    const struct heap *heap = &reading->node->copy.keyspace.heap;
    return in_parts_of(heap->reserved, heap->used, 100);
}

static int64_t allocator_spare(const struct reading *reading) {
    const struct heap *heap = &reading->node->copy.keyspace.heap;
    return (int64_t)(heap->reserved - heap->used);
}

static int64_t resident_ratio(const struct reading *reading) {
    return in_parts_of((size_t)reading->process.resident_bytes, reading->memory.total, 100);
}

static int64_t resident_excess(const struct reading *reading) {
    return reading->process.resident_bytes - (int64_t)reading->memory.total;
}

static int64_t shard_limit(const struct reading *reading) {
    return (int64_t)headroom_shard_limit(reading->node);
}

static int64_t is_mismatched(const struct reading *reading) {
    return headroom_is_mismatched(reading->node);
}

static int64_t is_compacting(const struct reading *reading) {
    const struct compaction *compaction = &reading->node->headroom.compaction;
    return compaction->is_running || compaction->is_requested;
}

static int64_t script_bytes(const struct reading *reading) {
    return (int64_t)scripting_describe(reading->node).bytes;
}

static int64_t script_count(const struct reading *reading) {
    return (int64_t)scripting_describe(reading->node).scripts;
}

static void policy(const struct reading *reading, struct buffer *text) {
    setting_format(setting_find(SLICE("maxmemory-policy")), &reading->node->config, text);
}

static int64_t garbage_count(const struct reading *reading) {
    int64_t count = 0;
    for (const struct garbage *garbage = reading->node->copy.keyspace.heap.garbage; garbage;
         garbage = garbage->next)
        count++;
    return count;
}

static size_t shown_keys(const struct keyspace *keyspace, const struct database *database) {
    return keyspace_count_shown(keyspace, (uint16_t)(database - keyspace->databases));
}

static int64_t key_count(const struct reading *reading) {
    return (int64_t)shown_keys(&reading->node->copy.keyspace, reading->item.subject);
}

/* Deadlines are not counted by slot, so during a move this is an upper bound. */
static int64_t deadline_count(const struct reading *reading) {
    const struct database *database = reading->item.subject;
    return MIN((int64_t)database->deadline_count, key_count(reading));
}

static bool next_database(struct reading *reading, size_t *cursor) {
    const struct keyspace *keyspace = &reading->node->copy.keyspace;
    while (*cursor < keyspace->options.database_count) {
        size_t index = (*cursor)++;
        if (shown_keys(keyspace, &keyspace->databases[index]) == 0) continue;
        reading_select(reading, &keyspace->databases[index], "%zu", index);
        return true;
    }
    return false;
}

static int64_t average_ttl(const struct reading *reading) {
    const struct database *database = reading->item.subject;
    if (database->deadline_count == 0) return 0;
    int64_t deadline = (int64_t)(database->deadline_sum / database->deadline_count);
    return MAX(deadline - reading->node->copy.keyspace.now.ms, 0);
}

/* clang-format off */
/* redis-cli takes the first field whose name contains the one that it wants, so used_memory leads. */
static const struct metric memory[] = {
    {GAUGE("used_memory", "mayfly_memory_used_bytes", UNIT_BYTES_FOR_HUMANS),
     "Memory allocated for keys, clients, the backlog and the node's own use", OF_READING(memory.total)},
    {GAUGE("used_memory_rss", "mayfly_memory_resident_bytes", UNIT_BYTES_FOR_HUMANS),
     "The process's resident memory", OF_READING(process.resident_bytes)},
    {GAUGE("used_memory_peak", "mayfly_memory_peak_bytes", UNIT_BYTES_FOR_HUMANS),
     "The most memory that was allocated at the end of any loop turn", OF_READING(memory.peak)},
    {GAUGE("used_memory_peak_perc", NULL, UNIT_SHARE), "used_memory over its peak", .number = share_of_peak},
    {GAUGE("used_memory_overhead", NULL, UNIT_BYTES), "All but the dataset", OF_READING(memory.overhead)},
    {GAUGE("used_memory_startup", NULL, UNIT_BYTES), "used_memory at first", OF_NODE(stats.startup_memory)},
    {GAUGE("used_memory_dataset", "mayfly_memory_dataset_bytes", UNIT_BYTES),
     "Keys, values and their tables: what counts against maxmemory", OF_READING(memory.dataset)},
    {GAUGE("used_memory_dataset_perc", NULL, UNIT_SHARE), "That over used_memory", .number = share_of_dataset},
    {GAUGE("allocator_allocated", NULL, UNIT_BYTES), "The dataset again", OF_NODE(copy.keyspace.heap.used)},
    {GAUGE("allocator_active", "mayfly_memory_reserved_bytes", UNIT_BYTES),
     "Memory taken from the system for the dataset", OF_NODE(copy.keyspace.heap.reserved)},
    {GAUGE("used_memory_lua", "mayfly_memory_scripts_bytes", UNIT_BYTES_FOR_HUMANS),
     "The Lua interpreter's memory", .number = script_bytes},
    {GAUGE("number_of_cached_scripts", "mayfly_cached_scripts", UNIT_NONE),
     "Scripts that EVALSHA can run", .number = script_count},
    {GAUGE("maxmemory", "mayfly_memory_limit_bytes", UNIT_BYTES_FOR_HUMANS),
     "The limit on the dataset, or 0 for none", .number = shard_limit},
    {GAUGE("container_memory", "mayfly_memory_container_bytes", UNIT_BYTES_FOR_HUMANS),
     "The container's limit on memory, or 0 for none", OF_NODE(config.machine.container)},
    {GAUGE("maxmemory_mismatch", "mayfly_memory_limit_mismatch", UNIT_NONE),
     "1 if the container has no room for the shard's limit", .number = is_mismatched},
    {TEXT("maxmemory_policy"), "What happens at that limit", .text = policy},
    {GAUGE("allocator_frag_ratio", NULL, UNIT_HUNDREDTHS), "Active over allocated", .number = allocator_ratio},
    {GAUGE("allocator_frag_bytes", NULL, UNIT_BYTES), "Active less allocated", .number = allocator_spare},
    {GAUGE("mem_fragmentation_ratio", NULL, UNIT_HUNDREDTHS), "Resident over used", .number = resident_ratio},
    {GAUGE("mem_fragmentation_bytes", NULL, UNIT_BYTES), "Resident less used", .number = resident_excess},
    {GAUGE("mem_not_counted_for_evict", NULL, UNIT_BYTES), "The overhead again", OF_READING(memory.overhead)},
    {GAUGE("mem_replication_backlog", "mayfly_memory_backlog_bytes", UNIT_BYTES),
     "The backlog's memory", OF_READING(memory.backlog)},
    {GAUGE("mem_clients_normal", "mayfly_memory_clients_bytes", UNIT_BYTES),
     "Clients' buffers and subscriptions", OF_READING(memory.clients)},
    {TEXT("mem_allocator"), "Keys and values have an allocator of their own", .constant = "mayfly"},
    {GAUGE("active_defrag_running", "mayfly_compacting", UNIT_NONE),
     "1 while the dataset is being compacted", .number = is_compacting},
    {GAUGE("lazyfree_pending_objects", "mayfly_values_being_freed", UNIT_NONE),
     "Large values and tables that are being freed in slices", .number = garbage_count},
    {0},
};

static const struct metric database[] = {
    {GAUGE("keys", "mayfly_keys", UNIT_NONE),
     "Stored keys, dead ones included", .number = key_count},
    {GAUGE("expires", "mayfly_expiring_keys", UNIT_NONE),
     "Keys that have a TTL", .number = deadline_count},
    {GAUGE("avg_ttl", "mayfly_average_ttl_seconds", UNIT_MILLISECONDS),
     "The mean time that those have left", .number = average_ttl},
    {0},
};
static const struct metric_series databases = {"db", next_database, database};

static const struct metric keyspace[] = {
    {TEXT("db"), "Each database that holds keys", .series = &databases},
    {0},
};
/* clang-format on */

const struct metric_section memory_section = {"Memory", memory, measure};
const struct metric_section keyspace_section = {"Keyspace", keyspace};
