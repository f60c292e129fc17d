/* Whatever records a peer sends, a keyspace stays whole: a second one that follows the records it emits
 * holds the same keys, every dead key can be swept, and all the memory comes back. */
#include "keyspace/replay.h"

#include "keyspace/reclaim.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/spare_chunks.h"

enum {
    DATABASES = 2,
    OFFSET_MAX = 100000,
    NOW_MS = 1000
};

/* A far SETRANGE is valid, but fills half a gigabyte. */
static bool is_too_slow(struct slice records) {
    for (struct change change; change_decode(&records, &change);)
        if (change.kind == CHANGE_SETRANGE && change.number > OFFSET_MAX) return true;
    return false;
}

static void forward(void *follower, const struct change *change) {
    if (!follower) return;
    struct buffer record = {.memory = &(struct memory){0}};
    change_encode(&record, change);
    bool applied = replay_apply(follower, buffer_slice(&record));
    assert(applied);
    buffer_release(&record);
}

struct comparison {
    const struct keyspace *follower;
    uint16_t database;
};

static void check_follower_has(void *context, struct entry *entry) {
    const struct comparison *comparison = context;
    struct key key = keyspace_key(comparison->follower, comparison->database, entry_key(entry));
    const struct entry *twin = keyspace_find_stored(comparison->follower, key, &(struct item){0});
    assert(twin && slice_equal(entry_value(twin), entry_value(entry)));
    assert(entry_deadline(twin).ms == entry_deadline(entry).ms);
    assert(!entry_is_dead(entry, (struct shard_time){NOW_MS}));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice records = {(const char *)data, size};
    if (is_too_slow(records)) return 0;
    const struct heap_source *source = spare_chunk_source();
    struct keyspace keyspace, follower;
    keyspace_init(&follower, &(struct keyspace_options){source, DATABASES, {1, 2}, .observe = forward});
    keyspace_init(&keyspace, &(struct keyspace_options){
                                 source, DATABASES, {3, 4}, .observe = forward, .observer = &follower});
    keyspace.now.ms = NOW_MS;

    bool applied = replay_apply(&keyspace, records), touched = replay_touches(&keyspace, records);
    assert(size == 0 || !(applied && touched));
    keyspace.may_delete = true;
    while (!reclaim_dead(&keyspace, 100)) continue;

    assert(keyspace_count(&follower) == keyspace_count(&keyspace));
    for (struct comparison comparison = {&follower}; comparison.database < (uint16_t)DATABASES;
         comparison.database++) {
        const struct table *table = &keyspace.databases[comparison.database].table;
        for (uint64_t cursor = 0;
             (cursor = table_scan(table, cursor, SEGMENT_BUCKETS, check_follower_has, &comparison));)
            continue;
    }
    keyspace_destroy(&keyspace);
    keyspace_destroy(&follower);
    return 0;
}
