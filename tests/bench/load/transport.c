#include "transport.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_AHEAD = 128 * 1024
};

static _Noreturn void fail_tls(const char *doing) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    errx(EXIT_FAILURE, "cannot %s: %s", doing, reason ? reason : strerror(errno));
}

SSL_CTX *transport_tls_context(const char *certificate) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context || !SSL_CTX_use_certificate_chain_file(context, certificate) ||
        !SSL_CTX_use_PrivateKey_file(context, certificate, SSL_FILETYPE_PEM))
        fail_tls("use the certificate");
    /* Otherwise each server's build of OpenSSL has a say, and one curve costs ten times as much as another.
     */
    if (!SSL_CTX_set1_groups_list(context, "X25519:P-256")) fail_tls("choose the key exchange");
    SSL_CTX_set_read_ahead(context, true);
    SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD);
    return context;
}

struct transport transport_open(uint16_t port, SSL_CTX *tls) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    struct transport transport = {socket(AF_INET, SOCK_STREAM, 0)};
    if (transport.socket < 0 ||
        setsockopt(transport.socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        connect(transport.socket, (struct sockaddr *)&address, sizeof address) != 0)
        err(EXIT_FAILURE, "cannot connect to port %d", port);
    if (tls) {
        transport.session = SSL_new(tls);
        if (!transport.session || !SSL_set_fd(transport.session, transport.socket) ||
            SSL_connect(transport.session) != 1)
            fail_tls("begin TLS");
    }
    fcntl(transport.socket, F_SETFL, O_NONBLOCK);
    return transport;
}

void transport_close(struct transport transport) {
    if (transport.session) SSL_shutdown(transport.session);
    SSL_free(transport.session);
    close(transport.socket);
}

static size_t moved_with_tls(const SSL *session, int result) {
    if (result > 0) return (size_t)result;
    int outcome = SSL_get_error(session, result);
    if (outcome != SSL_ERROR_WANT_READ && outcome != SSL_ERROR_WANT_WRITE) fail_tls("go on with TLS");
    return 0;
}

static size_t moved(ssize_t result) {
    if (result == 0) errx(EXIT_FAILURE, "the server closed a connection");
    if (result < 0 && errno != EAGAIN) err(EXIT_FAILURE, "a connection failed");
    return result < 0 ? 0 : (size_t)result;
}

size_t transport_send(struct transport transport, struct slice bytes) {
    SSL *session = transport.session;
    return session ? moved_with_tls(session, SSL_write(session, bytes.data, (int)bytes.length))
                   : moved(send(transport.socket, bytes.data, bytes.length, 0));
}

size_t transport_receive(struct transport transport, char *bytes, size_t room) {
    SSL *session = transport.session;
    return session ? moved_with_tls(session, SSL_read(session, bytes, (int)room))
                   : moved(recv(transport.socket, bytes, room, 0));
}

bool transport_has_more(struct transport transport) {
    return transport.session && SSL_has_pending(transport.session);
}
