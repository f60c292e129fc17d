/* deploy/cli/remote.h: a blocking connection to one node's client port, which never waits without a limit.
 * It connects when first used, and again after a failure. Start one as `{address, access}`. */
#pragma once

#include "deploy/cli/text.h"
#include "replication/address.h"

#include <hiredis/hiredis.h>
#include <openssl/types.h>

struct access {
    const char *user;     /* NULL: the default one. */
    const char *password; /* Or NULL. */
    int64_t timeout;      /* For connecting, and for each reply. */
    SSL_CTX *tls;         /* Or NULL. */
    const char *tls_name; /* That certificates must show. NULL: each node's host. */
};

struct remote {
    struct address address;
    struct access access;
    redisContext *context; /* NULL after a failure that leaves the outcome of a command unknown. */
    BIO *stream; /* Carries the bytes, since not every hiredis has TLS. A buffer for writes comes first. */
    bool has_heard;
    redisReply *reply;
    struct line problem; /* The last failure or error reply. */
};

/* Parses `host:port`. The tool has no use for cluster ports, and leaves them 0. */
MUST_USE bool client_address_parse(struct slice text, struct address *address);

/* Both return a reply that lasts until the next call, or NULL for a failure or an error reply.
 * The format is hiredis's, in which each %s is part of one argument whatever it holds. */
PRINTF_LIKE(2) const redisReply *remote_call(struct remote *remote, const char *format, ...);
const redisReply *remote_receive(struct remote *remote);

/* Queues a command for `remote_receive` to send. A failure shows there. */
void remote_queue(struct remote *remote, size_t count, const char **words);
MUST_USE bool remote_connect(struct remote *remote); /* Harmless when connected. Needed before queueing. */
void remote_close(struct remote *remote);
