/* cluster/roster.h: a primary's decisions about its replicas: whom it waits for, who belongs in the in-sync
 * set, and what leases follow from that.
 *
 * The roster always covers the agreed set. A replica is on it from before it is proposed, until its removal
 * is agreed and its read lease has ended. The primary's own lease needs a promise from everyone on it. */
#pragma once

#include "cluster/view.h"

struct seat {
    struct identity replica;
    struct mono_time seated_at;
    uint64_t first_mandate; /* The keyspace loop waits for it from this one on. */
    /* The end of the read leases lent without it. Its promise must outlast them, since it could take over. */
    struct mono_time must_outlast;
    struct mono_time lent_until; /* Its own read lease. */
    bool was_in_sync;
    const char *complaint; /* The latest reason to remove it. */
};

/* Each return of a replica that cannot keep up stalls the writers again, so it is kept out ever longer. */
struct probation {
    uint64_t node;
    int64_t length;
    struct mono_time until;
};

struct roster {
    size_t count;
    struct seat seats[REPLICAS_MAX];
    struct probation probations[REPLICAS_MAX];
    struct mono_time inherited_until; /* Read leases that the last primary lent may run until then. */
};

/* Seats and unseats. `offer_is_out` says that a proposal of ours may yet be chosen. */
void roster_update(struct roster *roster, const struct view *view, uint64_t next_mandate, bool offer_is_out);

/* Changes the in-sync set to what it should be. Returns whether that is a change. */
bool roster_wish(const struct roster *roster, const struct view *view, struct shard *shard);

/* Whether this node could leave the cluster now, without the writers having to wait for its read lease. */
bool roster_can_release(const struct roster *roster, const struct view *view, uint64_t node);

/* The in-sync replica that is fittest to take over and is this node (or any, for 0), or NULL. */
const struct seat *roster_successor(const struct roster *roster, const struct view *view, uint64_t node);

/* Whether, as of the mandate with this serial, every replica that may serve reads is in sync and has every
 * write. */
bool roster_is_drained(const struct roster *roster, const struct view *view, uint64_t mandate_serial);

struct mono_time roster_lease(const struct roster *roster, const struct view *view);

/* Grants a read lease, and returns its duration: 0 to refuse. */
int64_t roster_lend(struct roster *roster, const struct view *view, struct identity replica);

/* The next moment at which the passing of time alone changes a decision. */
struct mono_time roster_next_deadline(const struct roster *roster, const struct view *view);
