/* node/stats/logbook.h: logs what shows only by watching a node over time: that it stopped serving, that a
 * member fell silent, or that clients are being turned away.
 *
 * It looks a few times in each failure timeout, and a fault must last from one look to the next. So nothing
 * that flaps or floods can fill the log. A logbook starts zeroed. */
#pragma once

#include "cluster/topology.h"

struct watched_fault {
    struct mono_time since; /* Zero while there is none. */
    bool is_logged;
};

enum refusal {
    REFUSAL_LOGIN,
    REFUSAL_CONNECTION,
    REFUSAL_KINDS,
};

struct logbook {
    struct mono_time look_at;
    bool has_served;
    struct watched_fault unready, minority;
    struct silence {
        uint64_t node;
        struct watched_fault fault;
    } silences[MEMBERS_MAX]; /* Beside the members. */
    struct refusal_count {
        uint64_t logged;
        struct mono_time quiet_until;
    } refusals[REFUSAL_KINDS];
};

struct node;

void logbook_step(struct node *node); /* Once a loop turn. */
