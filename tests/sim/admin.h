/* tests/sim/admin.h: an operator, who adds and removes members and recovers the cluster. It acts at any
 * moment, however unwise, but only on what it would be asked to confirm. */
#pragma once

#include "tests/sim/machine.h"

struct admin {
    struct sim *sim;
    struct timer tick;
    int64_t on_call_until; /* It tries to recover, at random members, until then. */
    enum order_kind remedy;
    const struct machine *leaver; /* The last whose removal was accepted. That may take effect much later. */

    struct machine *survivor; /* Set while a lost majority is being recovered on it. */
    uint64_t lost_cluster;
};

void admin_init(struct admin *admin, struct sim *sim);

/* Each of these does nothing where it does not apply. */
void admin_add(struct admin *admin);
void admin_remove(struct admin *admin, struct machine *leaver);
void admin_readmit(struct admin *admin, struct machine *machine); /* With an empty directory, if it is out. */
bool admin_recover(struct admin *admin, struct machine *chosen, enum order_kind remedy); /* True if begun. */

/* Has it try that remedy for a while. A recovery that it has begun, it sees through. */
void admin_call(struct admin *admin, enum order_kind remedy, int64_t duration);

/* Restarts each node that is still to enter, unless its `join` names a member. */
void admin_redirect_joiners(struct admin *admin);
