#include "node/io/listener.h"

#include "node/io/resolver.h"

enum {
    BACKLOG = 4096
};

static void on_connection(uv_stream_t *socket, int status) {
    struct listener *listener = socket->data;
    struct connection *connection = status == 0 ? connection_accept(socket) : NULL;
    struct host *host = &loop_of(socket->loop)->host;
    if (connection) listener->accepted(listener, connection);
    if (status != 0 && host_may_warn(host, &listener->quiet_until))
        host_log(host, LOG_WARNING, "Cannot accept a connection: %s", uv_strerror(status));
}

static int listen_on(uv_tcp_t *socket, const char *ip, uint16_t port) {
    struct sockaddr_storage address;
    if (!resolver_parse(ip, port, &address)) return UV_EINVAL;
    int result =
        uv_tcp_bind(socket, (struct sockaddr *)&address, address.ss_family == AF_INET6 ? UV_TCP_IPV6ONLY : 0);
    return result != 0 ? result : uv_listen((uv_stream_t *)socket, BACKLOG, on_connection);
}

bool listener_open(struct listener *listener, struct loop *loop, const struct bind_list *bind, uint16_t port,
                   struct buffer *problem) {
    size_t listening = 0;
    for (size_t i = 0; i < bind->count; i++) {
        uv_tcp_init(&loop->uv, &listener->sockets[i]);
        listener->sockets[i].data = listener;
        int result = listen_on(&listener->sockets[i], bind->addresses[i].ip, port);
        bool is_absent =
            result == UV_EADDRNOTAVAIL || result == UV_EAFNOSUPPORT || result == UV_EPROTONOSUPPORT;
        if (result != 0 && !(is_absent && bind->addresses[i].optional)) {
            buffer_printf(problem, "cannot listen on %s port %u: %s", bind->addresses[i].ip, port,
                          uv_strerror(result));
            return false;
        }
        listening += result == 0;
    }
    if (listening == 0)
        buffer_printf(problem, "cannot listen on port %u: this machine has none of the bind addresses", port);
    return listening > 0;
}

void listener_close(struct listener *listener) {
    for (uv_tcp_t *socket = listener->sockets; socket < listener->sockets + CONFIG_BINDS_MAX; socket++)
        if (socket->type == UV_TCP && !uv_is_closing((uv_handle_t *)socket))
            uv_close((uv_handle_t *)socket, NULL);
}
