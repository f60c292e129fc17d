/* replication/timeline.h: when each part of the stream was written, which turns a replica's offset into the
 * age of its oldest unapplied write. Start one as `{.marks.memory = account}`. */
#pragma once

#include "keyspace/base/buffer.h"
#include "keyspace/base/time.h"

struct timeline {
    struct buffer marks;
    uint64_t end;
};

/* Everything since the last call, up to `end`, was written `now`. Offsets before `needed` may go. */
void timeline_mark(struct timeline *timeline, uint64_t end, struct mono_time now, uint64_t needed);

/* The age of the write that follows `offset`, to a millisecond; 0 if there is none. Beyond about ten
 * seconds of constant writes it gets coarser, and errs on the old side. */
int64_t timeline_age(const struct timeline *timeline, uint64_t offset, struct mono_time now);
