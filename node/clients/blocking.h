/* node/clients/blocking.h: clients whose last command waits for something before it replies.
 *
 * Those that wait for keys or acknowledgements may be many, so they cost nothing until one of these comes. */
#pragma once

#include "keyspace/base/list.h"
#include "keyspace/base/ordered.h"
#include "node/commands/call.h"

enum blocker_kind {
    BLOCKED_ON_ANYTHING, /* It is tried at each loop turn. */
    BLOCKED_ON_ACKS,
    BLOCKED_ON_KEYS,
};

struct blocker {
    bool (*try_reply)(struct client *client, bool timed_out); /* Must reply if it has timed out. */
    struct mono_time until;
    int64_t argument;
    enum blocker_kind kind;
    struct list ack_link;
    enum value_type type; /* These two are as in `struct wait`. */
    bool notices_loss;
};

struct blocking {
    size_t count;
    struct ordered timeouts; /* The clients that have one, earliest first. */
    struct list awaiting_acks;
    uint64_t acks_seen;
    struct buffer changed_keys; /* Records that name awaited keys, whose clients are still to be tried. */
    bool is_serving;
};

void blocking_init(struct blocking *blocking, struct memory *memory);
void blocking_destroy(struct blocking *blocking);

void blocking_begin(struct client *client, struct blocker blocker); /* Unless it can reply at once. */
void blocking_try(struct client *client, bool timed_out);
void blocking_end(struct client *client); /* The caller writes the reply, if there is to be one. */

/* For a blocked client that is being closed. Its subscriptions stay, since someone may be walking them. */
void blocking_forget(struct client *client);

void blocking_observe(struct node *node, const struct change *change);
/* Between units: runs again, longest waiting first, the commands whose keys have changed. */
void blocking_serve(struct node *node);
/* Sends away the clients that wait for keys of slots that have gone. */
void blocking_redirect(struct node *node);
/* Once a loop turn. Returns when it wants to be called again. */
struct mono_time blocking_step(struct node *node);
