/* replication/feed.h: the primary's end of one replica's link. It resumes or fully syncs the replica, then
 * streams the backlog to it and takes its acknowledgements. */
#pragma once

#include "replication/link.h"
#include "replication/snapshot.h"
#include "replication/throttle.h"

/* A unit that is longer cannot be sent, and costs the replicas a full sync. */
#define BATCH_MAX (2 * GIB)

/* The source's side of a slot move: a feed whose sync covers only those slots, and ends once they freeze. */
struct export {
    uint64_t move; /* 0: none. The owner sets these three. */
    struct slot_range slots;
    bool is_frozen; /* They will change no more. */
    enum export_state {
        EXPORT_AWAITED,
        EXPORT_COPYING,
        EXPORT_CAUGHT_UP, /* All that there is has been sent. */
        EXPORT_DELIVERED, /* Frozen, and held by the target and its replicas. */
        EXPORT_FAILED,
    } state;
};

enum feed_state {
    FEED_NEW,      /* The replica has not said where it stands. */
    FEED_STRANDED, /* It needs a full sync, and must leave the in-sync set first. */
    FEED_SYNCING,
    FEED_STREAMING,
};

struct feed {
    struct list sibling;
    struct primary *primary;
    struct link link;
    enum feed_state state;
    uint64_t move;        /* If not 0, the other end is no replica, but the target of this move. */
    bool has_acked;       /* It has loaded everything, and `acked` is its true offset. */
    uint64_t sent, acked; /* In the snapshot's queue while syncing, and then in the stream. */
    uint64_t room;        /* A full sync waits until the dataset is no larger. */
    struct throttle throttle;

    struct snapshot snapshot;
    uint64_t snapshot_offset; /* Where in the stream the walk ended. */
    int64_t walk_credit; /* In bytes. However many live changes are queued, the walk gets half of the link. */
    uint64_t last_walk_start, last_walk_end; /* In the queue. */
    struct mono_time sync_began_at;

    struct buffer forwarded; /* Messages from the replica's clients, for feed_publish_forwarded. */
    uint64_t echo_at;        /* Where in the stream they then end, until the replica is told. Otherwise 0. */
    uint64_t relayed;        /* If not 0, the other end is a courier, which has brought so many bytes. */

    bool owes_reading; /* The next message carries this clock reading. */
    int64_t asked_at, shard_us;
    uint64_t settings_version;
    struct mono_time sent_at;
};

struct feed *feed_accept(struct primary *primary, struct socket *socket);
void feed_free(struct feed *feed);

/* Sends what is due. Afterwards the link may be closed. */
void feed_step(struct feed *feed, struct mono_time now);

/* Adds `forwarded` to the stream. The owner does this when it may write, and then ends the unit. */
void feed_publish_forwarded(struct feed *feed);

/* The backlog must keep everything from this offset on. */
uint64_t feed_needed_offset(const struct feed *feed);

static inline bool feed_is_walking(const struct feed *feed) {
    return feed->state == FEED_SYNCING && feed->snapshot.is_walking;
}

static inline bool feed_follows_changes(const struct feed *feed) {
    return feed_is_walking(feed) || (feed->move && feed->state == FEED_SYNCING);
}

/* Whether another step could send more at once. */
bool feed_has_work(const struct feed *feed);
