#include "cluster/topology.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

void topology_clear(struct topology *topology) {
    topology->cluster = topology->version = topology->predecessor = topology->member_count = 0;
    topology->shard_count = topology->run_count = 1;
    topology->shards[0] = (struct shard){0};
    topology->runs[0] = (struct slot_run){0};
}

void topology_copy(struct topology *to, const struct topology *from) {
    if (to == from) return;
    memcpy(to, from, offsetof(struct topology, shards) + from->shard_count * sizeof from->shards[0]);
    memcpy(to->members, from->members, from->member_count * sizeof from->members[0]);
    memcpy(to->runs, from->runs, from->run_count * sizeof from->runs[0]);
}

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

bool topology_has_voter(const struct topology *topology, uint64_t id) {
    const struct member *member = topology_member(topology, id);
    return member && member->voter;
}

size_t topology_voter_count(const struct topology *topology) {
    size_t count = 0;
    for (size_t i = 0; i < topology->member_count; i++) count += topology->members[i].voter;
    return count;
}

size_t topology_shard_size(const struct topology *topology, uint16_t shard) {
    size_t count = 0;
    for (size_t i = 0; i < topology->member_count; i++)
        count += topology->members[i].shard == shard && !topology->members[i].traits.vote_only;
    return count;
}

size_t topology_live_shards(const struct topology *topology) {
    size_t count = 0;
    for (size_t i = 0; i < topology->shard_count; i++) count += shard_is_live(&topology->shards[i]);
    return count;
}

uint64_t topology_next_epoch(const struct topology *topology) {
    uint64_t latest = 0;
    for (size_t i = 0; i < topology->shard_count; i++) latest = MAX(latest, topology->shards[i].epoch);
    return latest + 1;
}

struct address_text topology_name(const struct topology *topology, uint64_t id) {
    const struct member *member = topology_member(topology, id);
    if (member) return address_format(&member->address);
    struct address_text name;
    snprintf(name.text, sizeof name.text, "node %016" PRIx64, id);
    return name;
}

static size_t votes_at_host_of(const struct topology *topology, const struct member *member) {
    size_t count = 0;
    for (size_t i = 0; i < topology->member_count; i++)
        count += topology->members[i].voter &&
                 strcmp(topology->members[i].address.host, member->address.host) == 0;
    return count;
}

void topology_appoint_voters(struct topology *topology) {
    while (topology_voter_count(topology) < MIN(topology->member_count, (size_t)VOTERS_MAX)) {
        struct member *best = NULL;
        for (struct member *member = topology->members; member < topology->members + topology->member_count;
             member++)
            if (!member->voter &&
                (!best || votes_at_host_of(topology, member) < votes_at_host_of(topology, best)))
                best = member;
        assert(best);
        best->voter = true;
    }
}

static bool has_room_in(const struct topology *topology, uint16_t shard) {
    size_t count = 0;
    for (size_t i = 0; i < topology->member_count; i++) count += topology->members[i].shard == shard;
    return count < SHARD_MEMBERS_MAX && topology->member_count < MEMBERS_MAX;
}

bool topology_admit(struct topology *topology, uint64_t id, const struct address *address,
                    struct traits traits, uint16_t shard) {
    size_t index = index_of_id(topology, id);
    if (index == topology->member_count) index = index_of_address(topology, address);
    if (index == topology->member_count) {
        if (!has_room_in(topology, shard)) return false;
        topology->members[topology->member_count++] = (struct member){.shard = shard};
    }
    topology->members[index].id = id;
    topology->members[index].address = *address;
    topology->members[index].traits = traits;
    topology_appoint_voters(topology);
    return true;
}

void topology_remove(struct topology *topology, uint64_t id) {
    size_t index = index_of_id(topology, id);
    assert(index < topology->member_count);
    struct shard *shard = &topology->shards[topology->members[index].shard];
    for (topology->member_count--; index < topology->member_count; index++)
        topology->members[index] = topology->members[index + 1];
    topology_appoint_voters(topology);
    shard_remove_node(shard, id);
}
