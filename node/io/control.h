/* node/io/control.h: the control loop's thread, and the mailbox between it and the keyspace loop. */
#pragma once

#include "node/io/listener.h"
#include "node/io/state_file.h"
#include "node/node.h"

enum {
    NEWCOMERS_MAX = UNPROVEN_MAX
};

struct control {
    struct loop loop;
    struct loop *keyspace_loop;
    uv_thread_t thread;
    struct cluster *cluster;
    struct state_file state_file;
    struct listener listener;
    struct connection *newcomers[NEWCOMERS_MAX]; /* Accepted, but yet to name their channel. */
    size_t next_newcomer;
    struct mono_time quiet_until;
    uint64_t posted_serial;

    struct mailbox {
        uv_mutex_t lock;
        _Atomic bool for_keyspace; /* Read without the lock, at each of that loop's turns. */
        bool stop;
        struct mandate mandate;
        struct report report;
        size_t replica_count;
        int replicas[NEWCOMERS_MAX]; /* Descriptors. */
    } mailbox;
};

/* All three are for the keyspace loop's thread. Start also loads the stop file, once the directory is locked;
 * on failure, it appends a message to `problem`. */
MUST_USE bool control_start(struct control *control, struct loop *keyspace_loop, struct node *node,
                            struct buffer *problem);
void control_stop(struct control *control);

void control_deliver(struct control *control, struct node *node); /* Before node_step. */
void control_collect(struct control *control, struct node *node); /* After it. */
