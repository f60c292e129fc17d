/* node/commands/dispatch.h: runs a client's requests, a batch at a time.
 *
 * A batch is parsed, then its keys are hashed and their buckets fetched, then their entries, and only then is
 * it executed: so its cache misses overlap. */
#pragma once

#include "node/commands/catalog.h"
#include "node/resp/request.h"

/* Working space, shared by all the clients of a node. */
struct dispatcher {
    struct catalog catalogs[SERVICE_COUNT];
    struct arguments arguments;
    struct buffer hashes; /* Beside the arguments. */
    struct buffer words;  /* See `struct call`. */
};

void dispatcher_init(struct dispatcher *dispatcher, struct memory *memory);
void dispatcher_release(struct dispatcher *dispatcher); /* Leaves it usable. */

/* Runs one batch off the front of `input`. Returns false if no whole request is left there. A request that
 * has to wait stays in `input`, and the client's state says why. */
bool dispatch_batch(struct client *client, struct slice *input);

/* After REQUEST_INVALID: tells the client why, and lets it go. */
void dispatch_refuse_input(struct client *client, const struct arguments *arguments);
