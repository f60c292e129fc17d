/* tests/bench/load/transport.h: a connection to the loopback address, plain or with TLS.
 * Only opening one waits. Any failure ends the process with a message. */
#pragma once

#include "keyspace/base/slice.h"

#include <openssl/types.h>
#include <stdint.h>

struct transport {
    int socket;
    SSL *session; /* NULL if it is plain. */
};

/* `certificate` names a PEM file that also holds the key. The server's own certificate is not checked. */
SSL_CTX *transport_tls_context(const char *certificate);

struct transport transport_open(uint16_t port, SSL_CTX *tls); /* `tls` may be NULL. */
void transport_close(struct transport transport);

/* Each returns how many bytes it moved, which may be none. */
size_t transport_send(struct transport transport, struct slice bytes);
size_t transport_receive(struct transport transport, char *bytes, size_t room);

/* Whether it has read bytes ahead, which the kernel will therefore not announce. */
bool transport_has_more(struct transport transport);
