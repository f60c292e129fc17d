#include "node/node.h"

#include "node/config/load.h"
#include "node/messages/monitor.h"

#include <stdlib.h>

enum {
    /* Tidying grows with the turn's changes, or busy clients could write keys faster than they are freed. */
    EFFORT_PER_CHANGE = 8,
    EFFORT_PER_GARBAGE_STEP = 400,
};

NEVER_INLINE static void tell_subscribers(struct node *node, const struct change *change) {
    node->has_follow_ups = true;
    pubsub_observe(node, change);
    notifications_observe(node, change);
    tracking_observe(node, change);
    transaction_observe(node, change);
    blocking_observe(node, change);
}

static void observe(void *context, const struct change *change) {
    struct node *node = context;
    node->changes_since_tidy++;
    if (node->role.primary) {
        primary_record(node->role.primary, change);
        if (UNLIKELY(node->migration.intake) && change_is_of_databases(change->kind))
            intake_abandon(node->migration.intake, "a flush came in between");
    } else if (UNLIKELY(!list_is_empty(&node->monitors))) {
        monitor_change(node, change);
    }
    if (UNLIKELY(node->estimates)) estimates_observe(node->estimates, &node->copy.keyspace, change);
    if (UNLIKELY(node->subscriptions.topics.count > 0)) tell_subscribers(node, change);
    if (UNLIKELY(node->config.expiry_stream.max_length > 0)) expiry_stream_observe(node, change);
    if (UNLIKELY(node->config.ttl_rules.count > 0)) ttl_rules_observe(node, change);
    if (UNLIKELY(change->outcome & OUTCOME_LOST_DEADLINE)) lost_ttls_observe(node, change);
}

void node_follow_up(struct node *node) {
    if (node->ttl_enforcer.noted.length > 0) ttl_rules_enforce(node);
    if (node->lost_ttls.noted.length > 0) lost_ttls_count(node);
    if (node->expiry_stream.noted.length > 0) expiry_stream_append(node);
    node->has_follow_ups = false;
    monitor_flush(node);
    pubsub_flush(node);
    tracking_publish(node);
    blocking_serve(node);
}

void node_configure_usage(struct node *node) {
    const struct config *config = &node->config;
    enum eviction_policy policy = node_memory_limit(node).policy;
    usage_configure(&node->copy.keyspace.usage,
                    (struct usage_settings){(uint32_t)config->lfu_log_factor,
                                            (uint32_t)config->lfu_decay_time, eviction_is_adaptive(policy),
                                            eviction_is_volatile(policy)});
}

static void init_copy(struct node *node, const struct heap_source *heap_source) {
    struct host *host = node->host;
    struct keyspace_options options = {.source = heap_source,
                                       .database_count = (uint16_t)node->config.databases,
                                       .seed = host_secret_number(host),
                                       .observe = observe,
                                       .observer = node,
                                       .has_slots = node->config.cluster_enabled};
    host->fill_secret(host, &options.secret, sizeof options.secret);
    keyspace_init(&node->copy.keyspace, &options);
    node_configure_usage(node);
    shard_clock_start(&node->copy.clock, host->now(host), host->wall_ms(host));
    backlog_init(&node->copy.backlog, 0);
    node->copy.backlog_budget = (size_t)node->config.repl_backlog_size;
    node->copy.history = HISTORY_BLANK;
    compaction_init(&node->headroom.compaction);
    node->copy.settings.memory = &node->memory;
}

struct node *node_create(const struct node_options *options, const struct config *config) {
    struct node *node = memory_or_abort(calloc(1, sizeof *node));
    node->host = options->host;
    node->describe_process = options->describe_process;
    node->config = *config;
    node->expiry_stream.noted.memory = node->monitor_lines.bytes.memory = &node->memory;
    node->pubsub.undelivered.memory = node->notifications.channel.memory = &node->memory;
    node->crosspost.unconfirmed.memory = &node->memory;
    node->ttl_enforcer.noted.memory = node->lost_ttls.noted.memory = &node->memory;
    node->host->fill_secret(node->host, node->run_id, sizeof node->run_id);
    init_copy(node, options->heap_source);
    role_init(node);
    clients_init(&node->clients, node, SERVICE_DATA, &node->subscriptions);
    node->memory.free_large = node->clients.memory.free_large = options->free_large;
    node->copy.backlog.memory.free_large = options->free_large;
    relays_init(&node->relays);
    sentinel_init(node);
    list_init(&node->monitors);
    list_init(&node->strangers);
    subscriptions_init(&node->subscriptions, &node->clients.memory, node->copy.keyspace.options.secret);
    dispatcher_init(&node->dispatcher, &node->memory);
    blocking_init(&node->blocking, &node->memory);
    tracking_init(node);
    acl_init(node);
    node_read_clocks(node);
    stats_init(node);
    node->started_at = node->now;
    return node;
}

void node_close_connections(struct node *node) {
    clients_destroy(&node->sentinel.clients);
    relays_destroy(&node->relays);
    clients_destroy(&node->clients);
    crosspost_stop(node);
    role_destroy(node);
}

void node_destroy(struct node *node) {
    node_close_connections(node);
    sentinel_destroy(node);
    scripting_destroy(node);
    stats_destroy(node);
    acl_destroy(node);
    tracking_destroy(node);
    blocking_destroy(&node->blocking);
    estimates_release(&node->estimates, &node->memory);
    dispatcher_release(&node->dispatcher);
    lost_ttls_forget(&node->lost_ttls);
    buffer_release(&node->ttl_enforcer.noted);
    buffer_release(&node->expiry_stream.noted);
    buffer_release(&node->monitor_lines.bytes);
    buffer_release(&node->pubsub.undelivered);
    buffer_release(&node->notifications.channel);
    buffer_release(&node->copy.settings);
    backlog_destroy(&node->copy.backlog);
    keyspace_destroy(&node->copy.keyspace);
    assert(node->memory.used == 0 && node->clients.memory.used == 0);
    free(node);
}

struct cluster_options node_cluster_options(const struct node *node) {
    static_assert(COUNT_OF(node->config.peers.addresses) <= FOUNDERS_MAX, "every peer becomes a member");
    const struct config *config = &node->config;
    struct cluster_options options = {.founders = {config->peers.count, .shards = (size_t)config->shards},
                                      .secret = node->role.endpoint.secret,
                                      .failure_timeout = node->role.endpoint.failure_timeout,
                                      .may_drop_stale_copies = config->on_total_loss == ON_TOTAL_LOSS_EMPTY,
                                      .joins = config->join.port != 0,
                                      .traits = {config->vote_only, config_sentinel_port(config),
                                                 config->cluster_enabled, config_http_port(config)},
                                      .legacy = node->role.legacy};
    for (size_t i = 0; i < config->peers.count; i++)
        options.founders.addresses[i] = config->peers.addresses[i];
    if (config->peers.count == 0) options.founders = (struct founders){1, {config_own_address(config)}, 1};
    if (options.joins) options.founders = (struct founders){2, {config->join, config_own_address(config)}, 1};
    return options;
}

void node_read_clocks(struct node *node) {
    node->now = node->host->now(node->host);
    node->copy.keyspace.now = shard_clock_read(&node->copy.clock, node->now, node->host->wall_ms(node->host));
    node->copy.keyspace.observe_miss =
        node->config.notify_keyspace_events & NOTIFY_KEY_MISS ? notifications_observe_miss : NULL;
    headroom_update(node);
    gate_update(node);
}

/* Returns true once no dead key is left. */
static bool sweep(struct node *node, size_t effort) {
    struct keyspace *keyspace = &node->copy.keyspace;
    int64_t delay_ms = stats_expiry_delay_ms(node);
    if (delay_ms == 0) return true;
    uint64_t before = keyspace->counters.expired;
    bool is_done = reclaim_dead(keyspace, effort);
    histogram_add(&node->stats.expiry_delays, histogram_sample((uint64_t)delay_ms * MILLISECOND * 1000),
                  keyspace->counters.expired - before);
    return is_done;
}

/* One slice of freeing, sweeping and evicting. Returns when there is more to do. */
static struct mono_time tidy(struct node *node) {
    struct keyspace *keyspace = &node->copy.keyspace;
    size_t effort = SLICE_EFFORT + EFFORT_PER_CHANGE * node->changes_since_tidy;
    for (size_t left = effort / EFFORT_PER_GARBAGE_STEP; left > 0 && heap_collect(&keyspace->heap); left--)
        continue;
    bool has_more = keyspace->heap.garbage;
    /* A primary without a lease may have been replaced, and each deletion would fork its history. */
    if (!keyspace->may_delete || node->gate.reads != VERDICT_RUN) return has_more ? node->now : MONO_NEVER;

    has_more |= !sweep(node, effort);
    has_more |= !reclaim_strays(keyspace, effort);
    node->is_making_room = headroom_reclaim(node, SLICE_EFFORT) == ROOM_SOON;
    return has_more || node->is_making_room
               ? node->now
               : shard_clock_passes(&node->copy.clock, reclaim_earliest_deadline(keyspace));
}

struct mono_time node_step(struct node *node) {
    node_read_clocks(node);
    headroom_before_resuming(node);
    struct mono_time wake_at = clients_resume(&node->clients);
    /* No more records may go out: the last ones may be half a script's. */
    if (node->stopped && node->orders.discards_data) return MONO_NEVER;
    if (node->gate.paused)
        wake_at = mono_earlier(wake_at, node->gate.paused == PAUSED_ALL ? node->pause.all_until
                                                                        : node->pause.writes_until);
    wake_at = mono_earlier(wake_at, tidy(node));
    stats_note_work(node, STALL_EXPIRE_CYCLE);
    wake_at = mono_earlier(wake_at, headroom_step(node));
    node->changes_since_tidy = 0;
    node_end_unit(node);
    pubsub_step(node);
    wake_at = mono_earlier(wake_at, blocking_step(node));
    wake_at = mono_earlier(wake_at, tracking_step(node));
    stats_step(node);
    logbook_step(node);
    wake_at = mono_earlier(wake_at, clients_close_forgotten(&node->clients));
    wake_at = mono_earlier(wake_at, strangers_step(node));
    orders_step(node);
    /* Records go out before replies, so that the replicas work while we write to clients. */
    wake_at = mono_earlier(wake_at, role_step(node));
    wake_at = mono_earlier(wake_at, crosspost_step(node));
    wake_at = mono_earlier(wake_at, sentinel_step(node));
    wake_at = mono_earlier(wake_at, relays_step(node));
    return mono_earlier(wake_at, clients_flush(&node->clients, node->now));
}
