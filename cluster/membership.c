#include "cluster/membership.h"

#include <xxhash.h>

uint64_t founders_digest(const struct founders *founders) {
    uint64_t digest = 0;
    for (size_t i = 0; i < founders->count; i++) {
        struct address_text address = address_format(&founders->addresses[i]);
        digest += XXH3_64bits(address.text, strlen(address.text));
    }
    return digest;
}

static bool identify_founder(const struct view *view, const struct founders *founders,
                             const struct address *address, struct identity *identity) {
    const struct peers *peers = view->peers;
    if (peers->knows_own_address && address_compare(address, &peers->own_address) == 0) {
        *identity = view->endpoint->self;
        return true;
    }
    /* One that belonged to a cluster would have sent us its topology before any answer. */
    const struct peer *peer = peers_find_address(peers, address);
    if (!peer || peer->link.state != LINK_OPEN || !identity_equal(peer->identity, peer->link.peer))
        return false;
    *identity = peer->identity;
    return peer->founders == founders_digest(founders);
}

bool membership_found(const struct view *view, const struct founders *founders, uint64_t cluster,
                      struct topology *wish, const struct address **obstacle) {
    *wish = (struct topology){cluster};
    for (size_t i = 0; i < founders->count; i++) {
        const struct address *address = *obstacle = &founders->addresses[i];
        struct identity founder;
        if (!identify_founder(view, founders, address, &founder) || topology_member(wish, founder.node))
            return false;
        if (!topology_admit(wish, founder.node, address)) return false;
        if (i == 0) {
            shard_start_empty(&wish->shard, founder);
        } else {
            shard_add_replica(&wish->shard, founder);
        }
    }
    return true;
}

bool membership_enter(const struct view *view, struct topology *wish) {
    const struct peers *peers = view->peers;
    const struct member *member = topology_member(wish, view->endpoint->self.node);
    if (!peers->knows_own_address || (member && address_compare(&member->address, &peers->own_address) == 0))
        return false;
    return topology_admit(wish, view->endpoint->self.node, &peers->own_address);
}
