#include "node/shard/readiness.h"

static const char *primary_obstacle(const struct node *node) {
    if (node->gate.reads != VERDICT_RUN) return "this primary has no lease";
    return node->gate.writes == VERDICT_TOO_FEW_REPLICAS ? "too few replicas for min-replicas-to-write"
                                                         : NULL;
}

static const char *replica_obstacle(const struct node *node) {
    const struct mandate *mandate = &node->role.mandate;
    if (node->gate.reads == VERDICT_RUN) return NULL;
    if (node->gate.reads == VERDICT_LOADING) return "loading a full sync";
    return shard_has_replica(mandate_shard(mandate), mandate->self)
               ? "this replica has no lease from a primary"
               : "this replica is not in sync";
}

static const char *obstacle(const struct node *node) {
    const struct role *role = &node->role;
    if (orders_are_stopping(&node->orders)) return "stopping";
    if (role->mandate.removed) return "removed from its cluster";
    if (role->clustered && !topology_member(&role->mandate.topology, role->mandate.self.node))
        return "waiting to found or join a cluster";
    if (node->config.vote_only)
        return mandate_reaches_majority(&role->mandate, 0) ? NULL : "no majority of the voters answers";
    if (node->gate.reads == VERDICT_NO_DATA) return "the cluster has shards, so it needs cluster-enabled yes";
    return role_is_primary(role) ? primary_obstacle(node) : replica_obstacle(node);
}

struct readiness readiness_of(const struct node *node) {
    const char *reason = obstacle(node);
    if (reason) return (struct readiness){false, reason};
    return (struct readiness){true, node->config.vote_only         ? "voting"
                                    : role_is_primary(&node->role) ? "serving as the primary"
                                                                   : "serving as a replica"};
}
