/* keyspace/types/stream.h: streams, which are always objects, and live on when empty.
 *
 * Edits, and their packs. An ID is a word as in stream_id.h, and times are on the shard clock.
 *   XADD                   for each message: an ID after the last, and `number` names, each with its value
 *   XDEL                   IDs, of which the missing are skipped
 *   XTRIM                  nothing. The `number` oldest messages go, or all if there are fewer
 *   XSETID                 last ID, greatest deleted ID, entries added
 *   XGROUP_SETID           group, PROGRESS. Creates the group if it is missing
 *   XGROUP_DESTROY         group
 *   XGROUP_CREATECONSUMER  group, consumer, ACTIVITY. Creates the consumer if it is missing
 *   XGROUP_DELCONSUMER     group, consumer
 *   XCLAIM                 the words of XGROUP_CREATECONSUMER, then PROGRESS, then any number of DELIVERY
 *   XACK                   group, IDs, of which the missing are skipped
 * where
 *   PROGRESS               last delivered ID, entries read or 2^64 - 1
 *   ACTIVITY               seen time, active time or 0
 *   DELIVERY               ID, delivery time, delivery count: it becomes pending for that consumer
 *
 * The last five do nothing if their group is missing. Edits of groups give results, not differences, so a
 * half-made copy can take them whether or not it has what they replace. */
#pragma once

#include "keyspace/types/stream_blocks.h"
#include "keyspace/types/stream_groups.h"
#include "keyspace/types/value.h"

struct stream_history {
    struct stream_id last_id, max_deleted_id;
    uint64_t entries_added;
};

struct stream {
    struct object object; /* Counts the messages. */
    struct stream_history history;
    struct tree blocks;
    struct stream_groups groups;
};

/* NULL for NULL. */
static inline const struct stream *stream_of(const struct entry *entry) {
    return entry ? entry_pointer(entry) : NULL;
}

/* The automatic ID that follows `last`, which must not be STREAM_ID_MAX. */
static inline struct stream_id stream_id_after(struct stream_id last, int64_t unix_ms) {
    bool is_later = unix_ms > 0 && (uint64_t)unix_ms > last.ms;
    return is_later ? (struct stream_id){(uint64_t)unix_ms, 0} : stream_id_next(last);
}

static inline void stream_append_history(struct buffer *pack, struct stream_history history) {
    stream_id_append(pack, history.last_id);
    stream_id_append(pack, history.max_deleted_id);
    pack_append_number(pack, history.entries_added);
}

static inline void stream_append_progress(struct buffer *pack, struct stream_progress progress) {
    stream_id_append(pack, progress.last_delivered);
    pack_append_number(pack, progress.entries_read);
}

static inline void stream_append_consumer(struct buffer *pack, struct slice group, struct slice consumer,
                                          struct stream_activity activity) {
    pack_append(pack, group);
    pack_append(pack, consumer);
    pack_append_number(pack, (uint64_t)activity.seen_at.ms);
    pack_append_number(pack, (uint64_t)activity.active_at.ms);
}

static inline void stream_append_delivery(struct buffer *pack, struct stream_id id,
                                          struct stream_delivery delivery) {
    stream_id_append(pack, id);
    pack_append_number(pack, (uint64_t)delivery.at.ms);
    pack_append_number(pack, delivery.count);
}

/* The parts of stream_class that are in stream_copy.c. */
uint64_t stream_digest(const struct entry *entry);
bool stream_copy_some(const struct entry *entry, struct key key, struct value_cursor *cursor,
                      struct buffer *records);
size_t stream_copy_blocks(const struct entry *entry, struct value_cursor *cursor, struct heap *heap,
                          struct entry *copy);
void stream_copy_edit(const struct change *edit, struct value_cursor *cursor, struct buffer *records);
