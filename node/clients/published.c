#include "node/clients/published.h"

#include "node/node.h"

#include <stdio.h>
#include <strings.h>

bool published_carries(const struct node *node, struct socket *socket) {
    const char *ip = node->config.published_ip;
    if (!ip[0] || !node->host->describe) return false;
    struct socket_facts facts = node->host->describe(socket);
    const char *own = facts.own_address + (facts.own_address[0] == '['), *port = strrchr(own, ':');
    return port && slice_is((struct slice){own, (size_t)(port - own) - (port[-1] == ']')}, ip);
}

const char *published_host(const struct client *client) {
    return client && client->is_outside ? client->node->config.published_host : NULL;
}

struct address published_address(const char *host, struct address address) {
    if (host && address.port) snprintf(address.host, sizeof address.host, "%s", host);
    return address;
}

const struct member *published_member(const struct client *client, const char *host, uint16_t port) {
    const struct topology *topology = &client->node->role.mandate.topology;
    if (published_host(client) && strcasecmp(host, published_host(client)) == 0)
        for (size_t i = 0; i < topology->member_count; i++)
            if (topology->members[i].address.port == port) return &topology->members[i];
    return topology_member_at(topology, host, port);
}
