/* node/stats/failovers.h: the changes of primary that a node has seen, and what its own promotions cost. */
#pragma once

#include "cluster/mandate.h"
#include "node/stats/histogram.h"

enum {
    FAILOVERS_KEPT = 16
};

struct failover_record {
    uint16_t shard;
    uint64_t epoch; /* That it began. */
    int64_t unix_ms;
    struct address from, to;
    bool starts_empty; /* Every copy was lost. */

    /* Only the promoted node knows these, once it serves. */
    bool is_measured;
    int64_t outage; /* From the old primary's last word. When idle it speaks only once a heartbeat. */
    uint64_t swept_keys;
};

struct failovers {
    size_t seen;
    struct failover_record recent[FAILOVERS_KEPT]; /* A ring. */
    struct mono_time primary_heard_at;             /* On the stream. It outlasts the link. */
    struct failover_record *pending;               /* Our promotion, until we serve. */

    struct promotion_counters {
        struct histogram outages;
        int64_t last_outage;
        uint64_t sweeps, swept_keys;
        int64_t sweep_time;
    } counters;
};

struct node;

void failovers_compare(struct node *node, const struct mandate *next); /* Before it is obeyed. */
/* It began at the last clock reading, and has just ended. */
void failovers_note_sweep(struct node *node, uint64_t keys);
void failovers_step(struct node *node); /* Once a loop turn, in a cluster. */

/* 0 is the latest. NULL past the oldest that is kept. */
const struct failover_record *failovers_recall(const struct failovers *failovers, size_t age);
