#include "node/shard/orders.h"

#include "node/node.h"

#define NO_MAJORITY "ERR a majority of the voters does not answer; see `mayfly status`"

/* In failure timeouts. A switchover may have to wait for a dead replica to be removed, and try twice. */
enum {
    ORDER_PATIENCE = 5,
    STOP_PATIENCE = 3
};

static const char *give(struct node *node, enum order_kind kind, uint64_t target, int64_t timeout) {
    struct orders *orders = &node->orders;
    if (orders->standing.kind == ORDER_SWITCHOVER) return "ERR FAILOVER already in progress.";
    if (orders->standing.kind != ORDER_NONE)
        return "ERR another change to the cluster is in progress on this node";
    const struct topology *topology = &node->role.mandate.topology;
    orders->standing =
        (struct order){kind, target, mandate_shard(&node->role.mandate)->epoch, topology->version};
    for (size_t i = 0; i < topology->member_count; i++)
        orders->standing.present[i] = node->role.mandate.present[i];
    orders->until = mono_add(
        node->now, timeout ? timeout : ORDER_PATIENCE * node->role.endpoint.failure_timeout + SECOND);
    orders->serial++;
    return NULL;
}

/* An in-sync replica that answers: this node, or with 0 any. */
static bool has_replica(const struct mandate *mandate, uint64_t node) {
    const struct shard *shard = mandate_shard(mandate);
    for (size_t i = 0; i < shard->replica_count; i++)
        if ((!node || shard->replicas[i].node == node) && mandate_reaches(mandate, shard->replicas[i]))
            return true;
    return false;
}

const char *orders_switch_over(struct node *node, uint64_t target, int64_t timeout) {
    const struct mandate *mandate = &node->role.mandate;
    if (!has_replica(mandate, target))
        return target ? "ERR FAILOVER target replica is not online."
                      : "ERR FAILOVER requires connected replicas.";
    if (!mandate_reaches_majority(mandate, 0)) return NO_MAJORITY;
    return give(node, ORDER_SWITCHOVER, target, timeout);
}

const char *orders_remove(struct node *node, uint64_t member) {
    const struct mandate *mandate = &node->role.mandate;
    if (!node->role.primary) return "ERR only the primary removes members";
    if (topology_member(&mandate->topology, member)->shard != mandate->shard_index)
        return "ERR that member is in another shard: ask that shard's primary";
    if (member == mandate->self.node) return "ERR that member is the primary: switch over first";
    if (!mandate_reaches_majority(mandate, 0) || !mandate_reaches_majority(mandate, member))
        return "ERR a majority of the voters must answer, both with that member and without it";
    return give(node, ORDER_REMOVE, member, 0);
}

const char *orders_recover(struct node *node, enum order_kind kind) {
    const struct mandate *mandate = &node->role.mandate;
    const struct shard *shard = mandate_shard(mandate);
    if (!topology_member(&mandate->topology, mandate->self.node) || node->config.vote_only)
        return "ERR recover on a member that holds data";
    bool has_majority = mandate_reaches_majority(mandate, 0);
    if (has_majority != (kind == ORDER_RECOVER_COPY))
        return has_majority ? "ERR a majority of the voters answers, so it is not lost"
                            : "ERR a majority of the voters does not answer";
    for (size_t i = 0; !has_majority && i < mandate->topology.member_count; i++)
        if (!mandate->is_asked[i])
            return "ERR this node is still looking for the other members: try again shortly";
    if ((mandate_reaches(mandate, shard->primary) || has_replica(mandate, 0)) &&
        (has_majority || !shard_counts_on(shard, mandate->self)))
        return has_majority ? "ERR an in-sync copy answers, so there is nothing to recover"
                            : "ERR an in-sync copy answers: recover on that member";
    return give(node, kind, 0, 0);
}

/* In a large cluster a member that is not asked is given the benefit of the doubt. */
static bool seems_down(const struct mandate *mandate, uint64_t node) {
    const struct member *member = topology_member(&mandate->topology, node);
    size_t index = member ? (size_t)(member - mandate->topology.members) : 0;
    return !member || (mandate->is_asked[index] && !mandate->present[index]);
}

static const char *check_outcome(const struct mandate *mandate, const struct order *order,
                                 const struct topology *outcome) {
    size_t down = 0;
    for (size_t i = 0; i < outcome->member_count; i++)
        down += outcome->members[i].voter && seems_down(mandate, outcome->members[i].id);
    if (2 * down >= topology_voter_count(outcome))
        return "ERR a majority of the voters that would be left does not answer";
    /* A recruit drops its copy, which may be the last. */
    for (size_t i = 0; i < order->recruit_count; i++) {
        const struct member *recruit = topology_member(&mandate->topology, order->recruits[i].node);
        if (!mandate_reaches(mandate, mandate->topology.shards[recruit->shard].primary))
            return "ERR a member may leave its shard only while that shard's primary answers this node";
    }
    return NULL;
}

const char *orders_reshard(struct node *node, const struct order *order) {
    const struct mandate *mandate = &node->role.mandate;
    if (!node->role.clustered) return ROLE_IS_SINGLE;
    if (order->kind == ORDER_MOVE_SLOTS && !node->role.primary)
        return "ERR only a primary moves its shard's slots";
    if (!mandate_reaches_majority(mandate, 0)) return NO_MAJORITY;
    struct topology trial;
    topology_copy(&trial, &mandate->topology);
    const char *problem = order_reshard(order, mandate->shard_index, &trial);
    if (!problem) problem = check_outcome(mandate, order, &trial);
    if (!problem) problem = give(node, order->kind, 0, 0);
    if (problem) return problem;
    struct order *standing = &node->orders.standing;
    standing->shard = order->shard;
    standing->slots = order->slots;
    standing->recruit_count = order->recruit_count;
    memcpy(standing->recruits, order->recruits, sizeof order->recruits);
    return NULL;
}

void orders_cancel(struct node *node) {
    node->orders.standing = (struct order){ORDER_NONE};
}

static bool reply_if_over(struct client *client, bool timed_out) {
    const struct orders *orders = &client->node->orders;
    if (orders->last_fulfilled == client->blocker.argument) {
        reply_ok(&client->reply);
    } else if (orders->last_overtaken == client->blocker.argument) {
        reply_error(&client->reply, SLICE("ERR " ORDER_OVERTAKEN));
    } else if (timed_out || orders->standing.kind == ORDER_NONE ||
               orders->serial != client->blocker.argument) {
        reply_error(&client->reply,
                    SLICE("ERR the change was not completed in time, but may still be; see `mayfly status`"));
    } else {
        return false;
    }
    return true;
}

void orders_await(struct client *client) {
    const struct orders *orders = &client->node->orders;
    blocking_begin(client, (struct blocker){reply_if_over, orders->until, orders->serial});
}

void orders_stop(struct node *node) {
    if (orders_are_stopping(&node->orders)) node->stopped = true;
    node_read_clocks(node);
    orders_cancel(node);
    node->orders.stop_by =
        mono_add(node->now, MIN(STOP_PATIENCE * node->role.endpoint.failure_timeout, 5 * SECOND));
}

static bool is_fulfilled(const struct order *order, const struct mandate *mandate) {
    const struct shard *shard = mandate_shard(mandate);
    if (order->kind == ORDER_REMOVE) return !topology_member(&mandate->topology, order->node);
    if (order->kind == ORDER_REMOVE_SHARD) return !topology_has_shard(&mandate->topology, order->shard);
    if (order->kind == ORDER_MOVE_SLOTS)
        return shard->move.id == order->version + 1 && shard->move.target == order->shard;
    if (order->kind == ORDER_ADD_SHARD) {
        const struct member *first = topology_member(&mandate->topology, order->recruits[0].node);
        return first && mandate->topology.shards[first->shard].starts_empty &&
               identity_equal(mandate->topology.shards[first->shard].primary, order->recruits[0]);
    }
    uint64_t wanted = order->kind == ORDER_SWITCHOVER ? order->node : mandate->self.node;
    return shard->epoch != order->epoch && (!wanted || shard->primary.node == wanted);
}

static void continue_stopping(struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    const struct shard *shard = mandate_shard(mandate);
    bool is_awaited = node->role.primary ? has_replica(mandate, 0)
                                         : shard_has_replica(shard, mandate->self) &&
                                               mandate_reaches(mandate, shard->primary);
    if (!is_awaited || !mandate_reaches_majority(mandate, 0) ||
        !mono_before(node->now, node->orders.stop_by)) {
        node->stopped = true;
    } else if (node->role.primary && node->orders.standing.kind == ORDER_NONE) {
        give(node, ORDER_SWITCHOVER, 0, 0);
    }
}

void orders_step(struct node *node) {
    struct orders *orders = &node->orders;
    const struct mandate *mandate = &node->role.mandate;
    if (orders->standing.kind != ORDER_NONE) {
        bool fulfilled = is_fulfilled(&orders->standing, mandate);
        bool holds = order_holds_in(&orders->standing, &mandate->topology, mandate_shard(mandate));
        if (fulfilled) {
            orders->last_fulfilled = orders->serial;
        } else if (!holds && order_is_resharding(&orders->standing)) {
            orders->last_overtaken = orders->serial;
        }
        if (fulfilled || !holds || !mono_before(node->now, orders->until)) orders_cancel(node);
    }
    if (orders_are_stopping(orders)) continue_stopping(node);
}
