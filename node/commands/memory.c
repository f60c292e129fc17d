/* MEMORY: where the bytes go. */
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/commands/reply_field.h"
#include "node/node.h"
#include "node/resp/real.h"

/* The doctor passes over less than this. */
#define WORTH_MENTION (32 * MIB)

static size_t table_bytes(const struct table *table) {
    size_t segments = 0;
    for (size_t depth = 0; depth <= table->depth; depth++) segments += table->segments_at_depth[depth];
    return segments * sizeof(struct segment) + (sizeof(struct route) << table->depth);
}

/* A table has at least one segment, and its first few keys are not to blame for that. */
static size_t share_of_table(const struct table *table) {
    return table_bytes(table) / MAX(table->count, SEGMENT_BUCKETS * BUCKET_SLOTS / 2);
}

static enum status usage(struct call *call) {
    for (size_t i = 3; i < call->count; i += 2) {
        int64_t samples; /* Only checked: every value knows its exact size. */
        if (!slice_is(call->args[i], "samples") || i + 1 == call->count) return STATUS_SYNTAX;
        TRY(call_integer(call, i + 1, &samples));
        if (samples < 0) return STATUS_SYNTAX;
    }
    const struct entry *entry = call_find(call, 2, ACCESS_PEEK, &(struct item){0});
    if (entry) {
        const struct table *table = &call->keyspace->databases[call->database].table;
        reply_integer(call->reply, (int64_t)(entry_footprint(entry) + share_of_table(table)));
    } else {
        reply_null(call->reply);
    }
    return STATUS_OK;
}

static size_t resident_bytes(const struct node *node) {
    struct process_facts facts = {0};
    node->describe_process(&facts);
    return (size_t)facts.resident_bytes;
}

/* Returns how many there are. */
static size_t reply_databases(struct call *call) {
    size_t count = 0;
    for (size_t i = 0; i < call->keyspace->options.database_count; i++) {
        const struct table *table = &call->keyspace->databases[i].table;
        if (table->count == 0) continue;
        call->words->length = 0;
        buffer_printf(call->words, "db.%zu", i);
        reply_bulk(call->reply, buffer_slice(call->words));
        reply_map(call->reply, 2);
        reply_field_integer(call->reply, "overhead.hashtable.main", (int64_t)table_bytes(table));
        /* Deadlines have no table of their own. */
        reply_field_integer(call->reply, "overhead.hashtable.expires", 0);
        count++;
    }
    return count;
}

static enum status statistics(struct call *call) {
    const struct heap *heap = &call->keyspace->heap;
    struct memory_use use = stats_memory_use(call->node);
    size_t resident = resident_bytes(call->node), keys = keyspace_count(call->keyspace);
    const struct {
        const char *name;
        size_t value;
        size_t divisor; /* If set, the figure is a ratio. */
    } figures[] = {
        {"peak.allocated", use.peak},
        {"total.allocated", use.total},
        {"startup.allocated", call->node->stats.startup_memory},
        {"replication.backlog", use.backlog},
        {"clients.normal", use.clients},
        {"aof.buffer", 0},
        {"lua.caches", scripting_describe(call->node).bytes},
        {"overhead.total", use.overhead},
        {"keys.count", keys},
        {"keys.bytes-per-key", keys > 0 ? use.dataset / keys : 0},
        {"dataset.bytes", use.dataset},
        {"dataset.percentage", 100 * use.dataset, use.total},
        {"peak.percentage", 100 * use.total, use.peak},
        {"allocator.allocated", heap->used},
        {"allocator.active", heap->reserved},
        {"allocator-fragmentation.ratio", heap->reserved, heap->used},
        {"allocator-fragmentation.bytes", heap->reserved - heap->used},
        {"fragmentation", resident, use.total},
        {"fragmentation.bytes", resident - use.total}, /* Negative while some is not resident. */
    };
    size_t start = call->reply->bytes.length;
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        reply_text(call->reply, figures[i].name);
        if (figures[i].divisor > 0) {
            reply_real(call->reply, (double)figures[i].value / (double)figures[i].divisor);
        } else {
            reply_integer(call->reply, (int64_t)figures[i].value);
        }
    }
    reply_insert_header(call->reply, start, reply_map, COUNT_OF(figures) + reply_databases(call));
    return STATUS_OK;
}

static enum status doctor(struct call *call) {
    const struct heap *heap = &call->keyspace->heap;
    struct memory_limit limit = node_memory_limit(call->node);
    struct memory_use use = stats_memory_use(call->node);
    struct buffer *text = call->words;
    if (limit.bytes > 0 && limit.policy == EVICT_NOTHING && use.dataset > limit.bytes / 5 * 4)
        buffer_printf(text,
                      "The data takes %zu%% of maxmemory, at which writes are refused. Raise that limit, or "
                      "choose a maxmemory-policy that evicts.\n",
                      100 * use.dataset / limit.bytes);
    size_t spare = heap->reserved - heap->used;
    if (spare > MAX(heap->used / 2, WORTH_MENTION))
        buffer_printf(text,
                      "%zu MB lie free between the keys, as happens after many deletions. MEMORY PURGE gives "
                      "them back.\n",
                      spare / MIB);
    if (use.clients > MAX(use.dataset / 4, WORTH_MENTION))
        buffer_printf(text,
                      "Clients' buffers take %zu MB. CLIENT LIST shows whose they are, and "
                      "maxmemory-clients limits them.\n",
                      use.clients / MIB);
    if (text->length == 0) buffer_printf(text, "Nothing is amiss with this node's memory.\n");
    reply_verbatim(call->reply, buffer_slice(text));
    return STATUS_OK;
}

static enum status describe_allocator(struct call *call) {
    const struct heap *heap = &call->keyspace->heap;
    buffer_printf(call->words,
                  "Bytes in live blocks: %zu\nBytes taken from the system: %zu\nBytes kept ready: %zu\n",
                  heap->used, heap->reserved, heap_spare(heap));
    reply_verbatim(call->reply, buffer_slice(call->words));
    return STATUS_OK;
}

static enum status purge(struct call *call) {
    call->node->headroom.compaction.is_requested = true;
    reply_ok(call->reply);
    return STATUS_OK;
}

static const struct command subcommands[] = {
    {"memory|doctor", doctor, 2, HELP("", "What is amiss with memory, in words.")},
    {"memory|malloc-stats", describe_allocator, 2,
     HELP("", "The totals of the allocator for keys and values.")},
    {"memory|purge", purge, 2,
     HELP("", "Start to compact the data, and give all spare memory back to the system.")},
    {"memory|stats", statistics, 2, HELP("", "Where the memory goes.")},
    {"memory|usage", usage, -3, READS | LINEAR, .keys = {2, 2, 1, .access = "-"},
     HELP("<key> [SAMPLES <count>]",
          "The bytes that a key and its value take. This is exact, so SAMPLES has no effect.")},
    {"memory|help", help_reply, 2},
    {0},
};

const struct command memory_commands[] = {
    {"memory", NULL, -2, .subcommands = subcommands},
    {0},
};
