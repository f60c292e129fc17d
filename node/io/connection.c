#include "node/io/connection.h"

#include "keyspace/base/memory.h"
#include "node/io/certificates.h"
#include "node/io/resolver.h"
#include "node/io/tls.h"
#include "replication/address.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct queued_write {
    uv_write_t request;
    size_t length;
    char bytes[];
};

static struct connection *connection_of(const void *tcp) {
    return CONTAINER_OF(tcp, struct connection, tcp);
}

static uv_stream_t *stream_of(struct connection *connection) {
    return (uv_stream_t *)&connection->tcp;
}

bool connection_is_closing(const struct connection *connection) {
    return uv_is_closing((const uv_handle_t *)&connection->tcp);
}

int connection_descriptor(const struct connection *connection) {
    uv_os_fd_t descriptor = -1;
    uv_fileno((const uv_handle_t *)&connection->tcp, &descriptor);
    return descriptor;
}

static struct connection *create(struct loop *loop) {
    struct connection *connection = memory_or_abort(calloc(1, sizeof *connection));
    list_init(&connection->stillborn_link);
    list_init(&connection->greeting_link);
    uv_tcp_init(&loop->uv, &connection->tcp);
    uv_tcp_nodelay(&connection->tcp, true);
    return connection;
}

static void on_closed(uv_handle_t *handle) {
    struct connection *connection = connection_of(handle);
    if (connection->tls) tls_free(connection->tls);
    free(connection);
}

void connection_close(struct socket *socket) {
    struct connection *connection = CONTAINER_OF(socket, struct connection, socket);
    list_remove(&connection->stillborn_link);
    list_remove(&connection->greeting_link);
    if (connection->tls) tls_say_goodbye(connection);
    uv_close((uv_handle_t *)&connection->tcp, on_closed);
}

static void end(struct connection *connection, bool failed) {
    if (connection_is_closing(connection)) return;
    connection->socket.failed |= failed;
    connection->socket.events->ended(connection->socket.owner);
}

void connection_fail(struct connection *connection) {
    connection_greeted(connection);
    uv_read_stop(stream_of(connection));
    end(connection, true);
}

void connection_warn(struct connection *connection, const char *format, ...) {
    struct loop *loop = loop_of(connection->tcp.loop);
    if (!host_may_warn(&loop->host, &loop->quiet_until)) return;
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    struct socket_facts facts = connection_describe(&connection->socket);
    host_log(&loop->host, LOG_WARNING, "Dropped a connection between %s and this node's %s: %s",
             facts.peer_address, facts.own_address, reason);
}

void connection_await_greeting(struct connection *connection) {
    struct loop *loop = loop_of(connection->tcp.loop);
    if (loop->greeting_patience == 0) return;
    connection->greeting_until = mono_add(loop->host.now(&loop->host), loop->greeting_patience);
    list_append(&loop->greeting, &connection->greeting_link);
}

void connection_greeted(struct connection *connection) {
    list_remove(&connection->greeting_link);
}

void connections_end_overdue(struct loop *loop) {
    while (!list_is_empty(&loop->greeting)) {
        struct connection *oldest = CONTAINER_OF(loop->greeting.next, struct connection, greeting_link);
        if (mono_before(loop->host.now(&loop->host), oldest->greeting_until)) return;
        connection_warn(oldest, "its handshake took longer than auth-timeout");
        connection_fail(oldest);
    }
}

static void begin_tls(struct connection *connection, SSL *session, enum port_kind port) {
    if (!session) return;
    connection->kind = CONNECTION_TLS;
    tls_begin(connection, session, port);
}

void connection_expect_plain(struct connection *connection) {
    connection->kind = CONNECTION_UNHEARD;
}

void connection_expect_tls(struct connection *connection, enum port_kind port) {
    begin_tls(connection, certificates_accept(port), port);
}

void connection_secure(struct socket *socket, enum port_kind port, const char *name) {
    if (!socket->failed)
        begin_tls(CONTAINER_OF(socket, struct connection, socket), certificates_dial(port, name), port);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    struct loop *loop = loop_of(handle->loop);
    const struct connection *connection = connection_of(handle);
    size_t room = connection->tls ? TLS_READ_MAX : sizeof loop->input;
    if (connection->read_limit) room = MIN(connection->read_limit, room);
    const struct socket *socket = &connection->socket;
    bool may_ask = connection->kind == CONNECTION_PLAIN && socket->events->make_room;
    char *own = may_ask ? socket->events->make_room(socket->owner, &room) : NULL;
    *buffer = (uv_buf_t){own ? own : loop->input, room};
}

static void receive(struct connection *connection, struct slice bytes) {
    if (UNLIKELY(connection->kind != CONNECTION_PLAIN)) {
        if (connection->kind == CONNECTION_TLS) {
            tls_receive(connection, bytes);
            return;
        }
        if (tls_is_hello(bytes)) {
            connection_warn(connection, "it speaks TLS, and this port does not");
            connection_fail(connection);
            return;
        }
        connection->kind = CONNECTION_PLAIN;
    }
    connection->socket.events->received(connection->socket.owner, bytes);
}

void connection_deliver(struct connection *connection, const char *bytes, ssize_t length) {
    if (length > 0) receive(connection, (struct slice){bytes, (size_t)length});
    if (length >= 0 || length == UV_EAGAIN) return;
    if (connection->tls) tls_note_end(connection);
    end(connection, length != UV_EOF);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer) {
    connection_deliver(connection_of(stream), buffer->base, length);
}

static bool keep_reading(struct connection *connection) {
    int result = uv_read_start(stream_of(connection), lend_buffer, on_read);
    return result == 0 || result == UV_EALREADY;
}

void connection_limit_reads(struct socket *socket, size_t most) {
    struct connection *connection = CONTAINER_OF(socket, struct connection, socket);
    connection->read_limit = most;
    if (most == 0) {
        uv_read_stop(stream_of(connection));
    } else if (!keep_reading(connection)) {
        socket->failed = true;
    }
}

void connection_finish(struct socket *socket) {
    assert(socket->queued == 0);
    int descriptor = connection_descriptor(CONTAINER_OF(socket, struct connection, socket));
    if (shutdown(descriptor, SHUT_WR) != 0) socket->failed = true;
}

static struct connection *start_reading(struct connection *connection, int result) {
    if (result == 0 && keep_reading(connection)) return connection;
    connection_close(&connection->socket);
    return NULL;
}

struct connection *connection_accept(uv_stream_t *listener) {
    struct connection *connection = create(loop_of(listener->loop));
    return start_reading(connection, uv_accept(listener, stream_of(connection)));
}

struct connection *connection_adopt(struct loop *loop, int descriptor) {
    struct connection *connection = create(loop);
    int result = uv_tcp_open(&connection->tcp, descriptor);
    if (result != 0) close(descriptor);
    return start_reading(connection, result);
}

int connection_detach(struct connection *connection) {
    assert(!connection->tls);
    int descriptor = fcntl(connection_descriptor(connection), F_DUPFD_CLOEXEC, 0);
    connection_close(&connection->socket);
    return descriptor;
}

static void name_end(const struct connection *connection,
                     int (*ask)(const uv_tcp_t *, struct sockaddr *, int *), char *text, size_t size) {
    union {
        struct sockaddr any;
        struct sockaddr_in6 widest; /* Both kinds keep the port in the same place. */
    } end = {0};
    struct address address = {"?"};
    if (ask(&connection->tcp, &end.any, &(int){sizeof end}) == 0)
        uv_ip_name(&end.any, address.host, sizeof address.host);
    address.port = ntohs(end.widest.sin6_port);
    snprintf(text, size, "%.*s", (int)size - 1, address_format(&address).text);
}

void connection_peer_name(const struct connection *connection, char *text, size_t size) {
    name_end(connection, uv_tcp_getpeername, text, size);
}

struct socket_facts connection_describe(struct socket *socket) {
    const struct connection *connection = CONTAINER_OF(socket, struct connection, socket);
    struct socket_facts facts = {.descriptor = connection_descriptor(connection)};
    connection_peer_name(connection, facts.peer_address, sizeof facts.peer_address);
    name_end(connection, uv_tcp_getsockname, facts.own_address, sizeof facts.own_address);
    return facts;
}

static void on_connected(uv_connect_t *request, int status) {
    struct connection *connection = connection_of(request->handle);
    if (status != 0 || !keep_reading(connection)) end(connection, true);
}

struct socket *connection_dial(struct host *host, const char *name, uint16_t port,
                               const struct socket_events *events, void *owner) {
    struct loop *loop = CONTAINER_OF(host, struct loop, host);
    struct connection *connection = create(loop);
    connection->socket = (struct socket){events, owner};
    struct sockaddr_storage address;
    if (!resolver_find(name, port, &address) ||
        uv_tcp_connect(&connection->connecting, &connection->tcp, (struct sockaddr *)&address,
                       on_connected) != 0) {
        connection->socket.failed = true;
        list_append(&loop->stillborn, &connection->stillborn_link);
    }
    return &connection->socket;
}

void connections_report_stillborn(struct loop *loop) {
    while (!list_is_empty(&loop->stillborn)) {
        struct connection *connection = CONTAINER_OF(loop->stillborn.next, struct connection, stillborn_link);
        list_remove(&connection->stillborn_link);
        end(connection, true);
    }
}

void connection_report_drained(struct connection *connection) {
    struct socket *socket = &connection->socket;
    if (socket->queued == 0 && socket->events->drained && !connection_is_closing(connection))
        socket->events->drained(socket->owner);
}

static void on_written(uv_write_t *request, int status) {
    struct connection *connection = connection_of(request->handle);
    struct queued_write *write = CONTAINER_OF(request, struct queued_write, request);
    connection->socket.queued -= write->length;
    free(write);
    if (status != 0) {
        end(connection, true);
    } else {
        connection_report_drained(connection);
    }
}

static void queue_write(struct connection *connection, const struct slice *parts, size_t count, size_t skip,
                        size_t length) {
    struct queued_write *write = memory_or_abort(malloc(sizeof *write + length));
    write->length = 0;
    for (size_t i = 0; i < count; i++) {
        size_t skipped = MIN(skip, parts[i].length);
        skip -= skipped;
        slice_copy(write->bytes + write->length, slice_skip(parts[i], skipped));
        write->length += parts[i].length - skipped;
    }
    if (uv_write(&write->request, stream_of(connection), &(uv_buf_t){write->bytes, length}, 1, on_written) ==
        0) {
        connection->socket.queued += length;
    } else {
        connection->socket.failed = true;
        free(write);
    }
}

/* Returns how much the kernel took. An error will show again when the rest is queued. */
static size_t try_write(struct connection *connection, const struct slice *parts, size_t count) {
    uv_stream_t *stream = stream_of(connection);
    ssize_t result;
    if (count == 1 && connection->connecting.handle == NULL && uv_stream_get_write_queue_size(stream) == 0) {
        /* A reply. libuv would call write, whose way through the file layer costs a GET two percent. */
        result = send(connection_descriptor(connection), parts->data, parts->length, MSG_NOSIGNAL);
    } else {
        uv_buf_t buffers[HOST_SEND_PARTS_MAX];
        for (size_t i = 0; i < count; i++) buffers[i] = (uv_buf_t){(char *)parts[i].data, parts[i].length};
        result = uv_try_write(stream, buffers, (unsigned)count);
    }
    return (size_t)MAX(result, 0);
}

void connection_transmit(struct connection *connection, const struct slice *parts, size_t count) {
    if (connection->socket.failed) return;
    assert(count > 0 && count <= HOST_SEND_PARTS_MAX);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += parts[i].length;
    /* A queued write costs an allocation and an epoll_ctl, so try without. */
    size_t written = try_write(connection, parts, count);
    if (written < total) queue_write(connection, parts, count, written, total - written);
}

size_t connection_offer(struct socket *socket, const struct slice *parts, size_t count) {
    struct connection *connection = CONTAINER_OF(socket, struct connection, socket);
    return connection->tls ? 0 : try_write(connection, parts, count);
}

void connection_send(struct socket *socket, const struct slice *parts, size_t count) {
    struct connection *connection = CONTAINER_OF(socket, struct connection, socket);
    if (connection->tls) {
        tls_send(connection, parts, count);
    } else {
        connection_transmit(connection, parts, count);
    }
}
