/* tests/sim/ballast.h: enough keys that a full sync takes many steps and a backlog overflows, and a client
 * that keeps changing them. Only the digests check these. */
#pragma once

#include "tests/sim/session.h"

struct ballast {
    struct sim *sim;
    struct timer tick;
    int64_t keys, value_bytes, next;
    struct session sessions[MACHINES_MAX];
};

/* With no keys it does nothing. */
void ballast_start(struct ballast *ballast, struct sim *sim, int64_t keys, int64_t value_bytes);
void ballast_stop(struct ballast *ballast);
void ballast_destroy(struct ballast *ballast);
