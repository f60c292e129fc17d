/* replication/courier.h: takes a primary's published messages to the primary of one other shard.
 *
 * It reads them from a queue that it shares with the couriers to the other shards. Nothing is sent twice, so
 * what was under way when a link ended may be lost. */
#pragma once

#include "replication/backlog.h"
#include "replication/link.h"

enum {
    COURIER_WINDOW_BYTES = 2 * 1024 * 1024, /* With this much sent and not yet published, it waits. */
};

struct courier {
    struct endpoint *endpoint;
    const struct backlog *queue;
    struct identity recipient;
    struct address address;

    struct link link;
    struct redial redial;
    uint64_t sent, published; /* In the queue. */
    uint64_t link_start;      /* Where in it this link began. */
    struct mono_time active_at;
};

/* It carries what is added to the queue from now on. */
struct courier *courier_create(struct endpoint *endpoint, const struct backlog *queue);
void courier_destroy(struct courier *courier);

/* Call it before each step. */
void courier_aim(struct courier *courier, struct identity recipient, const struct address *address);

/* Call it once a loop turn. Returns when it wants to be called again. */
struct mono_time courier_step(struct courier *courier, struct mono_time now);

/* Whether it has got nothing through for a while, for want of messages or of an answer. Then it should go. */
bool courier_is_spent(const struct courier *courier, struct mono_time now);

static inline bool courier_has_work(const struct courier *courier) {
    return courier->published < courier->queue->end;
}
