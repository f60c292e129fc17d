/* node/io/certificates.h: the process's certificates and TLS settings, which both loops use. */
#pragma once

#include "keyspace/base/buffer.h"
#include "node/config/config.h"
#include "replication/host.h"

#include <openssl/types.h>

/* Reads the files, if the settings ask for TLS. Sessions that have begun keep what they began with.
 * On failure nothing changes, and a message for the operator is appended to `problem`.
 * It blocks, but reads only regular files, of a bounded size and number. */
MUST_USE bool certificates_load(const struct config *config, struct buffer *problem);
void certificates_release(void);

/* Each returns a new session, or NULL if the settings leave that port plain. A node may have client ports of
 * both kinds, so to accept on one, the caller must know. */
SSL *certificates_accept(enum port_kind port);
SSL *certificates_dial(enum port_kind port, const char *name);

/* Takes the first cause from OpenSSL's errors, and forgets them. */
const char *certificates_take_error(void);
