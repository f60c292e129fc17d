#include "deploy/cli/drill/sandbox.h"

#include "deploy/cli/system.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Every port that a node derives from these lies below the ephemeral range, so no outgoing connection takes
 * one while its node is down. */
enum {
    FIRST_PORT = 11100,
    PORT_CHOICES = 1600,
    LOG_TAIL_BYTES = 3000,
    SHARD_SIZE = 2,
};

/* The proxy's port is taken first and held throughout, which keeps other drills off the rest. */
static int claim_port(uint16_t port) {
    int listener = listen_on(PROXY_IP, port + CLUSTER_PORT_OFFSET);
    if (listener < 0 || !fleet_port_in_use(port)) return listener;
    close(listener);
    return -1;
}

static void claim_ports(struct sandbox *sandbox) {
    struct fleet *fleet = &sandbox->fleet;
    uint16_t port = (uint16_t)(FIRST_PORT + random_seed() % (PORT_CHOICES - 4 * fleet->node_count));
    for (size_t node = 0; node < fleet->node_count; port++) {
        if (port == FIRST_PORT + PORT_CHOICES)
            errx(EXIT_NO_CLUSTER, "found no free ports on " NODE_IP " and " PROXY_IP);
        int listener = claim_port(port);
        if (listener < 0) continue;
        proxy_start(&sandbox->proxies[node], &sandbox->weather, listener, port + CLUSTER_PORT_OFFSET);
        fleet->addresses[node++] = (struct address){NODE_IP, port};
    }
}

void sandbox_create(struct sandbox *sandbox, const struct options *options) {
    if (fleet_setting(options, "port") || fleet_setting(options, "bind"))
        errx(EXIT_USAGE,
             "--port and --bind are chosen by the drill. To drill a running cluster, give its HOST:PORT");
    *sandbox = (struct sandbox){0};
    fleet_create(&sandbox->fleet, options, SHARD_SIZE);
    sandbox->fleet.peer_ip = PROXY_IP;
    sandbox->fleet.own_default = "--failure-timeout=300";
    claim_ports(sandbox);
    for (size_t i = 0; i < sandbox->fleet.node_count; i++) sandbox_start(sandbox, i);
}

void sandbox_destroy(struct sandbox *sandbox) {
    sandbox->weather.isolated = sandbox->weather.slowed = 0;
    fleet_destroy(&sandbox->fleet);
    for (size_t i = 0; i < sandbox->fleet.node_count; i++) proxy_stop(&sandbox->proxies[i]);
}

struct log_path {
    char text[2 * PATH_MAX];
};

static struct log_path log_of(const struct fleet *fleet, size_t node) {
    struct log_path path;
    snprintf(path.text, sizeof path.text, "%s/%u.log", fleet->scratch.path, fleet->addresses[node].port);
    return path;
}

void sandbox_start(struct sandbox *sandbox, size_t node) {
    struct log_path path = log_of(&sandbox->fleet, node);
    int log = open(path.text, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (log < 0) err(EXIT_NO_CLUSTER, "cannot write %s", path.text);
    fleet_start(&sandbox->fleet, node, log);
}

void sandbox_print_logs(const struct sandbox *sandbox) {
    const struct fleet *fleet = &sandbox->fleet;
    for (size_t i = 0; i < fleet->node_count; i++) {
        FILE *log = fopen(log_of(fleet, i).text, "r");
        if (!log) continue;
        char line[1024];
        bool is_cut = fseek(log, -LOG_TAIL_BYTES, SEEK_END) == 0;
        for (; fgets(line, sizeof line, log); is_cut = false)
            if (!is_cut) fprintf(stderr, "[%u] %s", fleet->addresses[i].port, line);
        fclose(log);
    }
}
