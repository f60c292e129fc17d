/* Commands that change the cluster: Redis's FAILOVER and REPLICAOF, and MAYFLY, which the operator's tool
 * uses. */
#include "node/clients/published.h"
#include "node/commands/doctor.h"
#include "node/commands/families.h"
#include "node/commands/status.h"
#include "node/node.h"

#include <inttypes.h>
#include <stdio.h>

/* The member named by two arguments, a host and a port, or NULL. */
static const struct member *member_at(const struct call *call, size_t position, int64_t port) {
    char host[ADDRESS_HOST_MAX + 2];
    snprintf(host, sizeof host, "%.*s", (int)MIN(call->args[position].length, sizeof host),
             call->args[position].data);
    return port > 0 && port <= UINT16_MAX ? published_member(call->client, host, (uint16_t)port) : NULL;
}

static enum status await_order(struct call *call, const char *error) {
    if (error) return call_fail(call, "%s", error);
    orders_await(call->client);
    return STATUS_OK;
}

static enum status abort_failover(struct call *call) {
    if (call->node->orders.standing.kind != ORDER_SWITCHOVER)
        return call_fail(call, "ERR No failover in progress.");
    orders_cancel(call->node);
    reply_ok(call->reply);
    return STATUS_OK;
}

/* As in Redis, it replies at once. */
static enum status failover(struct call *call) {
    if (call->count == 2 && slice_is(call->args[1], "abort")) return abort_failover(call);
    int64_t timeout_ms = 0, port = 0;
    size_t host = 0;
    bool force = false;
    for (size_t i = 1; i < call->count; i++) {
        if (slice_is(call->args[i], "timeout") && i + 1 < call->count && !timeout_ms) {
            TRY(call_integer(call, ++i, &timeout_ms));
            if (timeout_ms <= 0) return call_fail(call, "ERR FAILOVER timeout must be greater than 0");
        } else if (slice_is(call->args[i], "to") && i + 2 < call->count && !host) {
            host = ++i;
            TRY(call_integer(call, ++i, &port));
        } else if (slice_is(call->args[i], "force") && !force) {
            force = true;
        } else {
            return STATUS_SYNTAX;
        }
    }
    if (!role_is_primary(&call->node->role))
        return call_fail(call, "ERR FAILOVER is not valid when server is a replica.");
    if (mandate_shard(&call->node->role.mandate)->replica_count == 0)
        return call_fail(call, "ERR FAILOVER requires connected replicas.");
    if (force)
        return call_fail(call,
                         "ERR FAILOVER FORCE is not supported: a replica takes over only with every write");
    const struct member *target = host ? member_at(call, host, port) : NULL;
    if (host && (!target || target->id == call->node->role.mandate.self.node))
        return call_fail(call, "ERR FAILOVER target HOST and PORT is not a replica.");

    const char *error =
        orders_switch_over(call->node, target ? target->id : 0, MIN(timeout_ms, INT32_MAX) * MILLISECOND);
    if (error) return call_fail(call, "%s", error);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status promote_self(struct call *call) {
    const struct mandate *mandate = &call->node->role.mandate;
    if (role_is_primary(&call->node->role)) {
        reply_ok(call->reply);
        return STATUS_OK;
    }
    if (!shard_has_replica(mandate_shard(mandate), mandate->self))
        return call_fail(
            call, "ERR this node is not in sync, so promoting it would lose writes; if no better copy is "
                  "left, use `mayfly recover`");
    return await_order(call, orders_switch_over(call->node, mandate->self.node, 0));
}

static enum status replicaof(struct call *call) {
    if (slice_is(call->args[1], "no") && slice_is(call->args[2], "one")) return promote_self(call);
    int64_t port;
    if (!number_parse(call->args[2], &port) || port < 0 || port > UINT16_MAX)
        return call_fail(call, "ERR Invalid master port");
    const struct member *member = member_at(call, 1, port);
    if (!member)
        return call_fail(call,
                         "ERR a running node cannot change clusters: restart it, with an empty dir, with "
                         "--join %.*s:%" PRId64,
                         QUOTED(call->args[1]), port);
    if (member->id != mandate_shard(&call->node->role.mandate)->primary.node ||
        role_is_primary(&call->node->role))
        return call_fail(
            call,
            "ERR replicas always follow the current primary: to change that, use `mayfly switchover`, or "
            "FAILOVER TO on the primary");
    reply_status(call->reply, SLICE("OK Already connected to specified master"));
    return STATUS_OK;
}

static enum status remove_member(struct call *call) {
    int64_t port;
    TRY(call_integer(call, 3, &port));
    const struct member *member = member_at(call, 2, port);
    if (!member) return call_fail(call, "ERR no member has that host and port");
    return await_order(call, orders_remove(call->node, member->id));
}

/* The caller names what is lost, so that it cannot get the graver remedy by surprise. */
static enum status recover(struct call *call) {
    bool lost_majority = slice_is(call->args[2], "majority");
    if (!lost_majority && !slice_is(call->args[2], "copy")) return STATUS_SYNTAX;
    return await_order(
        call, orders_recover(call->node, lost_majority ? ORDER_RECOVER_MAJORITY : ORDER_RECOVER_COPY));
}

static enum status add_shard(struct call *call) {
    const struct mandate *mandate = &call->node->role.mandate;
    struct order order = {ORDER_ADD_SHARD};
    if (call->count % 2 != 0) return STATUS_WRONG_ARITY;
    if (call->count / 2 - 1 > SHARD_MEMBERS_MAX) return call_fail(call, "ERR a shard has at most 16 members");
    for (size_t i = 2; i < call->count; i += 2) {
        int64_t port;
        TRY(call_integer(call, i + 1, &port));
        const struct member *member = member_at(call, i, port);
        uint64_t incarnation = member ? mandate_incarnation_of(mandate, member->id) : 0;
        if (!incarnation)
            return call_fail(call, "ERR no member at %.*s:%.*s answers this node", QUOTED(call->args[i]),
                             QUOTED(call->args[i + 1]));
        order.recruits[order.recruit_count++] = (struct identity){member->id, incarnation};
    }
    return await_order(call, orders_reshard(call->node, &order));
}

static enum status read_below(struct call *call, size_t position, int64_t limit, uint16_t *number) {
    int64_t value;
    if (!number_parse(call->args[position], &value) || value < 0 || value >= limit) return STATUS_NOT_INTEGER;
    *number = (uint16_t)value;
    return STATUS_OK;
}

static enum status remove_shard(struct call *call) {
    struct order order = {ORDER_REMOVE_SHARD};
    TRY(read_below(call, 2, SHARDS_MAX, &order.shard));
    return await_order(call, orders_reshard(call->node, &order));
}

/* Replies once the move has begun. */
static enum status move_slots(struct call *call) {
    struct order order = {ORDER_MOVE_SLOTS};
    TRY(read_below(call, 2, SLOT_COUNT, &order.slots.first));
    TRY(read_below(call, 3, SLOT_COUNT, &order.slots.last));
    TRY(read_below(call, 4, SHARDS_MAX, &order.shard));
    if (order.slots.first > order.slots.last)
        return call_fail(call, "ERR the first slot comes after the last");
    return await_order(call, orders_reshard(call->node, &order));
}

enum {
    RECONFIGURES = ADMIN | NOT_IN_SCRIPT | NOT_IN_TRANSACTION
};

static const struct command mayfly_subcommands[] = {
    {"mayfly|status", status_describe, 2, ADMIN},
    {"mayfly|inventory", doctor_inventory, -5, ADMIN | NOT_IN_SCRIPT | READS | ALL_KEYS},
    {"mayfly|lost-ttls", doctor_lost_ttls, 2, ADMIN | NOT_IN_SCRIPT},
    {"mayfly|enforce", doctor_enforce, 5, ADMIN | NOT_IN_SCRIPT | NOT_IN_TRANSACTION | WRITES | ALL_KEYS},
    {"mayfly|remove", remove_member, 4, RECONFIGURES},
    {"mayfly|recover", recover, 3, RECONFIGURES},
    {"mayfly|add-shard", add_shard, -4, RECONFIGURES},
    {"mayfly|remove-shard", remove_shard, 3, RECONFIGURES},
    {"mayfly|move-slots", move_slots, 5, RECONFIGURES},
    {0},
};

const struct command reconfigure_commands[] = {
    {"failover", failover, -1, RECONFIGURES},
    {"replicaof", replicaof, 3, RECONFIGURES},
    {"slaveof", replicaof, 3, RECONFIGURES},
    {"mayfly", NULL, -2, .subcommands = mayfly_subcommands},
    {0},
};
