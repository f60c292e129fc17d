/* node/clients/client.h: one connection: its life, its buffers, and when its requests run. */
#pragma once

#include "keyspace/base/list.h"
#include "node/acl/acl.h"
#include "node/clients/blocking.h"
#include "node/clients/strangers.h"
#include "node/clients/transaction.h"
#include "node/messages/subscriptions.h"
#include "node/messages/tracking.h"
#include "node/resp/request.h"
#include "replication/host.h"

enum {
    CLIENT_HOLDS_MAX = 8,
    CLIENT_ADDRESS_MAX = SOCKET_ADDRESS_MAX,
    CLIENT_OUTPUT_PAUSE = 1024 * 1024, /* With this much unsent, its commands wait for it to read. */
};

/* How long a client may be kept waiting for a lease or a primary. Less than the shortest default timeout of a
 * client library, which is two seconds. */
#define CLIENT_PATIENCE (1500 * MILLISECOND)

enum client_state {
    CLIENT_READY,
    CLIENT_POSTPONED, /* Its next command waits at the gate, unexecuted. */
    CLIENT_BLOCKED,   /* Its last command waits for something before it replies. */
    CLIENT_LEAVING,   /* It closes once its replies are sent. */
    CLIENT_CLOSED,    /* It is freed at the end of the loop turn. */
};

/* CLIENT REPLY */
enum reply_mode {
    REPLY_ON,
    REPLY_OFF,
    REPLY_SKIP_THIS,
    REPLY_SKIP_NEXT, /* And this one, which asked for it. */
};

/* The output from `position` on waits until the stream is confirmed up to `offset`; on a replica, until that
 * many of its forwarded messages have come back. */
struct hold {
    size_t position;
    uint64_t offset;
};

struct client {
    struct node *node;
    struct clients *pool;
    enum client_state state;
    uint16_t database;
    bool authenticated;
    bool input_ended;
    bool has_requests; /* `input` may hold a whole one. */

    bool reads_replicas;  /* READONLY */
    bool leaves_no_trace; /* CLIENT NO-TOUCH */
    enum reply_mode reply_mode;
    size_t channel_count; /* Its subscriptions to channels and patterns. */
    const struct command *last_command;
    struct login login;
    struct tracker tracker;
    struct transaction transaction;

    struct reply reply;
    size_t sent;        /* Of `reply.bytes`. */
    size_t queued;      /* What the host holds of that, as last counted against the budget. */
    struct list blanks; /* See node/clients/blanks.h. */
    size_t hold_count;
    struct hold holds[CLIENT_HOLDS_MAX];
    uint64_t written_offset; /* Of its last write. */

    struct buffer input; /* What could not be run as it arrived. */
    size_t consumed;
    struct request_progress progress;

    unsigned postponed_flags;
    bool has_awaited_room; /* See headroom_claim. */
    unsigned clones_begun; /* By the COPY that is postponed. */
    struct mono_time leaseless_since;
    bool has_waited_in_vain;        /* Its waiting commands get CLUSTERDOWN, until they are through. */
    struct mono_time lagging_since; /* Over the soft limit on unread messages. */
    struct blocker blocker;
    struct buffer blocked_request; /* Made by execute_pack. */

    struct subscriber subscriber;
    struct stranger stranger;
    struct mono_time created_at, active_at;
    struct buffer library_name, library_version;
    bool is_outside;     /* See node/clients/published.h. */
    bool is_unevictable; /* CLIENT NO-EVICT */
    struct list sibling, busy_link, monitor_link;
    struct socket *socket;
    uint64_t id;
    struct buffer name;
    char address[CLIENT_ADDRESS_MAX];
};

struct client *client_create(struct clients *pool, struct socket *socket, const char *address);
void client_free(struct client *client);
void client_close(struct client *client); /* At once, dropping what is unsent. */
void client_close_over_limit(struct client *client, const char *limit);

bool client_is_runnable(const struct client *client); /* It has a request waiting, and that could run now. */
/* Runs what it can of the input that is waiting. Returns when it next has something to do. */
struct mono_time client_resume(struct client *client);
/* Sends what may be sent. Returns whether it still needs attention at each loop turn. */
bool client_flush(struct client *client);

void client_postpone(struct client *client, unsigned command_flags);
void client_needs_attention(struct client *client); /* At the end of this loop turn. */

/* Empties one of a client's buffers, and keeps its memory for next time only while that is cheap. */
void client_recycle(struct buffer *buffer);
void client_recycle_own(struct client *client, struct buffer *buffer); /* For its input or its replies. */
void client_release_empty_buffers(struct client *client);
size_t client_footprint(const struct client *client); /* What counts against maxmemory-clients. */

/* For a walk through a pool's `all`. */
static inline struct client *client_at(const struct list *sibling) {
    return CONTAINER_OF(sibling, struct client, sibling);
}

/* Any command may close any client, its own included, and that is final. */
static inline void client_become(struct client *client, enum client_state state) {
    if (client->state != CLIENT_CLOSED) client->state = state;
}

static inline bool client_is_staying(const struct client *client) {
    return client->state != CLIENT_LEAVING && client->state != CLIENT_CLOSED;
}

static inline size_t client_unsent(const struct client *client) {
    return client->reply.bytes.length - client->sent;
}

static inline bool client_can_run(const struct client *client) {
    return client->state == CLIENT_READY && client_unsent(client) < CLIENT_OUTPUT_PAUSE &&
           !client->reply.overflowed;
}

/* In RESP2 a subscriber cannot tell a reply from a message. */
static inline bool client_only_listens(const struct client *client) {
    return client->channel_count > 0 && !client->reply.resp3;
}
