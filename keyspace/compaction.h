/* keyspace/compaction.h: keeps what the heap holds from the system close to what it uses.
 *
 * A block does not know its owner. So a pass chooses what to empty (keyspace/drain.h), and then walks every
 * key and element, and moves those that lie there. It changes no data, and so runs on replicas too. Any entry
 * may move in a step: keep no pointer to one across it.
 *
 * Above the limit, `reserved` has some slack. Passes start when two thirds are gone. A pass frees little
 * before its end, so writers get the rest only in step with its progress. Far from the limit, passes run
 * at leisure, and only while much is wasted. */
#pragma once

#include "keyspace/drain.h"
#include "keyspace/keyspace.h"

/* How far the walk has come. It holds no pointers, since the keyspace changes between steps. */
struct compaction_walk {
    uint16_t database; /* After the last come the ghosts. */
    uint64_t cursor;
    bool has_passed_table;
    size_t object_count; /* Met in the last segment, and still to be walked. */
    uint64_t object_hashes[SEGMENT_BUCKETS * BUCKET_SLOTS];
    enum value_type object_type;
    struct value_cursor object_cursor;
};

/* Passes follow one another for as long as they gain. */
struct compaction_series {
    size_t least_waste;
    size_t least_scattered; /* Where no block fits the holes, it takes several passes to free one chunk. */
    unsigned caution;       /* See struct drain. */
    bool is_cramped;        /* Nothing can move without one more chunk, so a pass may borrow that. */
};

struct compaction {
    size_t allowance;  /* Writers should wait while the heap's `reserved` is above this. */
    bool is_requested; /* Set it to have all that can be given back. It clears when that is done. */
    bool is_running;
    uint64_t passes, moved_blocks;

    struct mono_time wasteful_since, next_slice_at;
    size_t excused;            /* Waste that passes have failed to mend, or 0. */
    size_t pace_from, pace_to; /* The allowance at the two ends of this pass. */
    size_t last_reserved;
    bool has_grown; /* By the writers' doing, during this pass. */
    struct compaction_series series;
    struct drain drain;
    struct compaction_walk walk;
};

/* How far `reserved` may exceed a limit. It leaves a part of 10% for the rest of the process. */
static inline size_t compaction_slack(size_t limit) {
    return MAX(limit / 11, 3 * (size_t)HEAP_CHUNK_SIZE);
}

void compaction_init(struct compaction *compaction);

/* One slice of about half a millisecond, if one is due. `limit` is on the heap's `used`, or 0 for none.
 * Returns when there is more to do. */
struct mono_time compaction_step(struct compaction *compaction, struct keyspace *keyspace, size_t limit,
                                 struct mono_time now);

static inline bool compaction_is_behind(const struct compaction *compaction, const struct heap *heap) {
    return heap->reserved > compaction->allowance;
}
