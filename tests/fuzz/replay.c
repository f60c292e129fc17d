/* Whatever records a peer sends, a keyspace stays whole: a second one that follows the records it emits
 * holds the same keys, every dead key can be swept, and all the memory comes back. */
#include "keyspace/replay.h"

#include "keyspace/digest.h"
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

    assert(digest_of_keyspace(&follower) == digest_of_keyspace(&keyspace));
    assert(reclaim_earliest_deadline(&keyspace).ms >= NOW_MS);
    keyspace_destroy(&keyspace);
    keyspace_destroy(&follower);
    return 0;
}
