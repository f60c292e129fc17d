/* deploy/cli/tls.h: TLS for the tool's connections, with the options of redis-cli. */
#pragma once

#include "deploy/cli/text.h"

#include <openssl/types.h>

/* Each text may be NULL. */
struct tls_options {
    bool is_on, is_insecure;
    const char *cacert, *cacertdir, *cert, *key, *sni, *ciphers, *ciphersuites;
};

/* NULL if no option asks for TLS. It lasts as long as the program, which a bad option ends. */
SSL_CTX *tls_prepare(const struct tls_options *options);

/* Puts TLS on top of `socket`. Its first use shakes hands, and needs a certificate for `name`. */
BIO *tls_wrap(SSL_CTX *context, BIO *socket, const char *name);

/* If TLS is why `stream` just failed, says how. */
MUST_USE bool tls_explain(BIO *stream, struct line *problem);
