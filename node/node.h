/* node/node.h: a node's keyspace loop: clients and mandates in, replies and reports out.
 *
 * It touches the world only through its host, so a simulator can run many in one process. The owner calls
 * node_step after each round of events, and at the time that it returns. */
#pragma once

#include "cluster/cluster.h"
#include "keyspace/reclaim.h"
#include "node/clients/clients.h"
#include "node/clients/relay.h"
#include "node/commands/dispatch.h"
#include "node/config/config.h"
#include "node/data/estimates.h"
#include "node/data/expiry_stream.h"
#include "node/data/headroom.h"
#include "node/data/lost_ttls.h"
#include "node/data/ttl_rules.h"
#include "node/messages/crosspost.h"
#include "node/messages/notifications.h"
#include "node/messages/pubsub.h"
#include "node/messages/subscriptions.h"
#include "node/scripting/scripting.h"
#include "node/sentinel/sentinel.h"
#include "node/shard/gate.h"
#include "node/shard/migration.h"
#include "node/shard/orders.h"
#include "node/shard/role.h"
#include "node/stats/failovers.h"
#include "node/stats/lag.h"
#include "node/stats/logbook.h"

/* Entries that background work may look at in one loop turn: about half a millisecond's worth. */
enum {
    SLICE_EFFORT = 6000
};

/* What only the operating system knows. */
struct process_facts {
    int64_t id, resident_bytes, user_cpu_us, system_cpu_us;
    char system[200];
};

struct node_options {
    struct host *host;
    const struct heap_source *heap_source;
    void (*describe_process)(struct process_facts *facts);
    void (*free_large)(void *block, size_t size); /* For struct memory. May be NULL. */
};

struct node {
    struct host *host;
    struct mono_time now; /* As of node_read_clocks. */
    struct gate gate;
    struct pause pause;
    bool has_follow_ups;   /* This unit made a change that someone may be waiting for. */
    struct client *caller; /* Whose command is running, if anyone's. */
    bool stopped;          /* The owner should end the process. */
    struct node_counters {
        uint64_t commands, connections, rejected_connections, evicted_clients, input_bytes, output_bytes;
    } counters;

    struct copy copy;
    struct role role;
    struct orders orders;
    struct migration migration;
    struct clients clients;
    struct relays relays;
    struct list monitors;
    struct list strangers;
    struct reply monitor_lines; /* Of this unit. */
    struct subscriptions subscriptions;
    struct pubsub pubsub;
    struct crosspost crosspost;
    struct notifications notifications;
    struct expiry_stream expiry_stream;
    struct ttl_enforcer ttl_enforcer;
    struct lost_ttls lost_ttls;
    struct blocking blocking;
    struct tracking tracking;
    struct estimates *estimates;
    struct scripting *scripting;
    struct acl acl;
    struct stats stats;
    struct failovers failovers;
    struct lags lags;
    struct logbook logbook;
    struct memory memory; /* Neither keys, clients nor the backlog. */

    struct disk *disk; /* Set by an owner that has files. */
    bool (*load_certificates)(const struct config *config, struct buffer *problem); /* Likewise. */
    void (*describe_process)(struct process_facts *facts);
    uint64_t run_id[3];
    struct mono_time started_at;
    size_t changes_since_tidy;
    bool is_making_room; /* Over the memory limit, with more to free. */
    struct headroom headroom;
    struct config config;
    struct dispatcher dispatcher;
    struct sentinel sentinel;
};

struct node *node_create(const struct node_options *options, const struct config *config);
void node_close_connections(struct node *node); /* Once it has stopped. Its data stays. */
void node_destroy(struct node *node);

/* For this node's control loop. They borrow from the node. */
struct cluster_options node_cluster_options(const struct node *node);

struct mono_time node_step(struct node *node);

/* Reads the steady and the shard clock, and with them decides what may be served. */
void node_read_clocks(struct node *node);

/* Call it whenever the settings of eviction may have changed. */
void node_configure_usage(struct node *node);

void node_follow_up(struct node *node);

/* Call it after each command, or slice of background work: its changes apply on a replica all at once. */
static inline void node_end_unit(struct node *node) {
    if (UNLIKELY(node->has_follow_ups)) node_follow_up(node);
    backlog_end_unit(&node->copy.backlog);
}

static inline struct memory_limit node_memory_limit(const struct node *node) {
    const struct expiry_stream_setting *stream = &node->config.expiry_stream;
    return (struct memory_limit){node->copy.limit, (enum eviction_policy)node->config.maxmemory_policy,
                                 stream->max_length > 0 ? stream->key : NULL,
                                 (size_t)node->config.maxmemory_samples};
}
