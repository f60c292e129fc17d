/* replication/copy.h: this node's copy of the shard. It outlasts any role: a primary or a replica works on
 * it.
 *
 * The data always equals the stream of the primary of epoch `history`, up to offset `backlog.end`. Each
 * primary continues its predecessor's offsets. */
#pragma once

#include "keyspace/keyspace.h"
#include "replication/backlog.h"
#include "replication/clock.h"

#define HISTORY_BLANK ((uint64_t)0) /* No data, at offset 0: where every stream that starts empty begins. */
#define HISTORY_PARTIAL UINT64_MAX  /* Part of a full sync, which is a prefix of no stream. */

static inline bool history_is_empty(uint64_t history) {
    return history == HISTORY_BLANK || history == HISTORY_PARTIAL;
}

struct copy {
    struct keyspace keyspace;
    struct shard_clock clock;
    struct backlog backlog;
    size_t backlog_budget;
    size_t limit;    /* On the dataset while this node is the primary, or 0. The owner keeps these three. */
    size_t capacity; /* The largest dataset that this node can hold. */
    bool is_crowded; /* Compaction is behind, so the primary should send no more for now. */
    uint64_t history;
    struct buffer settings;    /* The shard's, as text that only the node reads. */
    uint64_t settings_version; /* Raised by whoever changes them. */
    uint64_t full_syncs_served, resumes_served;
};

/* Readies the first databases for so many keys each, until the next copy_rebase. */
static inline void copy_expect_keys(struct copy *copy, const uint64_t *counts, size_t databases) {
    for (size_t i = 0; i < copy->keyspace.options.database_count; i++)
        table_expect(&copy->keyspace.databases[i].table, i < databases ? counts[i] : 0);
}

/* Forgets the backlog: the data now stands for this point of this history. */
static inline void copy_rebase(struct copy *copy, uint64_t history, uint64_t offset) {
    copy_expect_keys(copy, NULL, 0);
    copy->history = history;
    backlog_restart(&copy->backlog, offset);
}

static inline void copy_discard(struct copy *copy, uint64_t history) {
    keyspace_flush_all(&copy->keyspace, CAUSE_SYNC);
    copy_rebase(copy, history, 0);
}
