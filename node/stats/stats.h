/* node/stats/stats.h: how often each command ran, how long it took, and what went wrong. */
#pragma once

#include "node/clients/census.h"
#include "node/stats/histogram.h"
#include "node/stats/rate.h"
#include "node/stats/slowlog.h"
#include "node/stats/spikes.h"

enum {
    ERROR_CODE_MAX = 31,
    ERROR_CODES_KEPT = 128, /* Scripts can make up any number. The rest are counted together. */
};

enum stall {
    STALL_COMMAND,
    STALL_FAST_COMMAND,
    STALL_EXPIRE_CYCLE, /* A slice of sweeping, evicting and freeing. */
    STALL_KINDS,
};

struct command_stats {
    struct histogram *durations; /* NULL until it first runs. */
    uint64_t rejected, failed;
};

struct error_count {
    char code[ERROR_CODE_MAX + 1]; /* Only letters, digits and '_'. */
    uint64_t count;
};

struct stats {
    uint64_t loop_turns, errors;
    size_t startup_memory, peak_memory;
    struct rate command_rate, input_rate, output_rate;
    int64_t started_at_unix;
    struct slowlog slowlog;
    struct clients_census census;
    size_t error_code_count;
    struct error_count error_counts[ERROR_CODES_KEPT + 1];
    struct spikes stalls[STALL_KINDS];
    struct histogram expiry_delays; /* Each swept key counts as being as late as the sweep was. */
};

/* What a node has allocated, in bytes. */
struct memory_use {
    size_t dataset; /* Keys, values and their tables: all that counts against maxmemory. */
    size_t clients, backlog;
    size_t overhead; /* All but the dataset. */
    size_t total, peak;
};

void stats_init(struct node *node);
void stats_destroy(struct node *node);
void stats_reset(struct node *node); /* CONFIG RESETSTAT */
void stats_step(struct node *node);  /* Once a loop turn. */

/* These commands ran, one after another, in `elapsed` microseconds, which they share equally. There is at
 * least one. This is on the hot path. */
void stats_note_lap(struct node *node, struct catalog_entry *const *entries, size_t count, int64_t elapsed);
/* One call, which was timed by itself, for SLOWLOG. */
void stats_note_duration(const struct call *call, int64_t elapsed);
/* The call's reply, from `reply_start`, is an error. `rejected`: its handler never ran. `listed` may be NULL.
 */
void stats_note_error(const struct call *call, size_t reply_start, bool rejected);
/* Background work that began at the last clock reading has just ended. */
void stats_note_work(struct node *node, enum stall kind);

struct memory_use stats_memory_use(const struct node *node);
/* For a primary: how long the earliest dead key or field has been waiting for the sweep, or 0. */
int64_t stats_expiry_delay_ms(const struct node *node);
int64_t stats_unix_time(const struct node *node); /* In seconds. */
