/* node/messages/tracking.h: CLIENT TRACKING, which tells clients when the keys that they cache have changed.
 *
 * As in Redis, a key is known by its name alone, whatever its database. */
#pragma once

#include "keyspace/base/list.h"
#include "node/commands/call.h"

struct tracking {
    struct list owed;         /* The trackers that have stale keys. */
    struct buffer broadcasts; /* This loop turn's changes under tracked prefixes. */
    bool owes_flush;
    bool was_serving;
    size_t owned_slots; /* At the last step. */
};

enum tracking_mode {
    TRACK_READS,
    TRACK_OPT_IN,
    TRACK_OPT_OUT,
    TRACK_PREFIXES, /* BCAST */
};

/* What CLIENT TRACKING asked for. */
struct tracking_wishes {
    enum tracking_mode mode;
    bool skips_own_writes;    /* NOLOOP */
    uint64_t redirect;        /* An id, or 0. */
    struct client *recipient; /* The connection with that id, or this one. NULL once it has gone. */
};

/* One connection's. It starts zeroed. */
struct tracker {
    bool is_on;
    bool makes_exception; /* CLIENT CACHING came before this command. */
    bool lost_message;    /* There was one for a recipient that had gone. */
    bool is_recipient;    /* Someone has redirected to it. */
    struct tracking_wishes wishes;
    struct buffer stale_keys; /* A pack. */
    struct list owed_link;
};

void tracking_init(struct node *node);
void tracking_destroy(struct node *node);

void tracking_start(struct client *client, struct tracking_wishes wishes); /* Or changes its wishes. */
void tracking_stop(struct client *client);
void tracking_forget(struct client *client); /* It is about to be freed. */

/* After each call, nested ones included, of a client whose tracker is on. */
void tracking_note_call(const struct call *call);
/* Each change, while anyone has a subscription of any kind. Replies may be half written. */
void tracking_observe(struct node *node, const struct change *change);
void tracking_publish(struct node *node); /* At the end of such a unit. */
/* Once a loop turn, between units. Returns when it wants to be called again. */
struct mono_time tracking_step(struct node *node);

/* As CLIENT shows it. */
static inline int64_t tracking_redirect_of(const struct tracker *tracker) {
    return tracker->is_on ? (int64_t)tracker->wishes.redirect : -1;
}
