/* node/clients/strangers.h: closes the clients that need a password and give none within auth-timeout. */
#pragma once

#include "keyspace/base/list.h"
#include "keyspace/base/time.h"

struct client;
struct node;

/* One client's place in the node's list, which is in the order of the deadlines. */
struct stranger {
    struct list link;
    struct mono_time until;
};

void strangers_note(struct client *client); /* It is new, or has logged out. */
struct mono_time strangers_step(struct node *node);
