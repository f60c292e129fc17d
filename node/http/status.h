/* node/http/status.h: all that the status page shows of one node, as JSON: its view of the topology, the
 * failovers that it has seen, and its figures under their Prometheus names. */
#pragma once

#include "node/node.h"

void status_write(struct node *node, struct buffer *text);
