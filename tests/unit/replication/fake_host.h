/* tests/unit/replication/fake_host.h: a host whose clock stands still until it is moved, and whose sockets
 * only keep what is sent on them. The fuzzers use it too. */
#pragma once

#include "keyspace/base/list.h"
#include "keyspace/base/random.h"
#include "replication/link.h"

#include <assert.h>

struct fake_socket {
    struct socket socket;
    struct list sibling;
    uint16_t port; /* That was dialled, or 0. */
    bool closed;
    struct buffer sent;
};

struct fake_host {
    struct host host;
    struct mono_time now;
    struct random random;
    struct memory memory;
    struct list sockets; /* Closed ones too, the oldest first. */
    size_t warnings;
};

static inline struct fake_host *fake_host_of(struct host *host) {
    return CONTAINER_OF(host, struct fake_host, host);
}

static inline struct fake_socket *fake_socket_of(struct socket *socket) {
    return CONTAINER_OF(socket, struct fake_socket, socket);
}

static inline struct fake_socket *fake_socket_open(struct fake_host *fake) {
    struct fake_socket *socket = memory_allocate(&fake->memory, sizeof *socket);
    socket->sent.memory = &fake->memory;
    list_append(&fake->sockets, &socket->sibling);
    return socket;
}

static inline struct mono_time fake_now(struct host *host) {
    return fake_host_of(host)->now;
}

static inline int64_t fake_wall_ms(struct host *host) {
    return fake_now(host).us / MILLISECOND;
}

static inline void fake_fill_secret(struct host *host, void *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)random_next(&fake_host_of(host)->random);
}

static inline void fake_log(struct host *host, enum log_level level, const char *line) {
    assert(!strchr(line, '\n'));
    fake_host_of(host)->warnings += level == LOG_WARNING;
}

static inline struct socket *fake_dial(struct host *host, const char *name, uint16_t port,
                                       const struct socket_events *events, void *owner) {
    (void)name;
    struct fake_socket *socket = fake_socket_open(fake_host_of(host));
    socket->socket = (struct socket){events, owner};
    socket->port = port;
    return &socket->socket;
}

static inline void fake_send(struct socket *socket, const struct slice *parts, size_t count) {
    assert(!fake_socket_of(socket)->closed);
    for (size_t i = 0; i < count; i++) buffer_append(&fake_socket_of(socket)->sent, parts[i]);
}

static inline void fake_close(struct socket *socket) {
    assert(!fake_socket_of(socket)->closed);
    fake_socket_of(socket)->closed = true;
}

static inline void fake_host_init(struct fake_host *fake, uint64_t seed) {
    *fake = (struct fake_host){
        {fake_now, fake_wall_ms, fake_fill_secret, fake_log, fake_dial, fake_send, fake_close},
        .now = {1000 * SECOND},
        .random = {seed}};
    list_init(&fake->sockets);
}

/* Every socket must have been closed, and all that was counted in `memory` freed. */
static inline void fake_host_destroy(struct fake_host *fake) {
    LIST_EACH(sibling, &fake->sockets) {
        struct fake_socket *socket = CONTAINER_OF(sibling, struct fake_socket, sibling);
        assert(socket->closed);
        buffer_release(&socket->sent);
        memory_free(&fake->memory, socket, sizeof *socket);
    }
    assert(fake->memory.used == 0);
}

static inline void fake_receive(struct fake_socket *socket, struct slice bytes) {
    if (!socket->closed && bytes.length > 0) socket->socket.events->received(socket->socket.owner, bytes);
}

/* Moves up to `limit` of the bytes that were sent, and returns how many. */
static inline size_t fake_carry(struct fake_socket *from, struct fake_socket *to, size_t limit) {
    size_t count = MIN(limit, from->sent.length);
    if (count == 0) return 0;
    fake_receive(to, (struct slice){from->sent.data, count});
    buffer_drop_front(&from->sent, count);
    return count;
}

static inline void fake_converse(struct fake_socket *a, struct fake_socket *b) {
    while (fake_carry(a, b, SIZE_MAX) + fake_carry(b, a, SIZE_MAX) > 0) continue;
}

/* As a listening host does, before it hands the socket on. */
static inline uint8_t fake_take_channel(struct fake_socket *dialler) {
    uint8_t channel = (uint8_t)dialler->sent.data[0];
    buffer_drop_front(&dialler->sent, 1);
    return channel;
}
