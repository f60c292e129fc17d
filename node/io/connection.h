/* node/io/connection.h: a TCP connection, as the socket of replication/host.h. */
#pragma once

#include "node/io/loop.h"

struct connection {
    struct socket socket;
    uv_tcp_t tcp;
    uv_connect_t connecting;
    size_t read_limit; /* 0: as much as has arrived. */
    struct list stillborn_link;
};

/* Each starts reading, or returns NULL. Set the socket's events before the loop next polls. */
struct connection *connection_accept(uv_stream_t *listener);
struct connection *connection_adopt(struct loop *loop, int descriptor);

/* Closes it on this loop, and returns a descriptor for connection_adopt, or -1. */
int connection_detach(struct connection *connection);

/* Takes the outcome of one read from the network: that many bytes, or a libuv error. */
void connection_deliver(struct connection *connection, const char *bytes, ssize_t length);

void connection_peer_name(const struct connection *connection, char *text, size_t size);

/* Tells the owners of dials that failed before they began. */
void connections_report_stillborn(struct loop *loop);

/* The host's calls. */
struct socket *connection_dial(struct host *host, const char *name, uint16_t port,
                               const struct socket_events *events, void *owner);
void connection_send(struct socket *socket, const struct slice *parts, size_t count);
void connection_close(struct socket *socket);
void connection_limit_reads(struct socket *socket, size_t most);
void connection_finish(struct socket *socket);
struct socket_facts connection_describe(struct socket *socket);
