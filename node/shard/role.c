#include "node/shard/role.h"

#include "cluster/sharding.h"
#include "node/config/load.h"
#include "node/node.h"

#include <inttypes.h>

enum {
    PROMOTION_SWEEP_EFFORT = 16 * SLICE_EFFORT
};

static struct address_text name_node(const struct endpoint *endpoint, uint64_t node) {
    return topology_name(&CONTAINER_OF(endpoint, struct role, endpoint)->mandate.topology, node);
}

void role_init(struct node *node) {
    struct role *role = &node->role;
    role->clustered = config_is_clustered(&node->config);
    role->endpoint = (struct endpoint){node->host, &node->memory, slice_of(node->config.cluster_secret),
                                       .failure_timeout = node->config.failure_timeout * MILLISECOND,
                                       .name_node = name_node};
}

void role_destroy(struct node *node) {
    struct role *role = &node->role;
    migration_stop(node);
    if (role->primary) primary_destroy(role->primary);
    if (role->replica) replica_destroy(role->replica);
    role->primary = NULL;
    role->replica = NULL;
    node->pause = (struct pause){0};
    node->copy.keyspace.served = NULL;
}

/* Each shard has an expiry stream of its own, whichever slot its name would be in. */
static void exempt_expiry_stream(struct node *node) {
    const struct expiry_stream_setting *stream = &node->config.expiry_stream;
    static_assert(sizeof stream->key <= SLOT_LOCAL_NAME_MAX + 1, "the name must fit");
    keyspace_set_local_key(&node->copy.keyspace, slice_of(stream->max_length > 0 ? stream->key : ""));
}

static void adopt_settings(struct node *node) {
    struct copy *copy = &node->copy;
    if (node->role.settings_version == copy->settings_version) return;
    node->role.settings_version = copy->settings_version;
    struct buffer problem = {.memory = &node->memory}, own = {.memory = &node->memory};
    config_format_shard(&node->config, &own);
    if (!slice_equal(buffer_slice(&own), buffer_slice(&copy->settings)))
        host_log(
            node->host, LOG_NOTICE,
            "Taking the primary's values for the shard's settings, in place of this node's; see CONFIG GET");
    buffer_release(&own);
    if (!config_load_shard(&node->config, buffer_slice(&copy->settings), &problem))
        host_log(node->host, LOG_WARNING, "%.*s", (int)problem.length, problem.data);
    buffer_release(&problem);
    node_configure_usage(node);
    exempt_expiry_stream(node);
}

void role_share_settings(struct node *node) {
    headroom_update(node);
    if (!node->role.primary) return;
    exempt_expiry_stream(node);
    node->role.primary->async = node->config.write_ack == WRITE_ACK_ASYNC;
    node->copy.settings.length = 0;
    config_format_shard(&node->config, &node->copy.settings);
    node->role.settings_version = ++node->copy.settings_version;
}

static void sweep_after_promotion(struct node *node) {
    struct keyspace *keyspace = &node->copy.keyspace;
    uint64_t before = keyspace->counters.expired;
    node_read_clocks(node);
    bool finished = reclaim_dead(keyspace, PROMOTION_SWEEP_EFFORT);
    node_end_unit(node);
    failovers_note_sweep(node, keyspace->counters.expired - before);
    host_log(node->host, LOG_NOTICE, "Promotion sweep removed %" PRIu64 " dead keys%s",
             keyspace->counters.expired - before, finished ? "" : "; the rest stay hidden, and go next");
}

static void become_primary(struct node *node) {
    struct role *role = &node->role;
    const struct shard *shard = mandate_shard(&role->mandate);
    if (shard->starts_empty) {
        const struct topology *topology = &role->mandate.topology;
        bool is_new = shard->epoch <= topology->shard_count ||
                      sharding_slot_count(topology, role->mandate.shard_index) == 0;
        if (!is_new) host_log(node->host, LOG_WARNING, "Every in-sync copy was lost: the shard STARTS EMPTY");
        copy_discard(&node->copy, HISTORY_BLANK);
        shard_clock_start(&node->copy.clock, node->host->now(node->host), node->host->wall_ms(node->host));
    }
    /* Our report will say so, and another replica will take over. */
    if (node->copy.history == HISTORY_PARTIAL) return;

    adopt_settings(node);
    role->primary = primary_create(&role->endpoint, &node->copy, shard->epoch);
    role_share_settings(node);
    migration_obey(node); /* Or the sweep would take slots that a replica did not serve for strays. */
    if (!shard->starts_empty) sweep_after_promotion(node);
}

static void begin_epoch(struct node *node) {
    struct role *role = &node->role;
    const struct shard *shard = mandate_shard(&role->mandate);
    if (role->replica || (role->primary && identity_equal(shard->primary, role->mandate.self))) {
        clients_close_all(&node->clients, true); /* What was held belongs to the old epoch. */
    } else if (role->primary) {
        /* Closing is the one signal that every client obeys, and the only honest answer to a held write. */
        host_log(node->host, LOG_WARNING, "No longer the primary: closing %zu client connections",
                 node->clients.count);
        clients_close_all(&node->clients, false);
    }
    role_destroy(node);
    if (identity_equal(shard->primary, role->mandate.self) && !role->mandate.removed) {
        become_primary(node);
    } else if (shard->primary.node != role->mandate.self.node && !node->config.vote_only &&
               !role->mandate.removed) {
        role->replica = replica_create(&role->endpoint, &node->copy, shard->epoch, shard->primary);
        node->copy.keyspace.served = &role->replica->served;
    }
}

/* Only a replica is ever given to another shard, whose data has nothing to do with what we hold. */
static void leave_shard(struct node *node) {
    if (node->role.replica) clients_close_all(&node->clients, false);
    role_destroy(node);
    if (node->copy.history != HISTORY_BLANK) copy_discard(&node->copy, HISTORY_BLANK);
}

bool role_sees_primary(struct node *node) {
    struct role *role = &node->role;
    bool serves = !role->clustered || mono_before(node->now, role->mandate.primary_serves_until);
    if (serves) {
        role->primary_missed_at = (struct mono_time){0};
    } else if (role->primary_missed_at.us == 0) {
        role->primary_missed_at = node->now;
    }
    return serves;
}

bool role_has_enough_replicas(const struct node *node) {
    return (int64_t)mandate_shard(&node->role.mandate)->replica_count >= node->config.min_replicas_to_write;
}

void role_obey(struct node *node, const struct mandate *mandate) {
    struct role *role = &node->role;
    const struct topology *topology = &mandate->topology;
    bool is_new_epoch = mandate_shard(mandate)->epoch != mandate_shard(&role->mandate)->epoch ||
                        mandate->removed != role->mandate.removed;
    bool is_new_shard = mandate->shard_index != role->mandate.shard_index;
    bool is_new_topology = topology->version != role->mandate.topology.version;
    bool had_enough_replicas = role_has_enough_replicas(node);
    failovers_compare(node, mandate);
    mandate_copy(&role->mandate, mandate);
    role->endpoint.cluster = topology->cluster;
    role->endpoint.self = mandate->self;
    if (is_new_shard) leave_shard(node);
    if (is_new_epoch) begin_epoch(node);

    if (role->primary) {
        /* The writes in flight would now be confirmed by fewer replicas than their clients were promised. */
        if (had_enough_replicas && !role_has_enough_replicas(node)) clients_close_all(&node->clients, true);
        primary_await(role->primary, mandate->awaited, mandate->awaited_count);
    }
    const struct member *primary = topology_member(topology, mandate_shard(mandate)->primary.node);
    if (role->replica && primary) role->replica->address = primary->address;
    gate_update(node);
    if (is_new_topology || is_new_epoch) migration_obey(node);
}

void role_accept_replica(struct node *node, struct socket *socket) {
    if (node->role.primary) {
        primary_accept(node->role.primary, socket);
    } else {
        node->host->close(socket); /* It heard of our promotion before we did, and will try again. */
    }
}

static void report(struct node *node) {
    struct role *role = &node->role;
    /* While clients are kept waiting, the control loop needs every change at once. */
    bool is_urgent = role->report.mandate_serial != role->mandate.serial ||
                     (role->primary && (role->primary->has_news || node->gate.reads != VERDICT_RUN)) ||
                     role->report.order.kind != node->orders.standing.kind ||
                     role->report.move_ready != node->migration.ready ||
                     role->report.move_failed != node->migration.failed ||
                     role->report.stopping != orders_are_stopping(&node->orders);
    if (!is_urgent && mono_since(node->now, role->report.made_at) < heartbeat_interval(&role->endpoint))
        return;
    role->report = (struct report){.made_at = node->now,
                                   .mandate_serial = role->mandate.serial,
                                   .epoch = mandate_shard(&role->mandate)->epoch,
                                   .history = node->copy.history,
                                   .offset = node->copy.backlog.end,
                                   .order = node->orders.standing,
                                   .move_ready = node->migration.ready,
                                   .move_failed = node->migration.failed,
                                   .stopping = orders_are_stopping(&node->orders)};
    if (role->primary) {
        role->report.progress_count =
            primary_progress(role->primary, role->primary->polled_at, role->report.progress);
        role->primary->has_news = false;
    }
    role->report_is_new = true;
    lags_update(node);
}

struct mono_time role_step(struct node *node) {
    struct role *role = &node->role;
    if (!role->clustered) return MONO_NEVER;
    struct mono_time wake_at = MONO_NEVER;
    if (role->primary) {
        bool was_ready = role->primary->is_ready;
        wake_at = primary_step(role->primary, node->now);
        if (role->primary->is_ready && !was_ready) wake_at = node->now;
        wake_at = mono_earlier(wake_at, migration_step(node));
    } else if (role->replica) {
        role->replica->keeps_copy = order_is_recovery(&node->orders.standing);
        wake_at = replica_step(role->replica, node->now);
        if (role->replica->outbox.has_lost_some) clients_close_all(&node->clients, true);
        role->replica->outbox.has_lost_some = false;
        adopt_settings(node);
    }
    failovers_step(node);
    report(node);
    return mono_earlier(wake_at, mono_add(role->report.made_at, heartbeat_interval(&role->endpoint)));
}
