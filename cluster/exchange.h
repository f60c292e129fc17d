/* cluster/exchange.h: what a control loop says on its links, and does with what it hears.
 *
 * Leases run both ways, on one exchange. A node that answers a primary's heartbeat promises not to replace it
 * for a while. The primary, answering an in-sync replica's, lends it part of its own lease, to serve reads.
 *
 * A new topology goes at once to the members that are near, before anything that is based on it. Its proposer
 * also tells the voters and its petitioners. Everyone else asks one voter at each heartbeat, so that it
 * reaches each node about once. */
#pragma once

#include "cluster/cluster.h"

extern const struct link_protocol exchange_protocol;

/* The cluster has a new id, which every peer must hear from us, though it may know the topology. */
void exchange_announce_cluster(struct cluster *cluster);
void exchange_spread_topology(struct cluster *cluster, const struct view *view, bool is_own_choice);
void exchange_send_heartbeats(struct cluster *cluster, const struct view *view);
