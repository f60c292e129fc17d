/* node/messages/invalidation.h: the messages of CLIENT TRACKING. None may be sent while a reply is half
 * written.
 *
 * Each goes to the tracker's recipient: as a push in RESP3, and to a RESP2 subscriber as a message on
 * __redis__:invalidate. Like a reply, it waits until the latest write is confirmed. */
#pragma once

#include "node/clients/client.h"

void invalidation_send_key(struct client *tracker, struct slice key);
void invalidation_send_flush(struct client *tracker); /* Every key. */
/* For a node that has lost its lease, and so may never confirm anything again. A client whose output is held
 * up is closed instead. */
void invalidation_send_flush_now(struct client *tracker);

/* Notes that a key has changed, whose first bytes are a tracked prefix. `writer` may be NULL. */
void invalidation_note_broadcast(struct buffer *notes, struct slice key, size_t prefix_length,
                                 const struct client *writer);
/* Sends one message for each prefix, naming each key once, and empties the notes. */
void invalidation_send_broadcasts(struct node *node, struct buffer *notes);
