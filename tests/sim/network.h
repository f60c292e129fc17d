/* tests/sim/network.h: connections that behave as TCP's do. Bytes arrive in order, cut anywhere; a partition
 * stalls them and loses none; a peer that is gone answers with a reset. */
#pragma once

#include "keyspace/base/list.h"
#include "replication/host.h"
#include "tests/sim/events.h"

enum {
    CLIENT_SITE = UINT16_MAX /* A machine's site is its index. */
};

struct sim;
struct loop;

/* One direction between two sites. */
struct lane {
    int64_t cut_until;
    int64_t slow_until, delay, bytes_per_second; /* The last two hold while it is slow, unless zero. */
};

struct network {
    struct list connections;
    int64_t latency; /* Each segment takes from half of this to all of it. */
    size_t window;   /* Unread bytes past this count as `queued`. */
    struct lane *lanes;
};

/* One end of a connection, and what is on its way there. */
struct end {
    struct socket socket;
    struct connection *connection;
    struct end *peer;
    size_t site;
    struct loop *loop; /* The one that reads it, if any. */
    struct list ready_link;
    size_t read_limit; /* For one read, unless zero. */
    bool closed, has_reset;
    int64_t stalled_until;

    struct timer arrival;
    struct buffer segments, bytes;
    size_t taken, readable; /* Of `bytes`: read already, and then arrived. */
    int64_t last_arrival;
    bool owes_accept, owes_drained, owes_ended;
};

struct connection {
    struct list sibling;
    struct sim *sim;
    uint16_t port;
    bool severed;
    struct end dialler, listener;
};

static inline struct end *end_of(struct socket *socket) {
    return CONTAINER_OF(socket, struct end, socket);
}

void network_init(struct sim *sim);
void network_destroy(struct sim *sim);

/* A host's three calls. */
struct socket *network_dial(struct host *host, const char *name, uint16_t port,
                            const struct socket_events *events, void *owner);
void network_send(struct socket *socket, const struct slice *parts, size_t count);
void network_close(struct socket *socket);

/* Gives one end's events to its owner. */
void network_poll(struct end *end);
/* With NULL, nobody reads it for now. */
void network_hand_over(struct end *end, struct loop *loop);

/* Loses what is in flight, and resets the connection. */
void network_sever(struct connection *connection);
/* Closes every end at a site. If `silently`, other machines hear of it only when they next send. */
void network_abandon(struct sim *sim, size_t site, bool silently);

void network_cut(struct sim *sim, size_t from, size_t to, int64_t duration);
/* Both ways. */
void network_separate(struct sim *sim, size_t one, size_t other, int64_t duration);
void network_reunite(struct sim *sim, size_t one, size_t other);
/* From every other machine, both ways. Clients still reach it. */
void network_isolate(struct sim *sim, size_t site, int64_t duration);
void network_slow(struct sim *sim, size_t from, size_t to, int64_t delay, int64_t bytes_per_second,
                  int64_t duration);
void network_heal(struct sim *sim);
