/* node/expiry_stream.h: appends each expired or evicted key to a capped stream, in the same unit as its DEL.
 */
#pragma once

#include "keyspace/change.h"

struct node;

/* Each DEL of an expired or evicted key on a primary, while the setting is on. Notes it in `node->departed`.
 */
void expiry_stream_observe(struct node *node, const struct change *change);
/* Before that unit ends. Empties `node->departed`. */
void expiry_stream_append(struct node *node);
