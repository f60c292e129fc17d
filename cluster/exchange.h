/* cluster/exchange.h: what a control loop says to its peers, and does with what they say.
 *
 * Leases run both ways, on one exchange. A node that answers the primary's heartbeat promises not to replace
 * it for a while. The primary, answering an in-sync replica's, lends it part of its own lease, to serve
 * reads. */
#pragma once

#include "cluster/cluster.h"

extern const struct link_protocol exchange_protocol;

void exchange_send_heartbeats(struct cluster *cluster, const struct view *view);
void exchange_send_topology(struct cluster *cluster);
