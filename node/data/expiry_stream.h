/* node/data/expiry_stream.h: appends each expired or evicted key to a capped stream, in the same unit as its
 * DEL.
 *
 * No event gives way to what a client did to the stream's key, and no data to an event. A TTL on the stream
 * is removed at once, and a value that cannot take the events is renamed. The log tells of both. */
#pragma once

#include "keyspace/base/time.h"
#include "keyspace/change.h"

struct node;

struct expiry_stream {
    struct buffer noted; /* This unit's departures, and changes that may have given the stream a TTL. */
    struct mono_time quiet_until;
};

/* Each change, while the setting is on. */
void expiry_stream_observe(struct node *node, const struct change *change);
/* Before a unit ends in which something was noted. */
void expiry_stream_append(struct node *node);
