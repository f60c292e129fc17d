/* replication/address.h: where a node listens, written `host:port`, or `host:port@cluster-port`. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/slice.h"

#include <stdint.h>

enum {
    ADDRESS_HOST_MAX = 253,
    CLUSTER_PORT_OFFSET = 10000
};

struct address {
    char host[ADDRESS_HOST_MAX + 1]; /* A name or an IP, in lower case. It is looked up at each dial. */
    uint16_t port;                   /* For clients. */
    uint16_t cluster_port;
};

struct address_text {
    char text[ADDRESS_HOST_MAX + sizeof "[]:65535@65535"];
};

/* An IPv6 host goes in brackets. The cluster port defaults to the port plus CLUSTER_PORT_OFFSET. */
MUST_USE bool address_parse(struct slice text, struct address *address);
/* The same, without brackets. */
MUST_USE bool address_parse_parts(struct slice host, struct slice ports, struct address *address);
struct address_text address_format(const struct address *address); /* Omits a default or zero cluster port. */

int address_compare(const struct address *a, const struct address *b);
