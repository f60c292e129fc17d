/* node/commands/stream_lag.h: how far a group has read, in messages ever added. Deletions can make that
 * unknowable, which is STREAM_UNKNOWN. Clients see these figures, so they are unknown just when Redis's are.
 */
#pragma once

#include "keyspace/types/stream.h"

/* Moves past the next message. `first` is the ID of the stream's first. */
void stream_advance(const struct stream *stream, struct stream_id first, struct stream_progress *progress,
                    struct stream_id id);

/* How many messages are still to be delivered. */
uint64_t stream_lag(const struct stream *stream, struct stream_progress progress);
