/* node/notifications.h: Redis's keyspace events, made from change records, on primaries and replicas alike.
 *
 * They are queued and then published, since a change may happen in the middle of a subscriber's own reply. */
#pragma once

#include "keyspace/change.h"

struct call;
struct node;

void notifications_queue(struct node *node, const struct change *change);
void notifications_note_misses(
    const struct call *call); /* After a call that missed a key, with the class m. */
void notifications_publish(struct node *node);
