/* node/io/resolver.h: host names to IPs, without ever waiting.
 *
 * It answers from the last look-up and starts a fresh one behind it. So a resolver that hangs delays no
 * failover, and a peer whose IP has changed is found by a later dial. Any thread may call it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

/* Returns false if the name has not resolved yet. */
bool resolver_find(const char *name, uint16_t port, struct sockaddr_storage *address);

/* Only for an IP. */
bool resolver_parse(const char *ip, uint16_t port, struct sockaddr_storage *address);
