/* cluster/peers.h: the control links, and what they last told us.
 *
 * A node dials the members that concern it, and asks its questions on those links. Links that others
 * dial ("callers") carry their questions and our answers. So there is no tie to break. */
#pragma once

#include "cluster/control.pb-c.h"
#include "cluster/topology.h"
#include "keyspace/base/list.h"

enum {
    PEERS_MAX = MEMBERS_MAX + FOUNDERS_MAX
};

struct peer {
    struct peers *peers;
    struct address address;
    struct link link;
    struct redial redial;

    /* From its latest answer. It outlasts the link: a closed socket is no proof of death. */
    struct identity identity;
    struct mono_time answered_at; /* When we asked. */
    bool working, stopping, has_lease, serves_elsewhere, has_claim;
    struct traits traits;
    uint64_t history, offset, founders;
    struct mono_time granted_at, grant_until; /* The lease that it gave us in this epoch. */
};

struct caller {
    struct list sibling;
    struct peers *peers;
    struct link link;
    bool owed_vote;
    uint64_t petitioned; /* The version that its last petition followed. */
    bool has_moved;      /* It is a member that cannot enter its new address by itself. */
    struct address moved_to;
};

struct peers {
    struct endpoint *endpoint;
    const struct link_protocol *protocol;
    size_t count;
    struct peer *dialled[PEERS_MAX];
    struct list callers;
    bool knows_own_address; /* A node finds itself among its configured peers by dialling them. */
    struct address own_address;
};

/* The longest that an address which refuses us goes undialled. */
static inline int64_t peers_redial_max(const struct endpoint *endpoint) {
    return MIN(2 * heartbeat_interval(endpoint), 200 * MILLISECOND);
}

void peers_init(struct peers *peers, struct endpoint *endpoint, const struct link_protocol *protocol);
void peers_destroy(struct peers *peers);
void peers_accept(struct peers *peers, struct socket *socket);

/* Keeps a link to each of these addresses but our own, and to nothing else. Returns when to call again. */
struct mono_time peers_step(struct peers *peers, const struct address *const *wanted, size_t count,
                            struct mono_time now);

struct peers *peers_of(struct link *link);

static inline struct caller *caller_at(const struct list *sibling) {
    return CONTAINER_OF(sibling, struct caller, sibling);
}

bool peers_is_own_address(const struct peers *peers, const struct address *address);

/* The one that answered last as this node, or NULL. */
const struct peer *peers_find_node(const struct peers *peers, uint64_t node);
const struct peer *peers_find(const struct peers *peers, struct identity identity);
const struct peer *peers_find_address(const struct peers *peers, const struct address *address);

/* Does nothing unless the link is open. */
void peers_send(struct link *link, const Control__Message *message);

static inline void peers_note_version(struct link *link, uint64_t version) {
    link->peer_version = MAX(link->peer_version, version);
}

/* Sends the topology, unless the other side is known to have one as new. */
void peers_share_topology(struct link *link, const struct topology *topology);
