#include "cluster/topology.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

static size_t index_of_id(const struct topology *topology, uint64_t id) {
    size_t index = 0;
    while (index < topology->member_count && topology->members[index].id != id) index++;
    return index;
}

static size_t index_of_address(const struct topology *topology, const struct address *address) {
    size_t index = 0;
    while (index < topology->member_count && address_compare(&topology->members[index].address, address) != 0)
        index++;
    return index;
}

const struct member *topology_member(const struct topology *topology, uint64_t id) {
    size_t index = index_of_id(topology, id);
    return index < topology->member_count ? &topology->members[index] : NULL;
}

const struct member *topology_member_at(const struct topology *topology, const char *host, uint16_t port) {
    for (const struct member *member = topology->members; member < topology->members + topology->member_count;
         member++)
        if (member->address.port == port && strcasecmp(member->address.host, host) == 0) return member;
    return NULL;
}

size_t topology_voter_count(const struct topology *topology) {
    size_t count = 0;
    for (size_t i = 0; i < topology->member_count; i++) count += topology->members[i].voter;
    return count;
}

struct address_text topology_name(const struct topology *topology, uint64_t id) {
    const struct member *member = topology_member(topology, id);
    if (member) return address_format(&member->address);
    struct address_text name;
    snprintf(name.text, sizeof name.text, "node %016" PRIx64, id);
    return name;
}

bool topology_admit(struct topology *topology, uint64_t id, const struct address *address,
                    struct traits traits) {
    size_t index = index_of_id(topology, id);
    if (index == topology->member_count) index = index_of_address(topology, address);
    if (index == MEMBERS_MAX) return false;
    if (index == topology->member_count) {
        topology->members[index].voter = topology_voter_count(topology) < VOTERS_MAX;
        topology->member_count++;
    }
    topology->members[index].id = id;
    topology->members[index].address = *address;
    topology->members[index].traits = traits;
    return true;
}

void topology_remove(struct topology *topology, uint64_t id) {
    size_t index = index_of_id(topology, id);
    assert(index < topology->member_count && id != topology->shard.primary.node);
    for (topology->member_count--; index < topology->member_count; index++)
        topology->members[index] = topology->members[index + 1];
    for (size_t i = 0; i < topology->member_count; i++)
        topology->members[i].voter |= topology_voter_count(topology) < VOTERS_MAX;
    for (size_t i = topology->shard.replica_count; i-- > 0;)
        if (topology->shard.replicas[i].node == id)
            shard_remove_replica(&topology->shard, topology->shard.replicas[i]);
}

bool shard_has_replica(const struct shard *shard, struct identity replica) {
    for (size_t i = 0; i < shard->replica_count; i++)
        if (identity_equal(shard->replicas[i], replica)) return true;
    return false;
}

void shard_add_replica(struct shard *shard, struct identity replica) {
    assert(shard->replica_count < REPLICAS_MAX && !shard_has_replica(shard, replica));
    shard->replicas[shard->replica_count++] = replica;
}

void shard_remove_replica(struct shard *shard, struct identity replica) {
    size_t kept = 0;
    for (size_t i = 0; i < shard->replica_count; i++)
        if (!identity_equal(shard->replicas[i], replica)) shard->replicas[kept++] = shard->replicas[i];
    shard->replica_count = kept;
}

void shard_promote(struct shard *shard, struct identity replica) {
    assert(shard_has_replica(shard, replica));
    shard_remove_replica(shard, replica);
    shard->epoch++;
    shard->starts_empty = false;
    shard->primary = replica;
}

void shard_restart(struct shard *shard, struct identity primary, bool empty) {
    *shard = (struct shard){.epoch = shard->epoch + 1, .starts_empty = empty, .primary = primary};
}
