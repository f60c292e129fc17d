/* tests/sim/ballast.h: keys of every type, and a client that keeps changing them by every kind of command.
 * Only the digests check these. */
#pragma once

#include "tests/sim/session.h"

struct ballast_shape {
    bool is_busy;
    int64_t strings, string_bytes; /* With many, a full sync takes many steps and a backlog overflows. */
    int64_t large_elements;        /* Of one collection, of any type, that is then copied in many steps. */
};

struct ballast {
    struct sim *sim;
    struct timer tick;
    struct session *sessions;
    struct ballast_shape shape;
    size_t large_type;
    int64_t filled, last_stream_id;
    unsigned tag; /* Of the command that is being made. */
};

void ballast_start(struct ballast *ballast, struct sim *sim, struct ballast_shape shape);
void ballast_stop(struct ballast *ballast);
void ballast_destroy(struct ballast *ballast);
