/* cluster/failover.h: whether this node should replace a primary that has gone quiet. */
#pragma once

#include "cluster/view.h"

enum failover {
    FAILOVER_NONE,
    FAILOVER_TAKE_OVER,   /* We are in sync. */
    FAILOVER_RESUME,      /* We have the copy of an earlier incarnation, which is. */
    FAILOVER_START_EMPTY, /* Every in-sync copy is gone, and we may go on without them. */
    FAILOVER_RECOVER,     /* The operator has chosen our copy, though it is stale. */
    FAILOVER_STUCK,       /* Every in-sync copy is gone, but a stale one is or may be left. */
};

/* Whether the primary has been quiet for half a timeout, and we are the one to take over if it stays so. */
bool failover_is_near(const struct view *view, struct mono_time promised_until);

/* `promised_until` ends our promise not to replace the primary, and so ends its lease. */
enum failover failover_decide(const struct view *view, struct mono_time promised_until,
                              bool may_drop_stale_copies);
