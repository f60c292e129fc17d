/* deploy/cli/drill/proxy.h: stands in front of one node's cluster port on loopback, so that links can be cut
 * and slowed without root. Bytes are held back and never dropped, as TCP would have it. */
#pragma once

#include "keyspace/base/macros.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Peers are told of PROXY_IP, where the proxy listens on the same port as its node does on NODE_IP. */
#define PROXY_IP "127.0.0.2"

/* What all the proxies of a cluster obey. Nodes are named by id, and 0 is none. */
struct weather {
    _Atomic uint64_t isolated; /* Nothing passes to or from it. */
    _Atomic uint64_t slowed;   /* Its replication stream waits `delay` at each step. Its heartbeats do not. */
    _Atomic int64_t delay;
};

struct proxy {
    const struct weather *weather;
    _Atomic uint64_t node; /* The one behind it. Set it once it is known. */
    uint16_t port;
    int listener;
    pthread_t thread;
    atomic_int link_count;
};

/* Takes over `listener`. */
void proxy_start(struct proxy *proxy, const struct weather *weather, int listener, uint16_t port);
/* Waits for its links to end, so first clear the weather and stop the nodes. */
void proxy_stop(struct proxy *proxy);
