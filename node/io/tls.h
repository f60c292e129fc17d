/* node/io/tls.h: TLS on one connection, between its owner and the network. Only connection.c calls this. */
#pragma once

#include "node/io/connection.h"

#include <openssl/types.h>

enum {
    TLS_READ_MAX = 64 * 1024
};

/* Whether these first bytes of a connection open a handshake. */
static inline bool tls_is_hello(struct slice bytes) {
    return bytes.length >= 2 && bytes.data[0] == 22 && bytes.data[1] == 3;
}

void tls_begin(struct connection *connection, SSL *session, enum port_kind port); /* Takes `session` over. */
void tls_say_goodbye(struct connection *connection);
void tls_free(struct tls *tls);

/* Until the handshake is over it keeps the bytes, which count as queued. */
void tls_send(struct connection *connection, const struct slice *parts, size_t count);
/* Up to TLS_READ_MAX bytes from the network. It keeps no whole record back, so reading may pause after it. */
void tls_receive(struct connection *connection, struct slice bytes);
void tls_note_end(struct connection *connection); /* The network's input has ended. */
