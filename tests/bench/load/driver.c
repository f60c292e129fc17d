#include "driver.h"

#include "scanner.h"

#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    LONGEST_SILENCE_MS = 30000,
    EVENTS_AT_ONCE = 256,
    READ_SIZE = 128 * 1024,
    QUOTED_BYTES = 200
};

struct connection {
    int socket;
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
    uint64_t stop_ns;
    size_t batches_in_flight;
};

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void watch(struct driver *driver, struct connection *connection, int operation) {
    struct epoll_event event = {EPOLLIN | (connection->awaits_room ? EPOLLOUT : 0), {.ptr = connection}};
    if (epoll_ctl(driver->epoll, operation, connection->socket, &event) != 0) err(EXIT_FAILURE, "epoll_ctl");
}

static int connect_to(uint16_t port) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int on = 1;
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    if (descriptor < 0 || setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        connect(descriptor, (struct sockaddr *)&address, sizeof address) != 0)
        err(EXIT_FAILURE, "cannot connect to port %d", port);
    return descriptor;
}

static void send_more(struct driver *driver, struct connection *connection) {
    struct slice rest = slice_skip(buffer_slice(&connection->batch), connection->sent);
    ssize_t count = send(connection->socket, rest.data, rest.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) err(EXIT_FAILURE, "send");
    if (count > 0) connection->sent += (size_t)count;

    bool awaits_room = connection->sent < connection->batch.length;
    if (awaits_room == connection->awaits_room) return;
    connection->awaits_room = awaits_room;
    watch(driver, connection, EPOLL_CTL_MOD);
}

static void start_batch(struct driver *driver, struct connection *connection, uint64_t now) {
    if (now >= driver->stop_ns || *driver->interrupted) return;
    connection->batch.length = connection->sent = 0;
    connection->scanner.awaited = workload_next_batch(driver->workload, &connection->batch);
    if (connection->scanner.awaited == 0) return;
    connection->started_ns = now;
    driver->batches_in_flight++;
    send_more(driver, connection);
}

static _Noreturn void fail_at(struct slice reply) {
    const char *line_end = memchr(reply.data, '\r', reply.length);
    size_t length = line_end ? (size_t)(line_end - reply.data) : reply.length;
    errx(EXIT_FAILURE, "the server replied: %.*s", (int)MIN(length, QUOTED_BYTES), reply.data);
}

static void receive(struct driver *driver, struct connection *connection) {
    char bytes[READ_SIZE];
    ssize_t count = recv(connection->socket, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return;
    if (count < 0) err(EXIT_FAILURE, "recv");
    if (count == 0) errx(EXIT_FAILURE, "the server closed a connection");

    struct slice input = {bytes, (size_t)count};
    if (!scanner_feed(&connection->scanner, &input)) fail_at(input);
    if (connection->scanner.awaited > 0) return;

    uint64_t now = now_ns();
    histogram_add(&driver->outcome->latency_ns, now - connection->started_ns);
    driver->batches_in_flight--;
    start_batch(driver, connection, now);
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

void driver_run(struct workload *workload, const volatile sig_atomic_t *interrupted,
                struct outcome *outcome) {
    const struct options *options = workload->options;
    struct driver driver = {workload, interrupted, outcome, .epoll = epoll_create1(0), .stop_ns = UINT64_MAX};
    if (driver.epoll < 0) err(EXIT_FAILURE, "epoll_create1");

    struct memory memory = {0};
    size_t count = (size_t)options->connections;
    struct connection *connections = memory_allocate(&memory, count * sizeof *connections);
    for (size_t i = 0; i < count; i++) {
        connections[i] = (struct connection){connect_to((uint16_t)options->port), .batch.memory = &memory};
        watch(&driver, &connections[i], EPOLL_CTL_ADD);
    }

    uint64_t start = now_ns();
    if (options->duration_ms) driver.stop_ns = start + (uint64_t)options->duration_ms * 1000000;
    for (size_t i = 0; i < count; i++) start_batch(&driver, &connections[i], now_ns());
    while (driver.batches_in_flight > 0) turn(&driver);
    outcome->seconds = (double)(now_ns() - start) / 1e9;

    for (size_t i = 0; i < count; i++) {
        outcome->misses += connections[i].scanner.misses;
        buffer_release(&connections[i].batch);
        close(connections[i].socket);
    }
    memory_free(&memory, connections, count * sizeof *connections);
    close(driver.epoll);
}
