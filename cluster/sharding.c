#include "cluster/sharding.h"

#include <assert.h>

static size_t run_of(const struct topology *topology, uint16_t slot) {
    size_t low = 0, high = topology->run_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(topology->runs[middle].first <= slot ? &low : &high) = middle;
    }
    return low;
}

uint16_t sharding_owner(const struct topology *topology, uint16_t slot) {
    return topology->runs[run_of(topology, slot)].shard;
}

struct slot_range sharding_run(const struct topology *topology, size_t index) {
    unsigned end = index + 1 < topology->run_count ? topology->runs[index + 1].first : SLOT_COUNT;
    return (struct slot_range){topology->runs[index].first, (uint16_t)(end - 1)};
}

size_t sharding_slot_count(const struct topology *topology, uint16_t shard) {
    size_t count = 0;
    for (size_t i = 0; i < topology->run_count; i++)
        if (topology->runs[i].shard == shard)
            count += sharding_run(topology, i).last + 1U - topology->runs[i].first;
    return count;
}

const struct shard *sharding_source_of(const struct topology *topology, uint16_t target) {
    for (const struct shard *shard = topology->shards; shard < topology->shards + topology->shard_count;
         shard++)
        if (shard->move.id && shard->move.target == target) return shard;
    return NULL;
}

static bool share_a_host(const struct member *a, const struct member *b) {
    return strcmp(a->address.host, b->address.host) == 0;
}

/* Dealt host by host, the members of one host land in different shards. */
static void deal_members(struct topology *topology) {
    bool is_dealt[MEMBERS_MAX] = {0};
    size_t dealt = 0;
    for (size_t first = 0; first < topology->member_count; first++) {
        for (size_t i = first; i < topology->member_count; i++) {
            struct member *member = &topology->members[i];
            if (is_dealt[i] || !share_a_host(member, &topology->members[first])) continue;
            is_dealt[i] = true;
            member->shard = (uint16_t)(member->traits.vote_only ? 0 : dealt++ % topology->shard_count);
        }
    }
}

static size_t primaries_at_host_of(const struct topology *topology, const struct member *member) {
    size_t count = 0;
    for (size_t i = 0; i < topology->shard_count; i++)
        count += shard_is_live(&topology->shards[i]) &&
                 share_a_host(topology_member(topology, topology->shards[i].primary.node), member);
    return count;
}

static void found_shard(struct topology *topology, uint16_t index, const uint64_t *incarnations) {
    struct identity copies[SHARD_MEMBERS_MAX];
    size_t count = 0, best = 0, fewest = SIZE_MAX;
    for (size_t i = 0; i < topology->member_count; i++) {
        const struct member *member = &topology->members[i];
        if (member->shard != index || member->traits.vote_only) continue;
        assert(count < SHARD_MEMBERS_MAX);
        size_t primaries = primaries_at_host_of(topology, member);
        if (primaries < fewest) best = count;
        fewest = MIN(fewest, primaries);
        copies[count++] = (struct identity){member->id, incarnations[i]};
    }
    assert(count > 0);
    shard_restart(&topology->shards[index], topology_next_epoch(topology), copies[best], true);
    for (size_t i = 0; i < count; i++)
        if (i != best) shard_add_replica(&topology->shards[index], copies[i]);
}

void sharding_found(struct topology *topology, size_t count, const uint64_t *incarnations) {
    assert(count > 0);
    topology->shard_count = topology->run_count = count;
    for (size_t i = 0; i < count; i++) {
        topology->shards[i] = (struct shard){0};
        topology->runs[i] = (struct slot_run){(uint16_t)((i * SLOT_COUNT + count / 2) / count), (uint16_t)i};
    }
    deal_members(topology);
    for (size_t i = 0; i < count; i++) found_shard(topology, (uint16_t)i, incarnations);
}

static bool is_among(const struct identity *identities, size_t count, uint64_t node) {
    for (size_t i = 0; i < count; i++)
        if (identities[i].node == node) return true;
    return false;
}

static const char *check_recruit(const struct topology *topology, const struct identity *recruits,
                                 size_t index) {
    const struct member *member = topology_member(topology, recruits[index].node);
    if (!member || member->traits.vote_only) return "ERR a shard needs members that hold data";
    if (is_among(recruits, index, member->id)) return "ERR a member is named twice";
    if (topology->shards[member->shard].primary.node == member->id)
        return "ERR a primary cannot leave its shard: switch over first";
    return NULL;
}

const char *sharding_add(struct topology *topology, const struct identity *members, size_t count) {
    assert(count > 0 && count <= SHARD_MEMBERS_MAX);
    for (size_t i = 0; i < topology->member_count; i++)
        if (!topology->members[i].traits.vote_only && !topology->members[i].traits.has_slots)
            return "ERR every member that holds data needs `cluster-enabled yes`";
    for (size_t i = 0; i < count; i++)
        if (check_recruit(topology, members, i)) return check_recruit(topology, members, i);
    uint16_t index = 0;
    while (index < topology->shard_count && shard_is_live(&topology->shards[index])) index++;
    if (index == SHARDS_MAX) return "ERR a cluster has at most 128 shards";

    shard_restart(&topology->shards[index], topology_next_epoch(topology), members[0], true);
    topology->shard_count = MAX(topology->shard_count, index + 1U);
    for (size_t i = 1; i < count; i++) shard_add_replica(&topology->shards[index], members[i]);
    for (struct member *member = topology->members; member < topology->members + topology->member_count;
         member++) {
        if (!is_among(members, count, member->id)) continue;
        shard_remove_node(&topology->shards[member->shard], member->id);
        member->shard = index;
    }
    return NULL;
}

static bool is_moving(const struct topology *topology, uint16_t shard) {
    return topology->shards[shard].move.id || sharding_source_of(topology, shard);
}

const char *sharding_remove(struct topology *topology, uint16_t shard) {
    if (!topology_has_shard(topology, shard)) return "ERR no such shard";
    if (sharding_slot_count(topology, shard) > 0 || is_moving(topology, shard))
        return "ERR that shard has slots, or is being given some";
    for (size_t i = topology->member_count; i-- > 0;) {
        struct member *member = &topology->members[i];
        if (member->shard != shard) continue;
        if (member->traits.vote_only) {
            member->shard = topology->runs[0].shard;
        } else {
            topology_remove(topology, member->id);
        }
    }
    topology->shards[shard] = (struct shard){topology->shards[shard].epoch};
    return NULL;
}

const char *sharding_begin_move(struct topology *topology, uint16_t source, struct slot_range slots,
                                uint16_t target) {
    if (!topology_has_shard(topology, target) || target == source)
        return "ERR the target must be another shard";
    if (is_moving(topology, source) || is_moving(topology, target))
        return "ERR one of the shards is in another move";
    if (sharding_owner(topology, slots.first) != source ||
        run_of(topology, slots.first) != run_of(topology, slots.last))
        return "ERR this shard does not have all those slots";
    /* Every move under way may still cut a run in three. */
    if (topology->run_count + 2 * (size_t)SHARDS_MAX > SLOT_RUNS_MAX)
        return "ERR the slots are divided too finely";
    struct shard *shard = &topology->shards[source];
    shard->move =
        (struct move){topology->version + 1, slots, target, shard->epoch, topology->shards[target].epoch};
    return NULL;
}

static void append_run(struct topology *topology, unsigned first, uint16_t shard) {
    if (topology->run_count == 0 || topology->runs[topology->run_count - 1].shard != shard)
        topology->runs[topology->run_count++] = (struct slot_run){(uint16_t)first, shard};
}

void sharding_commit_move(struct topology *topology, uint16_t source) {
    struct move move = topology->shards[source].move;
    topology->shards[source].move = (struct move){0};
    struct slot_run old[SLOT_RUNS_MAX];
    size_t count = topology->run_count, next = 0;
    memcpy(old, topology->runs, count * sizeof old[0]);
    topology->run_count = 0;
    for (; next < count && old[next].first < move.slots.first; next++)
        append_run(topology, old[next].first, old[next].shard);
    append_run(topology, move.slots.first, move.target);
    while (next < count && old[next].first <= move.slots.last + 1) next++;
    if (move.slots.last + 1 < SLOT_COUNT) append_run(topology, move.slots.last + 1U, old[next - 1].shard);
    for (; next < count; next++) append_run(topology, old[next].first, old[next].shard);
}

void sharding_drop_void_moves(struct topology *topology) {
    for (struct shard *shard = topology->shards; shard < topology->shards + topology->shard_count; shard++)
        if (shard->move.id && (shard->move.source_epoch != shard->epoch ||
                               shard->move.target_epoch != topology->shards[shard->move.target].epoch))
            shard->move = (struct move){0};
}
