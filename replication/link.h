/* replication/link.h: an authenticated connection between two nodes, carrying frames.
 *
 *   | message length: 4 | payload length: 4 | protobuf message | raw payload |
 *
 * The dialler first sends one byte, its channel, by which the listening host picks the loop to accept on.
 * TLS, if it is on, begins after that byte. Then the sides exchange a Hello, and prove the secret with an
 * HMAC over both.
 *
 * A link that fails just closes. Its owner notices at its next step, and only there may free or redial it. */
#pragma once

#include "keyspace/base/buffer.h"
#include "replication/address.h"
#include "replication/host.h"

#include <protobuf-c/protobuf-c.h>

enum {
    LINK_PROTOCOL_VERSION = 3,
    UNPROVEN_MAX = 64, /* As many as may found a cluster together. */
};

enum channel {
    CHANNEL_CONTROL = 0xC7,
    CHANNEL_REPLICATION = 0xD7,
};

/* One life of one node's memory. */
struct identity {
    uint64_t node;        /* Kept in its directory. */
    uint64_t incarnation; /* New at each start. */
};

static inline bool identity_equal(struct identity a, struct identity b) {
    return a.node == b.node && a.incarnation == b.incarnation;
}

/* What the links of one loop share. */
struct endpoint {
    struct host *host;
    struct memory *memory;
    struct slice secret;
    uint64_t cluster; /* 0 until the node belongs to one. */
    struct identity self;
    int64_t failure_timeout;
    uint64_t predecessor;         /* The cluster that ours was recovered from, or 0. */
    struct mono_time quiet_until; /* Whoever keeps knocking must not flood the log. */
    /* Accepted links that are not open yet. A new one closes the oldest, so strangers cannot use up the
     * descriptors. */
    struct link *unproven[UNPROVEN_MAX];
    size_t next_unproven;
    struct address_text (*name_node)(const struct endpoint *endpoint, uint64_t node); /* May be NULL. */
};

/* For the log: a node, by its address where that is known. */
struct address_text endpoint_name(const struct endpoint *endpoint, uint64_t node);

static inline struct mono_time endpoint_now(const struct endpoint *endpoint) {
    return endpoint->host->now(endpoint->host);
}

static inline int64_t heartbeat_interval(const struct endpoint *endpoint) {
    return endpoint->failure_timeout / 10;
}

/* A keyspace loop may be busy for a while without being dead, so its links are given longer. */
static inline int64_t stream_patience(const struct endpoint *endpoint) {
    return 3 * SECOND + 2 * endpoint->failure_timeout;
}

#define LINK_NONSENSE "it sent a message that made no sense"

struct link;

struct link_protocol {
    enum channel channel;
    const ProtobufCMessageDescriptor *incoming;
    size_t payload_max;
    void (*opened)(struct link *link); /* May be NULL. */
    /* Returns NULL, or a problem for which the link is then closed. */
    const char *(*received)(struct link *link, const void *message, struct slice payload);
};

enum link_state {
    LINK_CLOSED,
    LINK_AWAITING_HELLO,
    LINK_AWAITING_PROOF,
    LINK_OPEN,
};

struct link {
    enum link_state state;
    struct identity peer;      /* Proven once the link is open. */
    struct mono_time heard_at; /* Until it is open, when it began. */
    const char *problem;       /* Why it closed. */

    struct endpoint *endpoint;
    const struct link_protocol *protocol;
    struct identity wanted_peer; /* Zeros: whoever answers. */
    struct socket *socket;
    struct link **unproven_slot;
    bool dialled, receiving;
    uint64_t peer_cluster, peer_predecessor;
    uint64_t peer_version; /* On a control link: the other side has a topology at least this new. */
    struct buffer hellos;  /* The dialler's, then the other's. */
    struct buffer input;
    struct slice lent;    /* What is still to be sent of such a payload, */
    struct buffer behind; /* and the frames that wait for that. */
};

void link_dial(struct link *link, struct endpoint *endpoint, const struct link_protocol *protocol,
               const struct address *address);
/* The same, but it opens only if that very incarnation answers. */
void link_dial_peer(struct link *link, struct endpoint *endpoint, const struct link_protocol *protocol,
                    const struct address *address, struct identity peer);
/* The host has already taken the channel byte. */
void link_accept(struct link *link, struct endpoint *endpoint, const struct link_protocol *protocol,
                 struct socket *socket);

/* These are harmless on a closed link. `problem` must outlive it. */
void link_send(struct link *link, const ProtobufCMessage *message, struct slice payload);
/* Makes no copy of a huge payload, which must last until the peer has it or the link is closed. */
void link_send_lent(struct link *link, const ProtobufCMessage *message, struct slice payload);
void link_close(struct link *link, const char *problem);

void link_close_if_silent(struct link *link, struct mono_time now, int64_t patience);

/* When to dial again: at once after a link that worked, and ever more slowly after those that did not. */
struct redial {
    struct mono_time at;
    int64_t delay;
};

/* If it is time, returns true and schedules the attempt after this one. */
bool redial_is_due(struct redial *redial, const struct endpoint *endpoint, struct mono_time now);
