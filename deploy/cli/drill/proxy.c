#include "deploy/cli/drill/proxy.h"

#include "deploy/cli/fleet.h"
#include "deploy/cli/system.h"
#include "replication/link.h"
#include "replication/wire.pb-c.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* How a dialler begins: see replication/link.h. */
struct __attribute__((packed)) opening {
    uint8_t channel;
    uint32_t hello_length, payload_length;
    uint8_t hello[256];
};

struct relay {
    struct proxy *proxy;
    int caller, callee;
    uint64_t dialler;
    bool carries_stream;
};

static struct sockaddr_in socket_address(const char *ip, uint16_t port) {
    return (struct sockaddr_in){AF_INET, htons(port), {inet_addr(ip)}};
}

static void enable(int socket, int level, int option) {
    setsockopt(socket, level, option, &(int){1}, sizeof(int));
}

static bool receive_all(int socket, void *bytes, size_t length) {
    return recv(socket, bytes, length, MSG_WAITALL) == (ssize_t)length;
}

static bool send_all(int socket, const void *bytes, size_t length) {
    return send(socket, bytes, length, 0) == (ssize_t)length;
}

/* Learns who dials, and passes the opening on. */
static bool open_relay(struct relay *relay) {
    struct opening opening;
    setsockopt(relay->caller, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 5},
               sizeof(struct timeval));
    if (!receive_all(relay->caller, &opening, offsetof(struct opening, hello))) return false;
    size_t length = le32toh(opening.hello_length);
    if (length > sizeof opening.hello || !receive_all(relay->caller, opening.hello, length)) return false;
    Wire__Hello *hello = wire__hello__unpack(NULL, length, opening.hello);
    if (!hello) return false;
    relay->dialler = hello->node;
    relay->carries_stream = opening.channel == CHANNEL_REPLICATION;
    wire__hello__free_unpacked(hello, NULL);

    struct sockaddr_in address = socket_address(NODE_IP, relay->proxy->port);
    enable(relay->caller, IPPROTO_TCP, TCP_NODELAY);
    enable(relay->callee, IPPROTO_TCP, TCP_NODELAY);
    return connect(relay->callee, (struct sockaddr *)&address, sizeof address) == 0 &&
           send_all(relay->callee, &opening, offsetof(struct opening, hello) + length);
}

static bool is_held(const struct relay *relay, struct mono_time since) {
    const struct weather *weather = relay->proxy->weather;
    uint64_t isolated = weather->isolated;
    if (isolated && (isolated == relay->dialler || isolated == relay->proxy->node)) return true;
    return relay->carries_stream && weather->slowed == relay->dialler &&
           mono_since(now(), since) < weather->delay;
}

static bool carry(int from, int to) {
    char bytes[32 * KIB];
    ssize_t length = recv(from, bytes, sizeof bytes, MSG_DONTWAIT);
    return length > 0 ? send_all(to, bytes, (size_t)length) : length < 0 && errno == EAGAIN;
}

static void *run_relay(void *argument) {
    struct relay *relay = argument;
    struct pollfd ends[] = {{relay->caller, POLLIN}, {relay->callee, POLLIN}};
    bool is_open = open_relay(relay);
    while (is_open && poll(ends, COUNT_OF(ends), -1) > 0) {
        for (struct mono_time since = now(); is_held(relay, since);) pause_for(5 * MILLISECOND);
        is_open = carry(relay->caller, relay->callee) && carry(relay->callee, relay->caller);
    }
    close(relay->caller);
    close(relay->callee);
    struct proxy *proxy = relay->proxy;
    free(relay);
    proxy->link_count--;
    return NULL;
}

static void *run_listener(void *argument) {
    struct proxy *proxy = argument;
    for (;;) {
        int caller = accept(proxy->listener, NULL, NULL);
        if (caller < 0 && errno == ECONNABORTED) continue;
        if (caller < 0) return NULL;
        struct relay *relay = memory_or_abort(malloc(sizeof *relay));
        *relay = (struct relay){proxy, caller, socket(AF_INET, SOCK_STREAM, 0)};
        proxy->link_count++;
        pthread_detach(thread_start(run_relay, relay));
    }
}

void proxy_start(struct proxy *proxy, const struct weather *weather, int listener, uint16_t port) {
    *proxy = (struct proxy){weather, .port = port, .listener = listener};
    proxy->thread = thread_start(run_listener, proxy);
}

void proxy_stop(struct proxy *proxy) {
    shutdown(proxy->listener, SHUT_RDWR);
    pthread_join(proxy->thread, NULL);
    close(proxy->listener);
    while (proxy->link_count > 0) pause_for(MILLISECOND);
}
