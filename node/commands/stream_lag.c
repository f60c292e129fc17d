#include "node/commands/stream_lag.h"

/* How many messages were added up to this ID. Only the stream's two ends tell. */
static uint64_t added_through(const struct stream *stream, struct stream_id first, struct stream_id id) {
    const struct stream_history *history = &stream->history;
    if (history->entries_added == 0) return 0;
    if (stream_id_before(history->last_id, id)) return STREAM_UNKNOWN;
    if (stream->object.count == 0) return history->entries_added;
    if (!stream_id_equal(id, STREAM_ID_MIN) && stream_id_before(id, history->max_deleted_id))
        return STREAM_UNKNOWN;
    if (stream_id_equal(id, history->last_id)) return history->entries_added;
    if (!stream_id_before(history->max_deleted_id, first) || stream_id_before(first, id))
        return STREAM_UNKNOWN;
    return history->entries_added - stream->object.count + stream_id_equal(id, first);
}

/* Whether its count is known, and no deletion lies ahead of it. */
static bool is_countable(const struct stream *stream, struct stream_progress progress) {
    struct stream_id deleted = stream->history.max_deleted_id;
    return progress.entries_read != STREAM_UNKNOWN &&
           (stream_id_equal(deleted, STREAM_ID_MIN) || stream_id_before(deleted, progress.last_delivered));
}

void stream_advance(const struct stream *stream, struct stream_id first, struct stream_progress *progress,
                    struct stream_id id) {
    bool counts_on = is_countable(stream, *progress) && !stream_id_before(progress->last_delivered, first);
    *progress = (struct stream_progress){id, counts_on ? progress->entries_read + 1
                                                       : added_through(stream, first, id)};
}

uint64_t stream_lag(const struct stream *stream, struct stream_progress progress) {
    struct stream_message first;
    if (!stream_blocks_end(&stream->blocks, false, &first)) return 0;
    if (stream_id_before(progress.last_delivered, first.id) &&
        stream_id_before(stream->history.max_deleted_id, first.id))
        return stream->object.count;
    uint64_t read = is_countable(stream, progress) ? progress.entries_read
                                                   : added_through(stream, first.id, progress.last_delivered);
    return read == STREAM_UNKNOWN ? STREAM_UNKNOWN
                                  : stream->history.entries_added - MIN(read, stream->history.entries_added);
}
