#include "cluster/membership.h"

#include "cluster/encoding.h"
#include "cluster/sharding.h"

#include <xxhash.h>

enum {
    RECOVERY_LEAP = 1000000
};

uint64_t founders_digest(const struct founders *founders) {
    uint64_t digest = founders->shards;
    for (size_t i = 0; i < founders->count; i++) {
        struct address_text address = address_format(&founders->addresses[i]);
        digest += XXH3_64bits(address.text, strlen(address.text));
    }
    return digest;
}

bool founders_include(const struct founders *founders, const struct address *address) {
    for (size_t i = 0; i < founders->count; i++)
        if (address_compare(&founders->addresses[i], address) == 0) return true;
    return false;
}

bool founders_are_members(const struct founders *founders, const struct topology *topology) {
    for (size_t i = 0; i < founders->count; i++)
        if (!topology_member_at(topology, founders->addresses[i].host, founders->addresses[i].port))
            return false;
    return true;
}

static const char *identify_founder(const struct view *view, const struct founders *founders,
                                    const struct address *address, struct identity *identity,
                                    struct traits *traits) {
    const struct peers *peers = view->peers;
    if (peers_is_own_address(peers, address)) return NULL;
    /* One that belonged to a cluster would have sent us its topology before any answer. */
    const struct peer *peer = peers_find_address(peers, address);
    if (!peer || peer->link.state != LINK_OPEN || !identity_equal(peer->identity, peer->link.peer))
        return "it does not answer";
    *identity = peer->identity;
    *traits = peer->traits;
    return peer->founders == founders_digest(founders) ? NULL
                                                       : "its peers or shards setting differs from ours";
}

const char *membership_found(const struct view *view, const struct founders *founders, struct traits traits,
                             uint64_t cluster, struct topology *wish, const struct address **obstacle) {
    topology_clear(wish);
    wish->cluster = cluster;
    uint64_t incarnations[FOUNDERS_MAX];
    size_t holders = 0;
    for (size_t i = 0; i < founders->count; i++) {
        const struct address *address = *obstacle = &founders->addresses[i];
        struct identity founder = view->endpoint->self;
        struct traits its_traits = traits;
        const char *problem = identify_founder(view, founders, address, &founder, &its_traits);
        if (problem) return problem;
        if (topology_member(wish, founder.node)) return "an earlier entry names the same node";
        wish->members[wish->member_count++] = (struct member){founder.node, *address, .traits = its_traits};
        incarnations[i] = founder.incarnation;
        holders += !its_traits.vote_only;
    }
    if (holders < founders->shards) return "too few founders hold data, for the number of shards";
    if (holders > founders->shards * SHARD_MEMBERS_MAX) return "a shard would have more than 16 members";
    topology_appoint_voters(wish);
    sharding_found(wish, founders->shards, incarnations);
    return NULL;
}

/* A shard that has lost all its members comes first, since no newcomer could name one of them. */
static uint16_t shard_to_join(const struct view *view, const struct founders *founders) {
    const struct topology *topology = view->topology;
    for (size_t i = 0; i < topology->shard_count; i++)
        if (topology_has_shard(topology, i) && topology_shard_size(topology, (uint16_t)i) == 0)
            return (uint16_t)i;
    const struct peer *peer = peers_find_address(view->peers, &founders->addresses[0]);
    const struct member *contact = peer ? topology_member(topology, peer->link.peer.node) : NULL;
    return contact ? contact->shard : topology->runs[0].shard;
}

static bool traits_equal(struct traits a, struct traits b) {
    return a.vote_only == b.vote_only && a.sentinel_port == b.sentinel_port && a.has_slots == b.has_slots &&
           a.http_port == b.http_port;
}

bool membership_enter(const struct view *view, const struct founders *founders, struct traits traits,
                      struct topology *wish) {
    const struct peers *peers = view->peers;
    const struct member *member = topology_member(wish, view->endpoint->self.node);
    bool is_current =
        member && peers_is_own_address(peers, &member->address) && traits_equal(member->traits, traits);
    return peers->knows_own_address && !is_current &&
           topology_admit(wish, view->endpoint->self.node, &peers->own_address, traits,
                          shard_to_join(view, founders));
}

bool membership_follow_movers(const struct view *view, struct topology *wish) {
    bool changed = false;
    LIST_EACH(sibling, &view->peers->callers) {
        const struct caller *caller = caller_at(sibling);
        const struct member *mover = caller->has_moved ? topology_member(wish, caller->link.peer.node) : NULL;
        if (mover && address_compare(&mover->address, &caller->moved_to) != 0)
            changed |= topology_admit(wish, mover->id, &caller->moved_to, mover->traits, mover->shard);
    }
    return changed;
}

/* The lost majority may have gone on without us. Its versions and epochs must not be used again, since a copy
 * is known by its epoch, and the operator's tool believes the highest version. */
static uint64_t leap(uint64_t counter) {
    return MIN(counter + RECOVERY_LEAP, COUNTER_MAX);
}

void membership_refound(const struct view *view, uint64_t cluster, struct topology *recovered) {
    const struct topology *old = view->topology;
    struct identity self = view->endpoint->self;
    topology_copy(recovered, old);
    recovered->cluster = cluster;
    recovered->predecessor = old->cluster;
    recovered->version = leap(old->version);
    shard_restart(&recovered->shards[view->shard_index], leap(topology_next_epoch(old) - 1), self,
                  history_is_empty(view->report->history));
    for (size_t i = 0; i < old->shard_count; i++) recovered->shards[i].move = (struct move){0};
    for (size_t i = 0; i < old->member_count; i++)
        if (!view->report->order.present[i]) topology_remove(recovered, old->members[i].id);
}
