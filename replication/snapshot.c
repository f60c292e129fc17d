#include "replication/snapshot.h"

#include "keyspace/replay.h"

void snapshot_init(struct snapshot *snapshot, const struct keyspace *keyspace) {
    *snapshot = (struct snapshot){.keyspace = keyspace};
    backlog_init(&snapshot->queue, 0);
}

void snapshot_destroy(struct snapshot *snapshot) {
    backlog_destroy(&snapshot->queue);
}

void snapshot_walk(struct snapshot *snapshot) {
    struct backlog *queue = &snapshot->queue;
    size_t before = queue->tail->length;
    while (snapshot_is_walking(snapshot) && queue->tail->length < BACKLOG_BLOCK_BYTES) {
        snapshot->cursor = replay_encode_range(snapshot->keyspace, snapshot->database, snapshot->cursor,
                                               SEGMENT_BUCKETS, queue->tail);
        if (snapshot->cursor == 0) snapshot->database++;
    }
    backlog_extend(queue, before);
    backlog_end_unit(queue);
}

static bool has_passed(const struct snapshot *snapshot, struct key key) {
    return key.database != snapshot->database ? key.database < snapshot->database
                                              : key.hash < snapshot->cursor;
}

/* Either key may lie ahead of the walk, so a rename travels as its result. */
static void queue_rename(struct snapshot *snapshot, const struct change *change) {
    struct backlog *queue = &snapshot->queue;
    if (has_passed(snapshot, change->key))
        backlog_append(queue, &(struct change){CHANGE_DEL, CAUSE_COPY, change->key});
    struct key target = keyspace_key(snapshot->keyspace, change->key.database, change->value);
    size_t before = queue->tail->length;
    if (has_passed(snapshot, target)) replay_encode_key(snapshot->keyspace, target, queue->tail);
    backlog_extend(queue, before);
}

void snapshot_observe(struct snapshot *snapshot, const struct change *change) {
    if (change->kind == CHANGE_RENAME) {
        queue_rename(snapshot, change);
    } else if (change->kind == CHANGE_FLUSHDB || change->kind == CHANGE_FLUSHALL ||
               has_passed(snapshot, change->key)) {
        backlog_append(&snapshot->queue, change);
    }
    /* A loading replica serves nobody, so a unit may be split. */
    backlog_end_unit(&snapshot->queue);
}
