#include "node/io/certificates.h"

#include "node/config/finish.h"
#include "node/config/lines.h"
#include "node/config/types.h"
#include "node/io/disk.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/stat.h>

#define FILE_MAX MIB
#define HASHED_NAMES "/????????.[0-9]*" /* Those that `openssl rehash` makes. */

enum {
    AUTHORITY_FILES_MAX = 256
};

static struct credentials {
    SSL_CTX *accepting, *dialling;
    bool is_for[PORT_KINDS];
    bool checks_names;
} current;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

const char *certificates_take_error(void) {
    unsigned long error = ERR_peek_error();
    ERR_clear_error();
    const char *reason =
        ERR_SYSTEM_ERROR(error) ? strerrordesc_np(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    return reason ? reason : "OpenSSL gives no reason";
}

static bool refuse_file(const char *setting, const char *path, const char *flaw, struct buffer *problem) {
    buffer_printf(problem, "%s: cannot use ", setting);
    append_printable(problem, path);
    return config_refuse(problem, ": %s", flaw);
}

/* `load` returns NULL, or what is wrong. A pipe or a device could keep the loop waiting for ever. */
static bool use_file(SSL_CTX *context, const char *(*load)(SSL_CTX *, const char *path), const char *setting,
                     const char *path, struct buffer *problem) {
    struct stat status;
    const char *flaw = stat(path, &status) != 0            ? strerrordesc_np(errno)
                       : !S_ISREG(status.st_mode)          ? "it is not a regular file"
                       : (size_t)status.st_size > FILE_MAX ? "it is larger than 1 MB"
                                                           : load(context, path);
    return !flaw || refuse_file(setting, path, flaw, problem);
}

/* OpenSSL's own words for a file that it cannot decode do not help. */
static const char *unless_unreadable(const char *flaw) {
    bool is_unreadable = ERR_SYSTEM_ERROR(ERR_peek_error()) || ERR_GET_LIB(ERR_peek_error()) == ERR_LIB_SSL;
    const char *reason = certificates_take_error();
    return is_unreadable ? reason : flaw;
}

static const char *load_chain(SSL_CTX *context, const char *path) {
    if (!SSL_CTX_use_certificate_chain_file(context, path))
        return unless_unreadable("it holds no certificate in PEM format");
    bool has_expired = X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context))) < 0;
    return has_expired ? "the certificate has expired" : NULL;
}

static const char *load_key(SSL_CTX *context, const char *path) {
    bool is_read = SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM);
    if (!is_read && ERR_GET_LIB(ERR_peek_error()) != ERR_LIB_X509)
        return unless_unreadable(
            "it holds no private key in PEM format, or its passphrase is missing or wrong");
    bool fits = is_read && SSL_CTX_check_private_key(context);
    ERR_clear_error();
    return fits ? NULL : "the key does not belong to the certificate";
}

static const char *load_authorities(SSL_CTX *context, const char *path) {
    return SSL_CTX_load_verify_file(context, path)
               ? NULL
               : unless_unreadable("it holds no certificate in PEM format");
}

static bool use_identity(SSL_CTX *context, const struct config *config, const struct tls_identity *identity,
                         struct buffer *problem) {
    bool is_main = identity == &config->tls.server;
    /* Even an empty one keeps OpenSSL from asking at the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, (void *)identity->key_file_pass);
    bool is_usable = use_file(context, load_chain, is_main ? "tls-cert-file" : "tls-client-cert-file",
                              config_path(config, identity->cert_file).text, problem) &&
                     use_file(context, load_key, is_main ? "tls-key-file" : "tls-client-key-file",
                              config_path(config, identity->key_file).text, problem);
    SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
    return is_usable;
}

/* All at once: OpenSSL's own look-up would go to the disk during handshakes. */
static bool use_directory(SSL_CTX *context, const char *directory, struct buffer *problem) {
    struct buffer pattern = {.memory = problem->memory}, paths = pattern;
    buffer_printf(&pattern, "%s" HASHED_NAMES "%c", directory, '\0');
    blocking_disk.expand(pattern.data, &paths);
    const char *setting = "tls-ca-cert-dir";
    bool is_usable = paths.length > 0 || refuse_file(setting, directory,
                                                     "it is missing, or has no certificates under the names "
                                                     "that `openssl rehash` gives them",
                                                     problem);
    for (size_t at = 0, count = 0; is_usable && at < paths.length; at += strlen(paths.data + at) + 1)
        is_usable = ++count > AUTHORITY_FILES_MAX
                        ? refuse_file(setting, directory, "it has more than 256 certificates", problem)
                        : use_file(context, load_authorities, setting, paths.data + at, problem);
    buffer_release(&pattern);
    buffer_release(&paths);
    return is_usable;
}

static bool use_authorities(SSL_CTX *context, const struct config *config, struct buffer *problem) {
    const char *file = config->tls.ca_cert_file, *directory = config->tls.ca_cert_dir;
    return (!file[0] || use_file(context, load_authorities, "tls-ca-cert-file",
                                 config_path(config, file).text, problem)) &&
           (!directory[0] || use_directory(context, config_path(config, directory).text, problem));
}

static bool use_protocols(SSL_CTX *context, const char *names, struct buffer *problem) {
    int oldest = names[0] ? TLS1_3_VERSION : TLS1_2_VERSION, newest = names[0] ? 0 : TLS1_3_VERSION;
    for (struct slice rest = slice_of(names), name; take_bare_word(&rest, &name);) {
        if (slice_is(name, "tlsv1") || slice_is(name, "tlsv1.1")) continue;
        int version = slice_is(name, "tlsv1.2")   ? TLS1_2_VERSION
                      : slice_is(name, "tlsv1.3") ? TLS1_3_VERSION
                                                  : 0;
        if (!version) return config_refuse(problem, "tls-protocols: the names are TLSv1.2 and TLSv1.3");
        oldest = MIN(oldest, version);
        newest = MAX(newest, version);
    }
    return (newest && SSL_CTX_set_min_proto_version(context, oldest) &&
            SSL_CTX_set_max_proto_version(context, newest)) ||
           config_refuse(problem, "tls-protocols: must name TLSv1.2 or TLSv1.3");
}

static bool use_options(SSL_CTX *context, const struct tls_settings *tls, struct buffer *problem) {
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION |
                                     (tls->prefer_server_ciphers ? SSL_OP_CIPHER_SERVER_PREFERENCE : 0));
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    if (tls->ciphers[0] && !SSL_CTX_set_cipher_list(context, tls->ciphers))
        return config_refuse(problem, "tls-ciphers: %s", certificates_take_error());
    if (tls->ciphersuites[0] && !SSL_CTX_set_ciphersuites(context, tls->ciphersuites))
        return config_refuse(problem, "tls-ciphersuites: %s", certificates_take_error());
    return use_protocols(context, tls->protocols, problem);
}

static void set_terms_for_clients(SSL_CTX *context, const struct tls_settings *tls) {
    static const int modes[] = {[TLS_AUTH_NO] = SSL_VERIFY_NONE,
                                [TLS_AUTH_YES] = SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                                [TLS_AUTH_OPTIONAL] = SSL_VERIFY_PEER};
    SSL_CTX_set_verify(context, modes[tls->auth_clients], NULL);
    SSL_CTX_set_dh_auto(context, true);
    SSL_CTX_set_timeout(context, (long)tls->session_cache_timeout);
    SSL_CTX_sess_set_cache_size(context, (long)tls->session_cache_size);
    /* Each ticket costs a parse of the client's certificate. */
    SSL_CTX_set_num_tickets(context, tls->session_caching);
    if (tls->session_caching) return;
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
}

/* Adds the intermediates that are among the authorities. OpenSSL would look for them at each handshake. */
static void complete_chain(SSL_CTX *context) {
    STACK_OF(X509) *given = NULL;
    SSL_CTX_get0_chain_certs(context, &given);
    if (!given)
        SSL_CTX_build_cert_chain(context, SSL_BUILD_CHAIN_FLAG_NO_ROOT | SSL_BUILD_CHAIN_FLAG_IGNORE_ERROR);
    ERR_clear_error();
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
}

static bool prepare(struct credentials *fresh, const struct config *config, struct buffer *problem) {
    const struct tls_settings *tls = &config->tls;
    if (!use_options(fresh->accepting, tls, problem) || !use_options(fresh->dialling, tls, problem) ||
        !use_identity(fresh->accepting, config, &tls->server, problem) ||
        !use_identity(fresh->dialling, config, tls->client.cert_file[0] ? &tls->client : &tls->server,
                      problem) ||
        !use_authorities(fresh->accepting, config, problem))
        return false;
    set_terms_for_clients(fresh->accepting, tls);
    SSL_CTX_set1_cert_store(fresh->dialling, SSL_CTX_get_cert_store(fresh->accepting));
    SSL_CTX_set_verify(fresh->dialling, SSL_VERIFY_PEER, NULL);
    complete_chain(fresh->accepting);
    complete_chain(fresh->dialling);
    return true;
}

static void release(struct credentials credentials) {
    SSL_CTX_free(credentials.accepting);
    SSL_CTX_free(credentials.dialling);
}

static struct credentials exchange(struct credentials fresh) {
    pthread_mutex_lock(&lock);
    struct credentials old = current;
    current = fresh;
    pthread_mutex_unlock(&lock);
    return old;
}

bool certificates_load(const struct config *config, struct buffer *problem) {
    if (!config_uses_tls(config)) return true;
    struct credentials fresh = {memory_or_abort(SSL_CTX_new(TLS_server_method())),
                                memory_or_abort(SSL_CTX_new(TLS_client_method())),
                                {[PORT_FOR_CLIENTS] = config_is_known_by_tls(config),
                                 [PORT_FOR_PEERS] = config_encrypts_peers(config)},
                                config->tls.check_peer_name};
    bool is_usable = prepare(&fresh, config, problem);
    release(is_usable ? exchange(fresh) : fresh);
    return is_usable;
}

void certificates_release(void) {
    release(exchange((struct credentials){0}));
}

SSL *certificates_accept(enum port_kind port) {
    pthread_mutex_lock(&lock);
    bool is_plain = port == PORT_FOR_PEERS && !current.is_for[port];
    SSL *session = is_plain ? NULL : memory_or_abort(SSL_new(current.accepting));
    pthread_mutex_unlock(&lock);
    if (!session) return NULL;
    /* Or a client that showed no certificate could resume its session as a peer. */
    SSL_set_session_id_context(session, &(uint8_t){(uint8_t)port}, 1);
    if (port == PORT_FOR_PEERS) {
        SSL_set_verify(session, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
        SSL_set_num_tickets(session, 0);
    }
    SSL_set_accept_state(session);
    return session;
}

SSL *certificates_dial(enum port_kind port, const char *name) {
    pthread_mutex_lock(&lock);
    SSL *session = current.is_for[port] ? memory_or_abort(SSL_new(current.dialling)) : NULL;
    bool checks_name = current.checks_names;
    pthread_mutex_unlock(&lock);
    if (!session) return NULL;
    /* It takes an IP address too, and fails only for lack of memory. */
    if (checks_name && !SSL_set1_host(session, name)) memory_or_abort(NULL);
    SSL_set_connect_state(session);
    return session;
}
