/* replication/host.h: all that one event loop offers to the code it runs: clocks, randomness, a log and
 * sockets. node/io/ provides it with libuv, and the simulator with a seed.
 *
 * No event is ever delivered from inside one of these calls, except poll_aside. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/slice.h"
#include "keyspace/base/time.h"

enum log_level {
    LOG_NOTICE,
    LOG_WARNING,
};

struct socket_events {
    void (*received)(void *owner, struct slice bytes); /* The bytes last only for the call. */
    void (*drained)(void *owner);                      /* `queued` fell to zero. May be NULL. */
    void (*ended)(void *owner); /* Closed by the peer, or failed. The owner closes it. */
    /* May be NULL. If it gives room, the next bytes may be received there. It may lower `length`. */
    char *(*make_room)(void *owner, size_t *length);
};

struct socket {
    const struct socket_events *events;
    void *owner;
    size_t queued; /* Bytes sent that the network has not taken yet. */
    bool failed;   /* Nothing more can be sent. A peer that merely finished sending may still read. */
};

enum {
    SOCKET_ADDRESS_MAX = 56,
    HOST_SEND_PARTS_MAX = 9,
};

struct socket_facts {
    char own_address[SOCKET_ADDRESS_MAX], peer_address[SOCKET_ADDRESS_MAX];
    int descriptor;
};

enum port_kind {
    PORT_FOR_CLIENTS,
    PORT_FOR_PEERS,
    PORT_KINDS,
};

struct host {
    struct mono_time (*now)(struct host *host); /* Keeps counting while the machine sleeps. */
    int64_t (*wall_ms)(struct host *host);
    void (*fill_secret)(struct host *host, void *bytes, size_t length);
    void (*log)(struct host *host, enum log_level level, const char *line);

    /* Connects in the background, and may be sent to at once. Failure comes as `ended`. */
    struct socket *(*dial)(struct host *host, const char *name, uint16_t port,
                           const struct socket_events *events, void *owner);
    /* Takes all the parts, and copies what it cannot send now. */
    void (*send)(struct socket *socket, const struct slice *parts, size_t count);
    /* No events follow. Bytes still queued are dropped. */
    void (*close)(struct socket *socket);

    /* Only primary-port needs these two, so a host without that port may leave them out. */
    /* Sets the most that one `received` brings, but for the rest of a TLS record. 0, only once connected,
     * pauses it and leaves the peer waiting. */
    void (*limit_reads)(struct socket *socket, size_t most);
    /* Tells the peer that nothing more is coming. The socket must be connected, with nothing queued. */
    void (*finish)(struct socket *socket);

    struct socket_facts (*describe)(struct socket *socket); /* For CLIENT LIST. May be NULL. */
    /* If the settings ask for TLS to such a port, encrypts all that follows on a socket just dialled to
     * `name`. May be NULL. */
    void (*secure)(struct socket *socket, enum port_kind port, const char *name);

    /* For a command that has kept the loop too long. Delivers what has arrived on these sockets and no
     * others, and accepts new clients, without waiting. The loop may later repeat an `ended`. Returns whether
     * the process has been asked to stop. May be NULL. */
    bool (*poll_aside)(struct host *host, struct socket *const *sockets, size_t count);

    /* As `send`, but copies nothing: returns how many bytes the network took at once. May be NULL. */
    size_t (*offer)(struct socket *socket, const struct slice *parts, size_t count);
};

/* One line, cut to a sane length. Control characters become '?', since names come from outside. */
PRINTF_LIKE(3) void host_log(struct host *host, enum log_level level, const char *format, ...);

/* For a warning that outsiders can cause at will: true at most once in five seconds. */
bool host_may_warn(struct host *host, struct mono_time *quiet_until);

uint64_t host_secret_number(struct host *host); /* Never zero. */
