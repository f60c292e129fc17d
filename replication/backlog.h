/* replication/backlog.h: a run of encoded change records, addressed by byte offset.
 *
 * It is a list of blocks that each hold whole units (the records of one command). So whatever is read from
 * it is contiguous, and can be applied at once without showing half a command. */
#pragma once

#include "keyspace/base/list.h"
#include "keyspace/change.h"

enum {
    BACKLOG_BLOCK_BYTES = 56 * 1024
};

struct backlog {
    uint64_t start, end;
    struct buffer *tail;  /* The last block's bytes. */
    size_t largest_block; /* Of those completed since the owner cleared this. */
    struct list blocks;
    struct memory memory;
};

void backlog_init(struct backlog *backlog, uint64_t offset);
void backlog_destroy(struct backlog *backlog);
void backlog_restart(struct backlog *backlog, uint64_t offset); /* Empties it. */

void backlog_add_block(struct backlog *backlog);

/* Call it after appending to `tail` directly. */
static inline void backlog_extend(struct backlog *backlog, size_t old_tail_length) {
    backlog->end += backlog->tail->length - old_tail_length;
}

static inline void backlog_append(struct backlog *backlog, const struct change *change) {
    size_t before = backlog->tail->length;
    change_encode(backlog->tail, change);
    backlog_extend(backlog, before);
}

static inline void backlog_end_unit(struct backlog *backlog) {
    if (UNLIKELY(backlog->tail->length >= BACKLOG_BLOCK_BYTES)) backlog_add_block(backlog);
}

void backlog_append_units(struct backlog *backlog, struct slice records);

/* The records from `offset`, which must lie in [start, end), to the end of their block. */
struct slice backlog_read(const struct backlog *backlog, uint64_t offset);

/* Drops old blocks until it fits in `budget` bytes, but nothing from `needed` on. */
void backlog_trim(struct backlog *backlog, size_t budget, uint64_t needed);
