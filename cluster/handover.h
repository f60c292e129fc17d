/* cluster/handover.h: a primary's side of a planned switchover.
 *
 * It drops its own lease, so its keyspace loop stops. Once the replicas have every write it proposes one of
 * them, and stays on as an in-sync replica. No promise has to run out, since their holder agrees. */
#pragma once

#include "cluster/roster.h"

struct handover {
    uint64_t wanted_node; /* 0: any. */
    struct mono_time wanted_until;

    bool pausing; /* The primary has no lease, and lends none. */
    uint64_t first_mandate;
    struct mono_time give_up_at, retry_at;
};

/* A request lapses unless it is repeated at each heartbeat. */
void handover_request(struct handover *handover, const struct view *view, uint64_t node);

void handover_update(struct handover *handover, const struct roster *roster, const struct view *view,
                     uint64_t next_mandate, bool offer_is_out);

/* Names the new primary in `shard`, if the time has come. */
bool handover_wish(const struct handover *handover, const struct roster *roster, const struct view *view,
                   struct shard *shard);
