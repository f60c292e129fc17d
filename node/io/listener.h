/* node/io/listener.h: one port, on each address of the `bind` setting. */
#pragma once

#include "keyspace/base/buffer.h"
#include "node/config/config.h"
#include "node/io/connection.h"

struct listener {
    uv_tcp_t sockets[CONFIG_BINDS_MAX];
    void (*accepted)(struct listener *listener, struct connection *connection);
    bool speaks_tls; /* For `accepted` to heed. */
    struct mono_time quiet_until;
};

/* On failure appends a message for the operator to `problem`. Either way, loop_finish closes it. */
MUST_USE bool listener_open(struct listener *listener, struct loop *loop, const struct bind_list *bind,
                            uint16_t port, struct buffer *problem);
void listener_close(struct listener *listener); /* Earlier than that. Harmless if it was never opened. */
