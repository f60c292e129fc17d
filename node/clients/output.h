/* node/clients/output.h: when a client's output may leave, and how much of it may pile up. */
#pragma once

#include "node/clients/client.h"

void client_hold(struct client *client, size_t position, uint64_t offset); /* See `struct hold`. */

/* Call it after writing something that the client did not ask for, at `position`. That waits for the latest
 * write to be confirmed. A client that lets such output pile up is closed. */
void client_pushed(struct client *client, size_t position);
bool client_could_not_take(const struct node *node, size_t bytes); /* So much of such output closes it. */
/* As client_pushed, but first appends something that was written once for many clients. */
void client_push_copy(struct client *client, size_t position, const struct reply *shared);

void client_send_output(struct client *client); /* As much as is not held, and the socket takes. */
void client_drop_output(struct client *client);
