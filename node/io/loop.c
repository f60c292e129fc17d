#include "node/io/loop.h"

#include "node/io/connection.h"
#include "node/io/log.h"
#include "node/io/system.h"

static struct mono_time now(struct host *host) {
    (void)host;
    /* uv_now is cached and stops during a suspend: either would let a lease outlive its time. */
    return (struct mono_time){system_microseconds(CLOCK_BOOTTIME)};
}

static int64_t wall_ms(struct host *host) {
    (void)host;
    return system_microseconds(CLOCK_REALTIME) / MILLISECOND;
}

static void fill_secret(struct host *host, void *bytes, size_t length) {
    (void)host;
    system_require(uv_random(NULL, NULL, bytes, length, 0, NULL), "reading random bytes");
}

static void log_line(struct host *host, enum log_level level, const char *line) {
    (void)host;
    log_write(level, line);
}

static void on_alarm(uv_timer_t *timer) {
    (void)timer; /* It only ends the poll; the step follows. */
}

static void before_poll(uv_prepare_t *prepare) {
    struct loop *loop = loop_of(prepare->loop);
    connections_report_stillborn(loop);
    connections_end_overdue(loop);
    struct mono_time wake_at = mono_earlier(loop->step(loop), mono_add(now(NULL), SECOND));
    int64_t delay = MAX(mono_since(wake_at, now(NULL)), 0);
    uv_timer_start(&loop->alarm, on_alarm, (uint64_t)((delay + MILLISECOND - 1) / MILLISECOND), 0);
}

void loop_init(struct loop *loop, struct mono_time (*step)(struct loop *loop)) {
    loop->host = (struct host){now,
                               wall_ms,
                               fill_secret,
                               log_line,
                               connection_dial,
                               connection_send,
                               connection_close,
                               connection_limit_reads,
                               connection_finish,
                               connection_describe,
                               connection_secure,
                               .offer = connection_offer};
    loop->step = step;
    list_init(&loop->stillborn);
    list_init(&loop->greeting);
    system_require(uv_loop_init(&loop->uv), "creating an event loop");
    system_require(uv_async_init(&loop->uv, &loop->doorbell, NULL), "creating an event loop");
    uv_timer_init(&loop->uv, &loop->alarm);
    uv_prepare_init(&loop->uv, &loop->before_poll);
    uv_prepare_start(&loop->before_poll, before_poll);
}

void loop_wake(struct loop *loop) {
    uv_async_send(&loop->doorbell);
}

static void close_handle(uv_handle_t *handle, void *context) {
    (void)context;
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

void loop_finish(struct loop *loop) {
    uv_walk(&loop->uv, close_handle, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    system_require(uv_loop_close(&loop->uv), "closing an event loop");
}
