#include "node/io/aside.h"

#include <errno.h>
#include <poll.h>

enum {
    ACCEPTS_MAX = 64,
    POLLED_AT_ONCE = 256,
    READ_BYTES = 16 * 1024,
};

/* -1, which poll skips, once it is closing. */
static int descriptor_of(const uv_tcp_t *tcp) {
    uv_os_fd_t descriptor = -1;
    uv_fileno((const uv_handle_t *)tcp, &descriptor);
    return descriptor;
}

void aside_accept(struct listener *listener) {
    for (uv_tcp_t *socket = listener->sockets; socket < listener->sockets + CONFIG_BINDS_MAX; socket++) {
        int listening = descriptor_of(socket);
        for (size_t i = 0; listening >= 0 && i < ACCEPTS_MAX; i++) {
            int descriptor = accept4(listening, NULL, NULL, SOCK_CLOEXEC);
            if (descriptor < 0) break;
            struct connection *connection = connection_adopt(loop_of(socket->loop), descriptor);
            if (connection) listener->accepted(listener, connection);
        }
    }
}

static void receive(struct connection *connection) {
    int descriptor = descriptor_of(&connection->tcp);
    if (descriptor < 0) return; /* Another's input has closed it. */
    char bytes[READ_BYTES];     /* The loop's own buffer is in use. */
    ssize_t length = recv(descriptor, bytes, sizeof bytes, MSG_DONTWAIT);
    connection_deliver(connection, bytes,
                       length > 0    ? length
                       : length == 0 ? UV_EOF
                                     : uv_translate_sys_error(errno));
}

void aside_receive(struct socket *const *sockets, size_t count) {
    for (size_t first = 0; first < count; first += POLLED_AT_ONCE) {
        struct connection *connections[POLLED_AT_ONCE];
        struct pollfd polled[POLLED_AT_ONCE];
        size_t batch = MIN(count - first, POLLED_AT_ONCE);
        for (size_t i = 0; i < batch; i++) {
            connections[i] = CONTAINER_OF(sockets[first + i], struct connection, socket);
            polled[i] = (struct pollfd){descriptor_of(&connections[i]->tcp), POLLIN};
        }
        if (poll(polled, batch, 0) <= 0) continue;
        for (size_t i = 0; i < batch; i++)
            if (polled[i].revents) receive(connections[i]);
    }
}
