#include "cluster/mandate.h"

void mandate_copy(struct mandate *to, const struct mandate *from) {
    size_t count = from->topology.member_count;
    memcpy(to, from, offsetof(struct mandate, present) + count * sizeof from->present[0]);
    memcpy(to->is_asked, from->is_asked, count * sizeof from->is_asked[0]);
    topology_copy(&to->topology, &from->topology);
}

uint64_t mandate_incarnation_of(const struct mandate *mandate, uint64_t node) {
    const struct member *member = topology_member(&mandate->topology, node);
    return member ? mandate->present[member - mandate->topology.members] : 0;
}

bool mandate_reaches(const struct mandate *mandate, struct identity identity) {
    return mandate_incarnation_of(mandate, identity.node) == identity.incarnation;
}

bool mandate_reaches_majority(const struct mandate *mandate, uint64_t without) {
    struct topology topology;
    topology_copy(&topology, &mandate->topology);
    if (without) topology_remove(&topology, without);
    size_t present = 0;
    for (size_t i = 0; i < topology.member_count; i++)
        present += topology.members[i].voter && mandate_incarnation_of(mandate, topology.members[i].id);
    return present > topology_voter_count(&topology) / 2;
}
