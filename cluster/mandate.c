#include "cluster/mandate.h"

static uint64_t incarnation_of(const struct mandate *mandate, uint64_t node) {
    const struct member *member = topology_member(&mandate->topology, node);
    return member ? mandate->present[member - mandate->topology.members] : 0;
}

bool mandate_reaches(const struct mandate *mandate, struct identity identity) {
    return incarnation_of(mandate, identity.node) == identity.incarnation;
}

bool mandate_reaches_majority(const struct mandate *mandate, uint64_t without) {
    struct topology topology = mandate->topology;
    if (without) topology_remove(&topology, without);
    size_t present = 0;
    for (size_t i = 0; i < topology.member_count; i++)
        present += topology.members[i].voter && incarnation_of(mandate, topology.members[i].id);
    return present > topology_voter_count(&topology) / 2;
}
