/* node/clients/relay.h: primary-port, where each connection reaches the current primary.
 *
 * A connection waits, unread, until a primary serves. On that node it then becomes an ordinary client. On any
 * other, its bytes are carried there and back without being parsed, until either side closes or the primary
 * changes. */
#pragma once

#include "keyspace/base/list.h"
#include "replication/host.h"

struct relays {
    struct list waiting; /* Oldest first. */
    struct list carrying;
    uint64_t epoch; /* Of the primary that those lead to. */
};

struct node;

void relays_init(struct relays *relays);
void relays_destroy(struct relays *relays);

void relays_accept(struct node *node, struct socket *socket, const char *address);

/* Call it once a loop turn. Returns when it wants to be called again. */
struct mono_time relays_step(struct node *node);
