#include "node/shard/standing.h"

struct address standing_address_of(const struct node *node, uint64_t id) {
    const struct member *member = topology_member(&node->role.mandate.topology, id);
    return member ? member->address : (struct address){"?"};
}

struct address standing_primary_address(const struct node *node) {
    return standing_address_of(node, mandate_shard(&node->role.mandate)->primary.node);
}

size_t standing_replicas(struct node *node, struct progress progress[REPLICAS_MAX]) {
    size_t all = node->role.primary ? primary_progress(node->role.primary, node->now, progress) : 0;
    size_t connected = 0;
    for (size_t i = 0; i < all; i++)
        if (progress[i].connected) progress[connected++] = progress[i];
    return connected;
}

enum replica_state standing_link_state(const struct node *node) {
    return node->role.replica ? node->role.replica->state : REPLICA_CONNECTING;
}
