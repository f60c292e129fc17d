/* MEMORY: where the bytes go. */
#include "node/commands/families.h"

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

static const struct command subcommands[] = {
    {"memory|usage", usage, -3, READS | LINEAR, .keys = {2, 2, 1, .access = "-"}},
    {0},
};

const struct command memory_commands[] = {
    {"memory", NULL, -2, .subcommands = subcommands},
    {0},
};
