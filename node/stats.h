/* node/stats.h: how often each command ran, how long it took, and what went wrong. */
#pragma once

#include "node/commands/call.h"

struct command_stats {
    uint64_t calls, nanoseconds, rejected, failed;
};

struct stats {
    int64_t started_at_unix; /* Seconds. */
};

void stats_init(struct node *node);
void stats_destroy(struct node *node);
void stats_reset(struct node *node); /* CONFIG RESETSTAT */
struct mono_time
stats_step(struct node *node); /* Once a loop turn. Returns when it wants to be called again. */

/* These commands ran, one after another, in `elapsed` microseconds. This is on the hot path. */
void stats_note_lap(struct node *node, struct catalog_entry *const *entries, size_t count, int64_t elapsed);
/* One call, which was timed by itself, for SLOWLOG and LATENCY. */
void stats_note_duration(const struct call *call, int64_t elapsed);
/* The call's reply, from `reply_start`, is an error. `rejected`: its handler never ran. `listed` may be NULL.
 */
void stats_note_error(const struct call *call, size_t reply_start, bool rejected);
