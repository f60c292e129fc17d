#include "node/io/control.h"

#include "node/io/stop_file.h"
#include "node/io/system.h"

#include <unistd.h>

static struct control *control_of(const struct connection *connection) {
    return CONTAINER_OF(loop_of(connection->tcp.loop), struct control, loop);
}

static void hand_over_replica(struct control *control, int descriptor) {
    struct mailbox *mailbox = &control->mailbox;
    if (descriptor < 0) return;
    uv_mutex_lock(&mailbox->lock);
    if (mailbox->replica_count < COUNT_OF(mailbox->replicas)) {
        mailbox->replicas[mailbox->replica_count++] = descriptor;
    } else {
        close(descriptor);
    }
    mailbox->for_keyspace = true;
    uv_mutex_unlock(&mailbox->lock);
    loop_wake(control->keyspace_loop);
}

static void turn_away(struct control *control, struct connection *connection) {
    if (host_may_warn(&control->loop.host, &control->quiet_until)) {
        char name[CLIENT_ADDRESS_MAX];
        connection_peer_name(connection, name, sizeof name);
        host_log(&control->loop.host, LOG_WARNING,
                 "Dropped a connection to the cluster port from %s: it is not a Mayfly node", name);
    }
    connection_close(&connection->socket);
}

static struct connection *take_newcomer(struct connection **slot) {
    struct connection *connection = *slot;
    *slot = NULL;
    return connection;
}

/* The channel comes in the clear, so that TLS begins only on the loop that keeps the connection. */
static void on_channel(void *slot, struct slice byte) {
    struct connection *connection = take_newcomer(slot);
    struct control *control = control_of(connection);
    connection->read_limit = 0;
    connection_greeted(connection);
    switch ((uint8_t)byte.data[0]) {
    case CHANNEL_CONTROL:
        connection_expect_tls(connection, PORT_FOR_PEERS);
        cluster_accept(control->cluster, &connection->socket);
        break;
    case CHANNEL_REPLICATION: hand_over_replica(control, connection_detach(connection)); break;
    default: turn_away(control, connection);
    }
}

static void drop_newcomer(void *slot) {
    struct connection *connection = take_newcomer(slot);
    if (connection) connection_close(&connection->socket);
}

/* A peer names its channel at once. Those who do not are pushed out by later arrivals, or time out. */
static void on_accepted(struct listener *listener, struct connection *connection) {
    static const struct socket_events events = {.received = on_channel, .ended = drop_newcomer};
    struct control *control = CONTAINER_OF(listener, struct control, listener);
    struct connection **slot = &control->newcomers[control->next_newcomer++ % NEWCOMERS_MAX];
    drop_newcomer(slot);
    *slot = connection;
    connection->socket = (struct socket){&events, slot};
    connection->read_limit = 1;
    connection_await_greeting(connection);
}

static struct mono_time step(struct loop *loop) {
    struct control *control = CONTAINER_OF(loop, struct control, loop);
    struct mailbox *mailbox = &control->mailbox;
    struct cluster *cluster = control->cluster;
    uv_mutex_lock(&mailbox->lock);
    bool stop = mailbox->stop;
    cluster->report = mailbox->report;
    uv_mutex_unlock(&mailbox->lock);
    if (stop) {
        if (!control->state_file.saving.data) uv_stop(&loop->uv); /* A save borrows from the cluster. */
        return MONO_NEVER;
    }

    struct mono_time wake_at = cluster_step(cluster);
    if (cluster->mandate.serial != control->posted_serial) {
        control->posted_serial = cluster->mandate.serial;
        uv_mutex_lock(&mailbox->lock);
        mandate_copy(&mailbox->mandate, &cluster->mandate);
        mailbox->for_keyspace = true;
        uv_mutex_unlock(&mailbox->lock);
        loop_wake(control->keyspace_loop);
    }
    return wake_at;
}

static void run(void *argument) {
    struct control *control = argument;
    uv_run(&control->loop.uv, UV_RUN_DEFAULT);
}

bool control_start(struct control *control, struct loop *keyspace_loop, struct node *node,
                   struct buffer *problem) {
    const struct config *config = &node->config;
    struct state_file *file = &control->state_file;
    loop_init(&control->loop, step);
    control->loop.greeting_patience = keyspace_loop->greeting_patience;
    control->keyspace_loop = keyspace_loop;
    control->listener.accepted = on_accepted;
    if (!state_file_open(file, &control->loop, config->dir, problem) ||
        !listener_open(&control->listener, &control->loop, &config->bind, (uint16_t)config->cluster_port,
                       problem) ||
        !stop_file_load(node, file->exists ? &file->state : NULL, problem)) {
        loop_finish(&control->loop);
        return false;
    }
    struct cluster_options options = node_cluster_options(node);
    control->cluster = file->cluster =
        cluster_create(&control->loop.host, &file->storage, &options, file->exists ? &file->state : NULL);
    control->mailbox.report = control->cluster->report;
    system_require(uv_mutex_init(&control->mailbox.lock), "creating a mutex");
    system_require(uv_thread_create(&control->thread, run, control), "starting the control thread");
    return true;
}

void control_stop(struct control *control) {
    struct mailbox *mailbox = &control->mailbox;
    uv_mutex_lock(&mailbox->lock);
    mailbox->stop = true;
    uv_mutex_unlock(&mailbox->lock);
    loop_wake(&control->loop);
    uv_thread_join(&control->thread);

    for (size_t i = 0; i < NEWCOMERS_MAX; i++) drop_newcomer(&control->newcomers[i]);
    cluster_destroy(control->cluster);
    loop_finish(&control->loop);
    uv_mutex_destroy(&mailbox->lock);
}

void control_deliver(struct control *control, struct node *node) {
    struct mailbox *mailbox = &control->mailbox;
    if (!mailbox->for_keyspace) return;
    /* Copied out, since obeying may take a while and the control loop must never wait for us. */
    uv_mutex_lock(&mailbox->lock);
    struct mandate mandate;
    mandate_copy(&mandate, &mailbox->mandate);
    int replicas[NEWCOMERS_MAX];
    size_t replica_count = mailbox->replica_count;
    memcpy(replicas, mailbox->replicas, sizeof replicas);
    mailbox->replica_count = 0;
    mailbox->for_keyspace = false;
    uv_mutex_unlock(&mailbox->lock);

    role_obey(node, &mandate);
    for (size_t i = 0; i < replica_count; i++) {
        struct connection *connection = connection_adopt(control->keyspace_loop, replicas[i]);
        if (!connection) continue;
        connection_expect_tls(connection, PORT_FOR_PEERS);
        role_accept_replica(node, &connection->socket);
    }
}

void control_collect(struct control *control, struct node *node) {
    if (!node->role.report_is_new) return;
    node->role.report_is_new = false;
    uv_mutex_lock(&control->mailbox.lock);
    control->mailbox.report = node->role.report;
    uv_mutex_unlock(&control->mailbox.lock);
    loop_wake(&control->loop);
}
