/* node/clients/published.h: how members are named to clients that come through a port mapping, as Docker's
 * published ports are. The members' own hosts mean nothing out there, so such a client is given
 * `published-host` with each member's own port. It is known by the address that it reached, which, unlike the
 * one that it came from, no mapping disguises. */
#pragma once

#include "cluster/topology.h"

struct client;
struct node;
struct socket;

bool published_carries(const struct node *node, struct socket *socket);

/* NULL, for a `client` that is told the members' own hosts, or for none. */
const char *published_host(const struct client *client);
/* With NULL for `host`, unchanged. */
struct address published_address(const char *host, struct address address);
/* The member that this client knows by that host and port, or NULL. */
const struct member *published_member(const struct client *client, const char *host, uint16_t port);
