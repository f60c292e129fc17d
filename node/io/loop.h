/* node/io/loop.h: a libuv loop as a host (replication/host.h), which steps its owner once a turn. */
#pragma once

#include "keyspace/base/list.h"
#include "replication/host.h"

#include <uv.h>

struct loop {
    struct host host;
    uv_loop_t uv;
    uv_prepare_t before_poll;
    uv_timer_t alarm;
    uv_async_t doorbell;
    struct mono_time (*step)(struct loop *loop); /* Returns when it wants to be called again. */
    struct list stillborn;        /* Dials that failed at once, whose owners are yet to be told. */
    struct list greeting;         /* Connections in their handshake, oldest first. */
    int64_t greeting_patience;    /* 0: no limit. */
    struct mono_time quiet_until; /* For warnings about connections. */
    char input[256 * KIB];        /* Every socket of the loop reads into this. */
};

void loop_init(struct loop *loop, struct mono_time (*step)(struct loop *loop));

/* Makes it take a step soon. The only call that another thread may make. */
void loop_wake(struct loop *loop);

/* Closes the handles that are left, and waits for the requests. Connections must be closed already. */
void loop_finish(struct loop *loop);

static inline struct loop *loop_of(const uv_loop_t *uv) {
    return CONTAINER_OF(uv, struct loop, uv);
}
