#include "cluster/peers.h"

#include "cluster/encoding.h"

void peers_init(struct peers *peers, struct endpoint *endpoint, const struct link_protocol *protocol) {
    *peers = (struct peers){endpoint, protocol};
    list_init(&peers->callers);
}

static void drop_peer(struct peers *peers, size_t index) {
    link_close(&peers->dialled[index]->link, "it is no longer needed");
    memory_free(peers->endpoint->memory, peers->dialled[index], sizeof(struct peer));
    peers->dialled[index] = peers->dialled[--peers->count];
}

static void drop_caller(struct peers *peers, struct caller *caller) {
    link_close(&caller->link, "it is no longer needed");
    list_remove(&caller->sibling);
    memory_free(peers->endpoint->memory, caller, sizeof *caller);
}

void peers_destroy(struct peers *peers) {
    while (peers->count > 0) drop_peer(peers, 0);
    LIST_EACH(sibling, &peers->callers) drop_caller(peers, caller_at(sibling));
}

void peers_accept(struct peers *peers, struct socket *socket) {
    struct caller *caller = memory_allocate(peers->endpoint->memory, sizeof *caller);
    caller->peers = peers;
    link_accept(&caller->link, peers->endpoint, peers->protocol, socket);
    list_append(&peers->callers, &caller->sibling);
}

struct peers *peers_of(struct link *link) {
    return link->dialled ? CONTAINER_OF(link, struct peer, link)->peers
                         : CONTAINER_OF(link, struct caller, link)->peers;
}

bool peers_is_own_address(const struct peers *peers, const struct address *address) {
    return peers->knows_own_address && address_compare(address, &peers->own_address) == 0;
}

static void keep_only(struct peers *peers, const struct address *const *wanted, size_t count) {
    for (size_t i = peers->count; i-- > 0;) {
        size_t match = 0;
        while (match < count && address_compare(wanted[match], &peers->dialled[i]->address) != 0) match++;
        if (match == count || peers_is_own_address(peers, &peers->dialled[i]->address)) drop_peer(peers, i);
    }
    for (size_t i = 0; i < count; i++) {
        if (peers_is_own_address(peers, wanted[i]) || peers_find_address(peers, wanted[i])) continue;
        struct peer *peer = peers->dialled[peers->count++] =
            memory_allocate(peers->endpoint->memory, sizeof *peer);
        peer->peers = peers;
        peer->address = *wanted[i];
    }
}

struct mono_time peers_step(struct peers *peers, const struct address *const *wanted, size_t count,
                            struct mono_time now) {
    keep_only(peers, wanted, count);

    int64_t patience = 2 * peers->endpoint->failure_timeout;
    struct mono_time wake_at = MONO_NEVER;
    for (size_t i = 0; i < peers->count; i++) {
        struct peer *peer = peers->dialled[i];
        link_close_if_silent(&peer->link, now, patience);
        if (peer->link.state == LINK_OPEN) peer->redial.delay = 0;
        if (peer->link.state != LINK_CLOSED) continue;
        if (redial_is_due(&peer->redial, peers->endpoint, now)) {
            link_dial(&peer->link, peers->endpoint, peers->protocol, &peer->address);
            peer->redial.at = mono_earlier(peer->redial.at, mono_add(now, peers_redial_max(peers->endpoint)));
        }
        wake_at = mono_earlier(wake_at, peer->redial.at);
    }
    LIST_EACH(sibling, &peers->callers) {
        link_close_if_silent(&caller_at(sibling)->link, now, patience);
        if (caller_at(sibling)->link.state == LINK_CLOSED) drop_caller(peers, caller_at(sibling));
    }
    return wake_at;
}

const struct peer *peers_find_node(const struct peers *peers, uint64_t node) {
    const struct peer *latest = NULL;
    for (size_t i = 0; i < peers->count; i++) {
        const struct peer *peer = peers->dialled[i];
        if (peer->identity.node == node && (!latest || mono_before(latest->answered_at, peer->answered_at)))
            latest = peer;
    }
    return latest;
}

const struct peer *peers_find(const struct peers *peers, struct identity identity) {
    const struct peer *peer = peers_find_node(peers, identity.node);
    return peer && identity_equal(peer->identity, identity) ? peer : NULL;
}

const struct peer *peers_find_address(const struct peers *peers, const struct address *address) {
    for (size_t i = 0; i < peers->count; i++)
        if (address_compare(&peers->dialled[i]->address, address) == 0) return peers->dialled[i];
    return NULL;
}

void peers_send(struct link *link, const Control__Message *message) {
    if (link->state == LINK_OPEN) link_send(link, &message->base, SLICE(""));
}

void peers_share_topology(struct link *link, const struct topology *topology) {
    if (link->state != LINK_OPEN || link->peer_version >= topology->version) return;
    link->peer_version = topology->version;
    struct encoded_topology encoded;
    Control__Message message = CONTROL__MESSAGE__INIT;
    message.body_case = CONTROL__MESSAGE__BODY_TOPOLOGY;
    message.topology = topology_encode(topology, &encoded);
    peers_send(link, &message);
}
