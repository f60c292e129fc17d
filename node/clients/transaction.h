/* node/clients/transaction.h: a client's queued commands, and the keys that it watches. */
#pragma once

#include "node/commands/call.h"

struct transaction {
    bool is_open;
    bool is_doomed;  /* A command could not be queued. */
    bool is_spoiled; /* A watched key has changed. */
    bool is_lengthy; /* It needs a clock reading of its own. */
    bool has_slot;   /* With slots: all its keys must be in `slot`. */
    uint16_t slot;
    unsigned flags; /* Of all the queued commands. */
    size_t count;
    struct buffer queue; /* Made by execute_pack. */
};

void transaction_queue(struct call *call, unsigned flags); /* EXEC passes the gate under these. */
void transaction_end(struct client *client);               /* It stops watching too. */

void transaction_watch(struct client *client, struct key key);
void transaction_unwatch(struct client *client);
/* Whether the watched keys are as they were. A key that has died is not, though it may still be stored. */
bool transaction_is_intact(struct client *client);

void transaction_observe(struct node *node, const struct change *change);
