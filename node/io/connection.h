/* node/io/connection.h: a TCP connection, as the socket of replication/host.h. */
#pragma once

#include "node/io/loop.h"

struct connection {
    struct socket socket;
    uv_tcp_t tcp;
    uv_connect_t connecting;
    size_t read_limit; /* 0: as much as has arrived. */
    enum connection_kind {
        CONNECTION_PLAIN,
        CONNECTION_UNHEARD, /* Meant to be plain, but yet to send anything. */
        CONNECTION_TLS,
    } kind;
    struct tls *tls;
    struct list stillborn_link, greeting_link;
    struct mono_time greeting_until;
};

/* Each starts reading, or returns NULL. Set the socket's events before the loop next polls. */
struct connection *connection_accept(uv_stream_t *listener);
struct connection *connection_adopt(struct loop *loop, int descriptor);

/* Says what a caller is to speak. One that speaks the other is logged, and ends as a failure. */
void connection_expect_plain(struct connection *connection);
void connection_expect_tls(struct connection *connection, enum port_kind port); /* For peers, if set so. */

/* It ends as a failure unless connection_greeted follows within the loop's patience. */
void connection_await_greeting(struct connection *connection);
void connection_greeted(struct connection *connection);

/* Closes it on this loop, and returns a descriptor for connection_adopt, or -1. Not once TLS has begun. */
int connection_detach(struct connection *connection);

/* Takes the outcome of one read from the network: that many bytes, or a libuv error. With TLS, no more than
 * TLS_READ_MAX. */
void connection_deliver(struct connection *connection, const char *bytes, ssize_t length);

void connection_peer_name(const struct connection *connection, char *text, size_t size);

/* Tells the owners of dials that failed before they began. */
void connections_report_stillborn(struct loop *loop);

/* Ends those that have not greeted in time. */
void connections_end_overdue(struct loop *loop);

/* For tls.c. */
void connection_transmit(struct connection *connection, const struct slice *parts, size_t count);
void connection_report_drained(struct connection *connection); /* If it is. */
void connection_fail(struct connection *connection);
/* Logs why it is dropped, unless the loop has just logged another. */
PRINTF_LIKE(2) void connection_warn(struct connection *connection, const char *format, ...);
bool connection_is_closing(const struct connection *connection);
int connection_descriptor(const struct connection *connection); /* -1 once it is closing. */

/* The host's calls. */
struct socket *connection_dial(struct host *host, const char *name, uint16_t port,
                               const struct socket_events *events, void *owner);
void connection_secure(struct socket *socket, enum port_kind port, const char *name);
size_t connection_offer(struct socket *socket, const struct slice *parts, size_t count);
void connection_send(struct socket *socket, const struct slice *parts, size_t count);
void connection_close(struct socket *socket);
void connection_limit_reads(struct socket *socket, size_t most);
void connection_finish(struct socket *socket);
struct socket_facts connection_describe(struct socket *socket);
