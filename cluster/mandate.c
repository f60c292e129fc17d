#include "cluster/mandate.h"

#include "cluster/sharding.h"

void mandate_copy(struct mandate *to, const struct mandate *from) {
    size_t count = from->topology.member_count;
    memcpy(to, from, offsetof(struct mandate, present) + count * sizeof from->present[0]);
    memcpy(to->is_asked, from->is_asked, count * sizeof from->is_asked[0]);
    topology_copy(&to->topology, &from->topology);
}

const char *order_reshard(const struct order *order, uint16_t shard, struct topology *topology) {
    if (order->kind == ORDER_ADD_SHARD) return sharding_add(topology, order->recruits, order->recruit_count);
    if (order->kind == ORDER_MOVE_SLOTS)
        return sharding_begin_move(topology, shard, order->slots, order->shard);
    return order->shard == shard ? "ERR ask a member of another shard"
                                 : sharding_remove(topology, order->shard);
}

static uint64_t incarnation_of(const struct mandate *mandate, uint64_t node) {
    const struct member *member = topology_member(&mandate->topology, node);
    return member ? mandate->present[member - mandate->topology.members] : 0;
}

bool mandate_reaches(const struct mandate *mandate, struct identity identity) {
    return incarnation_of(mandate, identity.node) == identity.incarnation;
}

bool mandate_reaches_majority(const struct mandate *mandate, uint64_t without) {
    struct topology topology;
    topology_copy(&topology, &mandate->topology);
    if (without) topology_remove(&topology, without);
    size_t present = 0;
    for (size_t i = 0; i < topology.member_count; i++)
        present += topology.members[i].voter && incarnation_of(mandate, topology.members[i].id);
    return present > topology_voter_count(&topology) / 2;
}
