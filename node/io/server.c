#include "node/io/server.h"

#include "node/io/aside.h"
#include "node/io/certificates.h"
#include "node/io/control.h"
#include "node/io/disk.h"
#include "node/io/http.h"
#include "node/io/log.h"
#include "node/io/reload.h"
#include "node/io/service.h"
#include "node/io/signals.h"
#include "node/io/stop_file.h"
#include "node/io/system.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

/* Kept back from clients, so that a flood of them cannot cut the node off from its peers or its disk. */
enum {
    RESERVED_FILES = 320
};

struct server {
    struct node *node;
    struct listener listener, tls_listener, sentinel_listener, primary_listener;
    struct loop loop;
    struct control control;
    struct http *http; /* NULL while the port is not open. */
    struct disk_queue disk;
    struct service_process process;
    uv_signal_t hangup;
};

static struct mono_time step(struct loop *loop) {
    struct server *server = CONTAINER_OF(loop, struct server, loop);
    struct node *node = server->node;
    for (int number; (number = signals_take());) {
        host_log(node->host, LOG_NOTICE, "Received %s", number == SIGINT ? "SIGINT" : "SIGTERM");
        orders_stop(node);
    }
    if (node->role.clustered) control_deliver(&server->control, node);
    struct mono_time wake_at = node_step(node);
    if (node->role.clustered) control_collect(&server->control, node);
    if (server->http) http_serve(server->http, node);
    log_set_level((enum loglevel)node->config.loglevel);
    if (node->stopped) uv_stop(&loop->uv);
    return wake_at;
}

static void on_accepted(struct listener *listener, struct connection *connection) {
    struct server *server = CONTAINER_OF(loop_of(connection->tcp.loop), struct server, loop);
    struct node *node = server->node;
    if (node->config.tcp_keepalive > 0)
        uv_tcp_keepalive(&connection->tcp, true, (unsigned)node->config.tcp_keepalive);
    if (listener->speaks_tls) {
        connection_expect_tls(connection, PORT_FOR_CLIENTS);
    } else {
        connection_expect_plain(connection);
    }
    char name[CLIENT_ADDRESS_MAX];
    connection_peer_name(connection, name, sizeof name);
    if (listener == &server->primary_listener) {
        relays_accept(node, &connection->socket, name);
    } else if (listener == &server->sentinel_listener) {
        sentinel_accept(node, &connection->socket, name);
    } else {
        clients_accept(node, &connection->socket, name);
    }
}

/* Port 0 is off. */
static bool open_port(struct server *server, struct listener *listener, const char *setting, int64_t port,
                      struct buffer *problem) {
    listener->accepted = on_accepted;
    if (port == 0 ||
        listener_open(listener, &server->loop, &server->node->config.bind, (uint16_t)port, problem))
        return true;
    buffer_printf(problem, " (see the setting %s)", setting);
    return false;
}

/* A port that nobody asked for is no reason to stay down. */
static bool open_http_port(struct server *server, struct buffer *problem) {
    struct config *config = &server->node->config;
    if (!config_http_port(config)) return true;
    server->http = http_start(&server->loop, config, problem);
    if (server->http || config->http_port != CONFIG_PORT_AUTO) return server->http != NULL;
    host_log(server->node->host, LOG_WARNING, "Serving no metrics, health checks or status page: %.*s",
             (int)problem->length, problem->data);
    problem->length = 0;
    config->lacks_auto_http_port = true;
    return true;
}

static bool poll_aside(struct host *host, struct socket *const *sockets, size_t count) {
    aside_receive(sockets, count);
    struct server *server = CONTAINER_OF(host, struct server, loop.host);
    aside_accept(&server->listener);
    aside_accept(&server->tls_listener);
    return signals_are_pending();
}

static void fit_clients_to_file_limit(struct node *node) {
    int64_t reserved = RESERVED_FILES + (config_http_port(&node->config) ? HTTP_VISITS_MAX : 0);
    int64_t limit = system_raise_file_limit();
    /* With shards, a node may come to have two links to each of hundreds of members. */
    if (node->config.cluster_enabled) reserved += MIN(2 * (int64_t)MEMBERS_MAX, limit / 4);
    size_t files = (size_t)MAX(limit - reserved, 1);
    node->sentinel.clients.ceiling =
        config_sentinel_port(&node->config) ? MIN(files / 4, SENTINEL_CLIENTS_MAX) : 0;
    node->clients.ceiling = files - node->sentinel.clients.ceiling;
    if (node->config.maxclients > (int64_t)node->clients.ceiling)
        host_log(node->host, LOG_WARNING, "The limit on open files allows only %zu clients, not maxclients",
                 node->clients.ceiling);
}

static bool load_users(struct node *node, const struct users *users, struct buffer *problem) {
    struct buffer text = {.memory = problem->memory};
    users_format(users, &text);
    bool loaded = acl_load(node, buffer_slice(&text), "the users", NULL, problem);
    buffer_release(&text);
    return loaded;
}

static bool serve(struct server *server, const struct setup *setup, struct buffer *problem) {
    const struct config *config = &setup->config;
    struct node *node = server->node;
    setup_log_caveats(setup, node->host);
    if (!load_users(node, &setup->users, problem) || !certificates_load(config, problem)) return false;
    reload_on_hangup(&server->hangup, &server->loop, node);
    signals_catch(&server->loop);
    fit_clients_to_file_limit(node);
    server->tls_listener.speaks_tls = true;
    server->sentinel_listener.speaks_tls = server->primary_listener.speaks_tls =
        config_is_known_by_tls(config);
    if (!open_port(server, &server->listener, "port", config->port, problem) ||
        !open_port(server, &server->tls_listener, "tls-port", config->tls.port, problem) ||
        !open_port(server, &server->sentinel_listener, "sentinel-port", config_sentinel_port(config),
                   problem) ||
        !open_port(server, &server->primary_listener, "primary-port", config->primary_port, problem))
        return false;
    if (!open_http_port(server, problem)) return false;
    if (!(node->role.clustered ? control_start(&server->control, &server->loop, node, problem)
                               : stop_file_load(node, NULL, problem)))
        return false;

    service_ready(&server->process, config, node->host);
    host_log(node->host, LOG_NOTICE,
             "Mayfly " MAYFLY_VERSION ". Ready to accept connections on port %" PRId64 "%s",
             config_known_port(config), config_is_known_by_tls(config) ? ", with TLS" : "");
    uv_run(&server->loop.uv, UV_RUN_DEFAULT);
    if (node->role.clustered) control_stop(&server->control);
    /* Nobody should wait on us while we write. */
    listener_close(&server->listener);
    listener_close(&server->tls_listener);
    listener_close(&server->sentinel_listener);
    listener_close(&server->primary_listener);
    node_close_connections(node);
    if (!stop_file_save(node, problem)) return false;
    host_log(node->host, LOG_NOTICE, "Stopped");
    return true;
}

bool server_run(const struct setup *setup, struct buffer *problem) {
    const struct config *config = &setup->config;
    system_open_standard_streams();
    if (!log_configure(config, problem)) return false;
    struct server *server = memory_or_abort(calloc(1, sizeof *server));
    service_begin(&server->process, config);
    log_start();
    loop_init(&server->loop, step);
    server->loop.host.poll_aside = poll_aside;
    server->loop.greeting_patience = config->auth_timeout * SECOND;
    struct node_options options = {&server->loop.host, system_heap_source(&server->loop.uv),
                                   system_describe_process, system_free_large};
    server->node = node_create(&options, config);
    disk_queue_init(&server->disk, &server->loop.uv);
    server->node->disk = &server->disk.disk;
    server->node->load_certificates = certificates_load;
    bool served = serve(server, setup, problem);
    if (server->http) http_stop(server->http);
    server->disk.is_abandoned = true;
    node_destroy(server->node);
    signals_catch(NULL);
    loop_finish(&server->loop);
    certificates_release();
    log_stop();
    service_end(&server->process, config);
    free(server);
    return served;
}
