#include "cluster/membership.h"

#include "cluster/encoding.h"

#include <xxhash.h>

enum {
    RECOVERY_LEAP = 1000000
};

uint64_t founders_digest(const struct founders *founders) {
    uint64_t digest = 0;
    for (size_t i = 0; i < founders->count; i++) {
        struct address_text address = address_format(&founders->addresses[i]);
        digest += XXH3_64bits(address.text, strlen(address.text));
    }
    return digest;
}

static const char *identify_founder(const struct view *view, const struct founders *founders,
                                    const struct address *address, struct identity *identity,
                                    struct traits *traits) {
    const struct peers *peers = view->peers;
    if (peers->knows_own_address && address_compare(address, &peers->own_address) == 0) return NULL;
    /* One that belonged to a cluster would have sent us its topology before any answer. */
    const struct peer *peer = peers_find_address(peers, address);
    if (!peer || peer->link.state != LINK_OPEN || !identity_equal(peer->identity, peer->link.peer))
        return "it does not answer";
    *identity = peer->identity;
    *traits = peer->traits;
    return peer->founders == founders_digest(founders) ? NULL : "its peers setting differs from ours";
}

const char *membership_found(const struct view *view, const struct founders *founders, struct traits traits,
                             uint64_t cluster, struct topology *wish, const struct address **obstacle) {
    *wish = (struct topology){cluster};
    for (size_t i = 0; i < founders->count; i++) {
        const struct address *address = *obstacle = &founders->addresses[i];
        struct identity founder = view->endpoint->self;
        struct traits its_traits = traits;
        const char *problem = identify_founder(view, founders, address, &founder, &its_traits);
        if (problem) return problem;
        if (topology_member(wish, founder.node) || !topology_admit(wish, founder.node, address, its_traits))
            return "an earlier entry names the same node";
        if (its_traits.vote_only) continue;
        if (wish->shard.epoch == 0) {
            shard_restart(&wish->shard, founder, true);
        } else {
            shard_add_replica(&wish->shard, founder);
        }
    }
    return wish->shard.epoch > 0 ? NULL : "it is vote-only, like all the others";
}

bool membership_enter(const struct view *view, struct traits traits, struct topology *wish) {
    const struct peers *peers = view->peers;
    const struct member *member = topology_member(wish, view->endpoint->self.node);
    bool is_current = member && address_compare(&member->address, &peers->own_address) == 0 &&
                      member->traits.vote_only == traits.vote_only &&
                      member->traits.sentinel_port == traits.sentinel_port;
    return peers->knows_own_address && !is_current &&
           topology_admit(wish, view->endpoint->self.node, &peers->own_address, traits);
}

/* The lost majority may have gone on without us. Its versions and epochs must not be used again, since a copy
 * is known by its epoch, and the operator's tool believes the highest version. */
static uint64_t leap(uint64_t counter) {
    return MIN(counter + RECOVERY_LEAP, COUNTER_MAX);
}

void membership_refound(const struct view *view, uint64_t cluster, struct topology *recovered) {
    const struct topology *old = view->topology;
    struct identity self = view->endpoint->self;
    *recovered = *old;
    recovered->cluster = cluster;
    recovered->predecessor = old->cluster;
    recovered->version = leap(old->version);
    recovered->shard.epoch = leap(old->shard.epoch) - 1;
    shard_restart(&recovered->shard, self, history_is_empty(view->report->history));
    for (size_t i = 0; i < old->member_count; i++)
        if (!(view->report->order.present >> i & 1)) topology_remove(recovered, old->members[i].id);
}
