/* deploy/cli/drill/traffic.h: the drill's clients. Each node gets a writer, a reader and a watcher.
 *
 * Every writer keeps trying its own node, whatever that node's role. So no time goes into finding the
 * primary, and a deposed primary that still takes writes is caught. The load is paced, and is no benchmark.
 */
#pragma once

#include "deploy/cli/drill/chart.h"
#include "deploy/cli/drill/journal.h"
#include "deploy/cli/survey.h"

#include <stdatomic.h>

struct worker {
    struct traffic *traffic;
    size_t node;
    struct remote remote;
    void (*step)(struct worker *);
    bool may_write;
    pthread_t thread;
};

struct traffic {
    struct journal journal;
    struct chart *chart;
    char prefix[sizeof "mayfly-drill:0123456789abcdef:"];
    bool may_evict;
    atomic_bool stopping;
    size_t worker_count;
    struct worker workers[3 * SHARD_MEMBERS_MAX];
};

/* Every member must have answered the survey. Nodes are numbered in its order. Readers and watchers ask again
 * after `impatience`, so that a node that wakes from a freeze finds a recent question waiting. */
void traffic_start(struct traffic *traffic, const struct survey *survey, struct chart *chart,
                   int64_t impatience);
void traffic_stop(struct traffic *traffic);
void traffic_destroy(struct traffic *traffic);

/* Each goes through every key so far. On failure, the remote's `problem` says why. */
MUST_USE bool traffic_audit(struct traffic *traffic, struct remote *remote, bool is_primary);
MUST_USE bool traffic_delete_keys(struct traffic *traffic, struct remote *primary);
