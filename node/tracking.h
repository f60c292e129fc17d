/* node/tracking.h: CLIENT TRACKING, which tells clients when the keys that they cache have changed. */
#pragma once

#include "node/commands/call.h"

struct tracking {
    int unused;
};

/* One connection's. It starts zeroed. */
struct tracker {
    bool is_on;
};

void tracking_init(struct node *node);
void tracking_destroy(struct node *node);
void tracking_stop(struct client *client);

/* After each call, nested ones included, of a client whose tracker is on. */
void tracking_note_call(const struct call *call);
/* Each change, while anyone has a subscription of any kind. Replies may be half written. */
void tracking_observe(struct node *node, const struct change *change);
void tracking_publish(struct node *node); /* At the end of such a unit. */
struct mono_time tracking_step(struct node *node);
