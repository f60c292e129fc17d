/* node/clients/blanks.h: long values that go to a client straight from their entries.
 *
 * The reply has room for the value as usual, so its positions and limits are the usual ones. But the room
 * stays blank, unless the value is about to change before it is all sent. */
#pragma once

#include "keyspace/entry.h"

struct call;
struct client;

/* Replies with the value, for which entry_may_lend holds. */
NEVER_INLINE void blanks_reply(const struct call *call, const struct entry *entry);

/* The output that lies in one piece from `position` on, and before `end`. */
struct slice blanks_read(const struct client *client, size_t position, size_t end);

/* The output before `position` is not needed again. */
void blanks_release(struct client *client, size_t position);
/* So many bytes were dropped from the front of the output. */
void blanks_shift(struct client *client, size_t count);
