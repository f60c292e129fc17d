/* deploy/cli/drill/traffic.h: the drill's clients. Each node gets a writer, a reader and a watcher.
 *
 * Every writer keeps trying its own node with its shard's lanes, whatever that node's role. So no time goes
 * into finding the primary, and a deposed primary that still takes writes is caught. The load is paced, and
 * is no benchmark. */
#pragma once

#include "deploy/cli/drill/chart.h"
#include "deploy/cli/drill/lanes.h"

struct worker {
    struct traffic *traffic;
    size_t node;
    struct remote remote;
    void (*step)(struct worker *);
    size_t last_lane;
    bool may_write;
    pthread_t thread;
};

struct traffic {
    struct lanes lanes;
    struct chart *chart;
    bool has_slots;
    atomic_bool may_evict, stopping;
    size_t worker_count;
    struct worker workers[3 * MEMBERS_MAX];
};

/* Every member must have answered the survey, which numbers the nodes. On NULL, `problem` says why. */
struct traffic *traffic_create(const struct survey *survey, struct line *problem);
void traffic_destroy(struct traffic *traffic);

/* Readers and watchers ask again after `impatience`, so that a node that wakes from a freeze finds a recent
 * question waiting. */
void traffic_start(struct traffic *traffic, const struct survey *survey, struct chart *chart,
                   int64_t impatience);
void traffic_stop(struct traffic *traffic);

/* Each goes through every key so far. On failure, `problem` says why. */
MUST_USE bool traffic_audit(struct traffic *traffic, const struct survey *survey, struct line *problem);
MUST_USE bool traffic_delete_keys(struct traffic *traffic, const struct survey *survey, struct line *problem);
