/* deploy/cli/drill/judge.h: whether a read broke a promise. It accuses only where no legal order of events
 * explains what was seen.
 *
 * A write whose reply never came may take effect at any later time. So each key has a short story, of one or
 * two writes, and its second write is sent only once its first was acknowledged. A key then moves only
 * forward, and a read must show at least what was acknowledged before it was sent. */
#pragma once

#include "keyspace/base/time.h"

#include <stddef.h>

#define SHORT_TTL (200 * MILLISECOND)
/* For all other keys, so that even a drill that is killed leaves none for good. */
#define LONG_TTL (3600 * SECOND)

enum plot {
    PLOT_KEPT,        /* SET 1 */
    PLOT_OVERWRITTEN, /* SET 1, then SET 2 */
    PLOT_DELETED,     /* SET 1, then DEL */
    PLOT_EXPIRING,    /* SET 1, with SHORT_TTL */
    PLOT_COUNT,
};

struct story {
    enum plot plot;
    int sent;                     /* How many of its writes may have reached a node. */
    struct mono_time acked_at[2]; /* Read after the reply. MONO_NEVER without one. */
};

enum {
    VALUE_ABSENT = 0,
    VALUE_FOREIGN = -1, /* Nothing that we wrote. */
};

struct sighting {
    int value;
    struct mono_time asked_at; /* Read before the request. */
    bool is_audit;             /* Of the primary, once the fault is over: what it shows is there to stay. */
    bool may_evict;            /* Eviction is not loss. */
};

enum finding {
    FINDING_LOST_WRITE,
    FINDING_RESURRECTED_KEY,
    FINDING_STALE_READ,
    FINDING_NONE,
};

/* `story` must be read after the sighting's reply. */
enum finding judge(const struct story *story, const struct sighting *sighting);
