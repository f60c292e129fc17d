/* replication/primary.h: the primary's side of replication, for one epoch.
 *
 * It records each change, feeds the replicas, and knows how far the stream is confirmed. Whom it must wait
 * for is not its decision: it is told, and reports how each replica is doing. */
#pragma once

#include "replication/copy.h"
#include "replication/feed.h"
#include "replication/ledger.h"
#include "replication/timeline.h"

struct primary {
    struct endpoint *endpoint;
    struct copy *copy;
    bool async;    /* The owner sets this: confirm without waiting. */
    bool is_ready; /* Every replica awaited from the start has reached this epoch and its first offset. */

    bool has_news; /* A replica has loaded, or is stranded. The owner clears this. */

    uint64_t acknowledgements; /* Counts those that told something new. */

    uint64_t inherited_history, inherited_offset; /* Where the copy stood at the promotion. */
    struct list feeds;
    struct export export;
    bool walking; /* Some feed may need to see changes. */
    uint64_t write_limit;
    struct mono_time began_at, stepped_at;
    /* Whatever arrived before this has been read. Replicas are judged as of then, not as of now, or a slow
     * command here would look like their fault. */
    struct mono_time polled_at;
    struct mono_time excused_until; /* A huge write takes time to cross, however healthy the replicas. */
    struct timeline timeline;
    struct ledger ledger;
};

/* How one replica is doing: one that is connected, or awaited, or both. */
struct progress {
    struct identity replica;
    bool connected;
    bool streaming; /* Connected and fully loaded. */
    bool complete;  /* Awaited, and holds every confirmed write. */
    bool stranded;  /* Awaited, but needs a full sync. */
    uint64_t offset;
    int64_t lag;     /* The age of its oldest unapplied write. */
    int64_t overdue; /* The part of that which it is to blame for. */
    int64_t silence; /* Since we last heard from it, if it is connected. */
};

/* Takes over the copy and its clock as they stand. */
struct primary *primary_create(struct endpoint *endpoint, struct copy *copy, uint64_t epoch);
void primary_destroy(struct primary *primary);

void primary_accept(struct primary *primary, struct socket *socket);
void primary_await(struct primary *primary, const struct identity *replicas, size_t count);

/* Must be given every change, and told with backlog_end_unit where each command's changes end. */
void primary_record(struct primary *primary, const struct change *change);

static inline bool primary_is_throttled(const struct primary *primary) {
    return primary->copy->backlog.end > primary->write_limit;
}

/* Call it once a loop turn. Sends that turn's records, and returns when it wants to be called again. */
struct mono_time primary_step(struct primary *primary, struct mono_time now);

/* Describes the replicas as of `now`, and returns how many. */
size_t primary_progress(struct primary *primary, struct mono_time now,
                        struct progress progress[REPLICAS_MAX]);
size_t primary_count_acked(const struct primary *primary, uint64_t offset);
