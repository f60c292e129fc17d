#include "node/commands/doctor.h"

#include "keyspace/inventory/inventory.h"
#include "node/node.h"

enum {
    /* A segment has up to 900 keys, so either step takes about half a millisecond. */
    INVENTORY_SEGMENTS = 4,
    ENFORCE_SEGMENTS = 1,
    TTL_COUNTED_MAX = INT32_MAX, /* So that no sum overflows. */
};

struct walk {
    struct call *call;
    uint16_t database;
    uint64_t cursor;
};

static enum status begin_walk(struct call *call, struct walk *walk) {
    walk->call = call;
    TRY(call_database(call, 2, &walk->database));
    return call_integer(call, 3, (int64_t *)&walk->cursor);
}

/* Writes the start of the reply, which is to have `more` elements after the position. */
static void take_step(struct walk *walk, size_t segments, table_visitor *visit, void *context, size_t more) {
    const struct keyspace *keyspace = walk->call->keyspace;
    uint64_t *hash = &walk->cursor;
    do *hash = keyspace_scan(keyspace, walk->database, *hash, SEGMENT_BUCKETS, visit, context);
    while (*hash != 0 && --segments > 0);

    size_t next = (size_t)walk->database + (*hash == 0), end = keyspace->options.database_count;
    while (*hash == 0 && next < end && keyspace->databases[next].table.count == 0) next++;
    reply_array(walk->call->reply, 2 + more);
    reply_integer(walk->call->reply, next < end ? (int64_t)next : -1);
    reply_integer(walk->call->reply, (int64_t)*hash);
}

struct stocktaking {
    struct walk walk;
    struct shard_time origin;
    bool is_filtered;
    int64_t first_span, last_span;
    struct inventory *inventory;
};

static void nominate(struct leaders *leaders, uint64_t score, const struct entry *entry, uint16_t database) {
    if (LIKELY(!leaders_admit(leaders, score))) return;
    struct slice name = entry_key(entry);
    struct leader leader = {score,    entry_footprint(entry), name.length,
                            database, .type = entry->type,    .has_deadline = entry->has_deadline};
    slice_copy(leader.name, (struct slice){name.data, leader_name(&leader).length});
    leaders_offer(leaders, &leader);
}

/* Each of the first few uses raises the count, so those say nothing of heat. */
static uint64_t heat_of(const struct keyspace *keyspace, const struct entry *entry) {
    if (LIKELY(usage_count(entry) <= USAGE_COUNT_PROVEN)) return 0;
    unsigned frequency = usage_frequency(keyspace, entry);
    return frequency > USAGE_COUNT_PROVEN ? frequency : 0;
}

static void take_stock(void *context, struct entry *entry) {
    struct stocktaking *stock = context;
    struct inventory *inventory = stock->inventory;
    struct figures figures = {1, entry_footprint(entry)};
    if (entry->has_deadline) {
        int64_t seconds = MAX(entry_deadline(entry).ms - stock->origin.ms, 0) / MS_PER_SECOND;
        int64_t span = (int64_t)span_at((uint64_t)seconds);
        if (stock->is_filtered && (span < stock->first_span || span > stock->last_span)) return;
        inventory->deadlines[span]++;
        figures.ttl_sum = figures.ttl_max = (uint64_t)MIN(seconds, TTL_COUNTED_MAX);
    } else {
        if (stock->is_filtered) return;
        figures.lasting_keys = 1;
        figures.lasting_bytes = figures.bytes;
    }
    prefixes_add_key(&inventory->prefixes, entry_key(entry), &figures);
    nominate(&inventory->biggest, figures.bytes, entry, stock->walk.database);
    nominate(&inventory->hottest, heat_of(stock->walk.call->keyspace, entry), entry, stock->walk.database);
}

static void reply_row(struct reply *reply, struct slice name, const uint64_t *numbers, size_t count) {
    reply_array(reply, 1 + count);
    reply_bulk(reply, name);
    for (size_t i = 0; i < count; i++) reply_integer(reply, (int64_t)numbers[i]);
}

static void reply_prefixes(struct reply *reply, const struct prefixes *prefixes) {
    size_t count = prefixes ? prefixes->count : 0;
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++) {
        const struct figures *sum = &prefixes->rows[i].figures;
        uint64_t numbers[] = {sum->keys,          sum->bytes,   sum->lasting_keys,
                              sum->lasting_bytes, sum->ttl_sum, sum->ttl_max};
        reply_row(reply, pattern_text(&prefixes->rows[i].pattern), numbers, COUNT_OF(numbers));
    }
}

static void reply_leaders(struct reply *reply, const struct leaders *leaders) {
    reply_array(reply, leaders->count);
    for (const struct leader *key = leaders->keys; key < leaders->keys + leaders->count; key++) {
        uint64_t numbers[] = {key->score,    key->bytes, key->name_length,
                              key->database, key->type,  key->has_deadline};
        reply_row(reply, leader_name(key), numbers, COUNT_OF(numbers));
    }
}

static void reply_deadlines(struct reply *reply, const uint64_t *deadlines) {
    size_t start = reply->bytes.length, count = 0;
    for (size_t span = 0; span < SPANS; span++) {
        if (deadlines[span] == 0) continue;
        reply_integer(reply, (int64_t)span);
        reply_integer(reply, (int64_t)deadlines[span]);
        count += 2;
    }
    reply_insert_header(reply, start, reply_array, count);
}

enum status doctor_inventory(struct call *call) {
    struct stocktaking stock = {.is_filtered = call->count == 7};
    if (call->count != 5 && !stock.is_filtered) return STATUS_WRONG_ARITY;
    TRY(begin_walk(call, &stock.walk));
    TRY(call_integer(call, 4, &stock.origin.ms));
    if (stock.origin.ms < 0) return STATUS_NOT_POSITIVE;
    if (stock.origin.ms == 0) stock.origin = call->keyspace->now;
    if (stock.is_filtered) {
        TRY(call_integer(call, 5, &stock.first_span));
        TRY(call_integer(call, 6, &stock.last_span));
    }
    stock.inventory = memory_allocate(call->scratch, sizeof *stock.inventory);
    take_step(&stock.walk, INVENTORY_SEGMENTS, take_stock, &stock, 5);
    reply_integer(call->reply, stock.origin.ms);
    reply_prefixes(call->reply, &stock.inventory->prefixes);
    reply_leaders(call->reply, &stock.inventory->biggest);
    reply_leaders(call->reply, &stock.inventory->hottest);
    reply_deadlines(call->reply, stock.inventory->deadlines);
    memory_free(call->scratch, stock.inventory, sizeof *stock.inventory);
    return STATUS_OK;
}

struct enforcement {
    struct walk walk;
    struct ttl_rules scope;
    int64_t count;
};

static void review(void *context, struct entry *entry) {
    struct enforcement *enforcement = context;
    const struct call *call = enforcement->walk.call;
    if (ttl_rules_match(&enforcement->scope, entry_key(entry)))
        enforcement->count += ttl_rules_review(call->node, enforcement->walk.database, entry);
}

enum status doctor_enforce(struct call *call) {
    struct enforcement enforcement = {0};
    TRY(begin_walk(call, &enforcement.walk));
    if (!ttl_rules_parse(&enforcement.scope, call->args[4], call->words))
        return call_fail(call, "ERR %.*s", (int)call->words->length, call->words->data);
    take_step(&enforcement.walk, ENFORCE_SEGMENTS, review, &enforcement, 1);
    ttl_rules_enforce(call->node); /* Now, so that the reply waits for the replicas. */
    reply_integer(call->reply, enforcement.count);
    return STATUS_OK;
}

enum status doctor_lost_ttls(struct call *call) {
    reply_prefixes(call->reply, call->node->lost_ttls.prefixes);
    return STATUS_OK;
}
