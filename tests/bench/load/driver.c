#include "driver.h"

#include "scanner.h"
#include "transport.h"

#include <err.h>
#include <errno.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum {
    LONGEST_SILENCE_MS = 30000,
    EVENTS_AT_ONCE = 256,
    READ_SIZE = 128 * 1024,
    QUOTED_BYTES = 200
};

#define ENDLESS (SIZE_MAX / 2)

struct connection {
    struct transport transport;
    enum {
        IDLE,
        GREETING,
        ASKING,
        LISTENING, /* Its scanner awaits ENDLESS replies, so that it counts the messages. */
    } state;
    bool awaits_room;
    struct buffer batch;
    size_t sent;
    uint64_t started_ns;
    struct scanner scanner;
};

struct driver {
    struct workload *workload;
    const volatile sig_atomic_t *interrupted;
    struct outcome *outcome;
    int epoll;
    SSL_CTX *tls;
    uint64_t stop_ns;
    size_t batches_in_flight;
};

static uint64_t read_ns(clockid_t clock) {
    struct timespec now;
    if (clock_gettime(clock, &now) != 0) err(EXIT_FAILURE, "clock_gettime");
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t now_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

static uint64_t cpu_ns_of(const char *process_ids) {
    uint64_t total = 0;
    for (char *end; *process_ids; process_ids = end + (*end == ',')) {
        clockid_t clock;
        pid_t id = (pid_t)strtol(process_ids, &end, 10);
        if (id <= 0 || clock_getcpuclockid(id, &clock) != 0)
            errx(EXIT_FAILURE, "there is no process %s", process_ids);
        total += read_ns(clock);
    }
    return total;
}

static void watch(struct driver *driver, struct connection *connection, int operation) {
    struct epoll_event event = {EPOLLIN | (connection->awaits_room ? EPOLLOUT : 0), {.ptr = connection}};
    if (epoll_ctl(driver->epoll, operation, connection->transport.socket, &event) != 0)
        err(EXIT_FAILURE, "epoll_ctl");
}

static void dial(struct driver *driver, struct connection *connection) {
    connection->transport = transport_open((uint16_t)driver->workload->options->port, driver->tls);
    watch(driver, connection, EPOLL_CTL_ADD);
}

static void send_more(struct driver *driver, struct connection *connection) {
    struct slice unsent = slice_skip(buffer_slice(&connection->batch), connection->sent);
    connection->sent += transport_send(connection->transport, unsent);

    bool awaits_room = connection->sent < connection->batch.length;
    if (awaits_room == connection->awaits_room) return;
    connection->awaits_room = awaits_room;
    watch(driver, connection, EPOLL_CTL_MOD);
}

static void send_batch(struct driver *driver, struct connection *connection, size_t replies) {
    connection->scanner.awaited += replies;
    connection->sent = 0;
    driver->batches_in_flight++;
    send_more(driver, connection);
}

static void greet(struct driver *driver, struct connection *connection, const struct pattern *greeting,
                  uint64_t number) {
    size_t replies = workload_append(driver->workload, greeting, number, &connection->batch);
    if (replies == 0) return;
    connection->state = GREETING;
    send_batch(driver, connection, replies);
}

static void ask(struct driver *driver, struct connection *connection, uint64_t now) {
    if (now >= driver->stop_ns || *driver->interrupted) return;
    connection->batch.length = 0;
    size_t replies = workload_next_batch(driver->workload, &connection->batch);
    if (replies == 0) return;
    if (UNLIKELY(driver->workload->options->reconnect)) {
        transport_close(connection->transport);
        dial(driver, connection);
    }
    connection->state = ASKING;
    connection->started_ns = now;
    send_batch(driver, connection, replies);
}

/* A stall would otherwise be one sample among thousands, however long it lasted. Returns the time after. */
static uint64_t rest(struct driver *driver, uint64_t wait) {
    uint64_t interval = (uint64_t)driver->workload->options->interval_us * 1000;
    for (uint64_t due = interval; due < wait; due += interval)
        histogram_add(&driver->outcome->latency_ns, wait - due);
    nanosleep(&(struct timespec){.tv_nsec = (long)interval}, NULL);
    return now_ns();
}

static void end_batch(struct driver *driver, struct connection *connection) {
    bool was_asking = connection->state == ASKING;
    connection->state = IDLE;
    driver->batches_in_flight--;
    if (!was_asking) return;
    uint64_t now = now_ns();
    uint64_t wait = now - connection->started_ns;
    histogram_add(&driver->outcome->latency_ns, wait);
    ask(driver, connection, driver->workload->options->interval_us ? rest(driver, wait) : now);
}

static _Noreturn void fail_at(struct slice reply) {
    const char *line_end = memchr(reply.data, '\r', reply.length);
    size_t length = line_end ? (size_t)(line_end - reply.data) : reply.length;
    errx(EXIT_FAILURE, "the server replied: %.*s", (int)MIN(length, QUOTED_BYTES), reply.data);
}

static void receive(struct driver *driver, struct connection *connection) {
    char bytes[READ_SIZE];
    size_t awaited = connection->scanner.awaited, length;
    do {
        length = transport_receive(connection->transport, bytes, sizeof bytes);
        struct slice input = {bytes, length};
        if (!scanner_feed(&connection->scanner, &input)) fail_at(input);
    } while (length > 0 && transport_has_more(connection->transport));

    if (connection->state == LISTENING) {
        driver->outcome->messages += awaited - connection->scanner.awaited;
    } else if (connection->state != IDLE && connection->scanner.awaited == 0) {
        end_batch(driver, connection);
    }
}

static void turn(struct driver *driver) {
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(driver->epoll, events, EVENTS_AT_ONCE, LONGEST_SILENCE_MS);
    if (count < 0 && errno != EINTR) err(EXIT_FAILURE, "epoll_wait");
    if (count == 0) errx(EXIT_FAILURE, "no reply for %d ms", LONGEST_SILENCE_MS);
    for (int i = 0; i < count; i++) {
        if (events[i].events & EPOLLOUT) send_more(driver, events[i].data.ptr);
        if (events[i].events != EPOLLOUT) receive(driver, events[i].data.ptr);
    }
}

/* The listeners follow the connections that ask. */
static void open_all(struct driver *driver, struct connection *connections, size_t askers, size_t count) {
    const struct workload *workload = driver->workload;
    for (size_t i = 0; i < count; i++) {
        dial(driver, &connections[i]);
        greet(driver, &connections[i], i < askers ? &workload->greeting : &workload->subscription,
              i < askers ? i : i - askers);
    }
    while (driver->batches_in_flight > 0) turn(driver);
    for (size_t i = askers; i < count; i++) {
        connections[i].state = LISTENING;
        connections[i].scanner.awaited = ENDLESS;
    }
}

static void measure(struct driver *driver, struct connection *connections, size_t askers) {
    const struct options *options = driver->workload->options;
    uint64_t cpu_before = cpu_ns_of(options->servers), start = now_ns();
    if (options->duration_ms) driver->stop_ns = start + (uint64_t)options->duration_ms * 1000000;
    for (size_t i = 0; i < askers; i++) ask(driver, &connections[i], now_ns());
    while (driver->batches_in_flight > 0) turn(driver);
    while (driver->outcome->messages != driver->workload->requests * (uint64_t)options->fan_out) turn(driver);
    driver->outcome->seconds = (double)(now_ns() - start) / 1e9;
    driver->outcome->server_cpu_seconds = (double)(cpu_ns_of(options->servers) - cpu_before) / 1e9;
}

void driver_run(struct workload *workload, const volatile sig_atomic_t *interrupted,
                struct outcome *outcome) {
    const struct options *options = workload->options;
    struct driver driver = {workload, interrupted, outcome, .epoll = epoll_create1(0), .stop_ns = UINT64_MAX};
    if (driver.epoll < 0) err(EXIT_FAILURE, "epoll_create1");
    if (options->certificate[0]) driver.tls = transport_tls_context(options->certificate);

    struct memory memory = {0};
    size_t askers = (size_t)options->connections, count = askers + (size_t)options->listeners;
    struct connection *connections = memory_allocate(&memory, count * sizeof *connections);
    for (size_t i = 0; i < count; i++) connections[i] = (struct connection){.batch.memory = &memory};
    open_all(&driver, connections, askers, count);
    measure(&driver, connections, askers);

    for (size_t i = 0; i < count; i++) {
        outcome->misses += connections[i].scanner.misses;
        buffer_release(&connections[i].batch);
        transport_close(connections[i].transport);
    }
    memory_free(&memory, connections, count * sizeof *connections);
    SSL_CTX_free(driver.tls);
    close(driver.epoll);
}
