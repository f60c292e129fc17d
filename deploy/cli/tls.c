#include "deploy/cli/tls.h"

#include "deploy/cli/options.h"
#include "keyspace/base/memory.h"

#include <arpa/inet.h>
#include <err.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

static const char *take_error(void) {
    unsigned long error = ERR_peek_error();
    ERR_clear_error();
    return ERR_SYSTEM_ERROR(error) ? strerrordesc_np(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
}

static void apply(SSL_CTX *context, int (*use)(SSL_CTX *, const char *), const char *option,
                  const char *value) {
    if (!value || use(context, value)) return;
    const char *reason = take_error();
    errx(EXIT_USAGE, "cannot use %s %s: %s", option, line_of("%s", value).text,
         reason ? reason : "it is invalid");
}

static int use_key(SSL_CTX *context, const char *path) {
    return SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM) && SSL_CTX_check_private_key(context);
}

SSL_CTX *tls_prepare(const struct tls_options *options) {
    static SSL_CTX *context;
    /* Whoever names a certificate and forgets --tls must not send a password in the clear. */
    if (!options->is_on && !options->is_insecure && !options->cacert && !options->cacertdir &&
        !options->cert && !options->key && !options->sni && !options->ciphers && !options->ciphersuites)
        return NULL;
    if (!options->cert != !options->key) errx(EXIT_USAGE, "--cert and --key go together");
    context = memory_or_abort(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF); /* A reply shows if it is cut short. */
    SSL_CTX_set_verify(context, options->is_insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    if (!options->cacert && !options->cacertdir) SSL_CTX_set_default_verify_paths(context);
    apply(context, SSL_CTX_load_verify_file, "--cacert", options->cacert);
    apply(context, SSL_CTX_load_verify_dir, "--cacertdir", options->cacertdir);
    apply(context, SSL_CTX_use_certificate_chain_file, "--cert", options->cert);
    apply(context, use_key, "--key", options->key);
    apply(context, SSL_CTX_set_cipher_list, "--tls-ciphers", options->ciphers);
    apply(context, SSL_CTX_set_ciphersuites, "--tls-ciphersuites", options->ciphersuites);
    return context;
}

BIO *tls_wrap(SSL_CTX *context, BIO *socket, const char *name) {
    BIO *stream = memory_or_abort(BIO_new_ssl(context, true));
    SSL *session;
    BIO_get_ssl(stream, &session);
    if (!SSL_set1_host(session, name)) errx(EXIT_USAGE, "'%s' is not a host name", line_of("%s", name).text);
    bool is_ip = strchr(name, ':') || inet_pton(AF_INET, name, &(struct in_addr){0}) == 1;
    if (!is_ip) SSL_set_tlsext_host_name(session, name);
    return BIO_push(stream, socket);
}

bool tls_explain(BIO *stream, struct line *problem) {
    SSL *session = NULL;
    const char *reason = take_error();
    if (BIO_get_ssl(stream, &session) <= 0 || !reason) return false;
    long verdict =
        SSL_get_verify_mode(session) == SSL_VERIFY_NONE ? X509_V_OK : SSL_get_verify_result(session);
    *problem =
        line_of("TLS failed: %s", verdict == X509_V_OK ? reason : X509_verify_cert_error_string(verdict));
    return true;
}
