#include "node/io/tls.h"

#include "node/io/certificates.h"

#include <openssl/ssl.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    RECORD_MAX = SSL3_RT_MAX_PLAIN_LENGTH,
    OUTPUT_MAX = 4 * RECORD_MAX + 1024, /* Four whole records. */
};

/* The records of one call, gathered so that they cost one system call. It lives on the stack. */
struct output {
    size_t length;
    char bytes[OUTPUT_MAX];
};

struct tls {
    SSL *session;
    enum port_kind port;
    bool has_heard, is_established, has_ended;
    struct slice input; /* Both only during a call. */
    struct output *output;
    struct buffer early; /* Sent before the handshake was over. */
    struct memory memory;
};

static void flush(struct connection *connection) {
    struct output *output = connection->tls->output;
    if (output->length > 0)
        connection_transmit(connection, &(struct slice){output->bytes, output->length}, 1);
    output->length = 0;
}

static int give_input(BIO *bio, char *bytes, size_t room, size_t *length) {
    struct tls *tls = ((struct connection *)BIO_get_data(bio))->tls;
    *length = MIN(room, tls->input.length);
    slice_copy(bytes, (struct slice){tls->input.data, *length});
    tls->input = slice_skip(tls->input, *length);
    BIO_clear_retry_flags(bio);
    if (*length == 0) BIO_set_retry_read(bio);
    return *length > 0;
}

static int take_output(BIO *bio, const char *bytes, size_t length, size_t *taken) {
    struct connection *connection = BIO_get_data(bio);
    struct output *output = connection->tls->output;
    if (length > OUTPUT_MAX - output->length) flush(connection);
    *taken = MIN(length, (size_t)OUTPUT_MAX);
    memcpy(output->bytes + output->length, bytes, *taken);
    output->length += *taken;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *method;

static void make_method(void) {
    method = memory_or_abort(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "connection"));
    BIO_meth_set_read_ex(method, give_input);
    BIO_meth_set_write_ex(method, take_output);
    BIO_meth_set_ctrl(method, control);
}

static void begin_output(struct connection *connection, struct output *output) {
    output->length = 0;
    connection->tls->output = output;
}

static void end_output(struct connection *connection) {
    flush(connection);
    connection->tls->output = NULL;
}

static void report_failure(struct connection *connection) {
    long verdict = SSL_get_verify_result(connection->tls->session);
    const char *reason = certificates_take_error();
    connection_warn(connection, "TLS failed: %s%s%s", reason, verdict == X509_V_OK ? "" : ": ",
                    verdict == X509_V_OK ? "" : X509_verify_cert_error_string(verdict));
}

/* Takes one step, which can only send, and never wait. */
static void send_step(struct connection *connection, int (*step)(SSL *)) {
    struct output output;
    begin_output(connection, &output);
    if (step(connection->tls->session) < 0 && !SSL_want_read(connection->tls->session)) {
        report_failure(connection);
        connection->socket.failed = true;
    }
    end_output(connection);
}

void tls_begin(struct connection *connection, SSL *session, enum port_kind port) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_method);
    BIO *bio = memory_or_abort(BIO_new(method));
    BIO_set_data(bio, connection);
    BIO_set_init(bio, true);
    SSL_set_bio(session, bio, bio);

    struct tls *tls = connection->tls = memory_or_abort(malloc(sizeof *tls));
    *tls = (struct tls){session, port, .input = SLICE(""), .early.memory = &tls->memory};
    connection_await_greeting(connection);
    if (!SSL_is_server(session)) send_step(connection, SSL_do_handshake);
}

void tls_say_goodbye(struct connection *connection) {
    const struct socket *socket = &connection->socket;
    if (!socket->failed && socket->queued == 0 && SSL_is_init_finished(connection->tls->session))
        send_step(connection, SSL_shutdown);
}

void tls_free(struct tls *tls) {
    SSL_free(tls->session);
    buffer_release(&tls->early);
    free(tls);
}

static void seal(struct connection *connection, struct slice bytes) {
    if (bytes.length == 0 || connection->socket.failed ||
        SSL_write_ex(connection->tls->session, bytes.data, bytes.length, &(size_t){0}))
        return;
    report_failure(connection);
    connection->socket.failed = true;
}

/* A record costs far more than a copy, so the small parts of a frame share one. */
static void seal_together(struct connection *connection, const struct slice *parts, size_t count) {
    char record[RECORD_MAX];
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        struct slice head = {parts[i].data, MIN(parts[i].length, sizeof record - length)};
        slice_copy(record + length, head);
        length += head.length;
        if (length < sizeof record) continue;
        seal(connection, (struct slice){record, length});
        seal(connection, slice_skip(parts[i], head.length));
        length = 0;
    }
    seal(connection, (struct slice){record, length});
}

void tls_send(struct connection *connection, const struct slice *parts, size_t count) {
    struct tls *tls = connection->tls;
    if (connection->socket.failed) return;
    if (!tls->is_established) {
        for (size_t i = 0; i < count; i++) {
            buffer_append(&tls->early, parts[i]);
            connection->socket.queued += parts[i].length;
        }
        return;
    }
    struct output output;
    begin_output(connection, &output);
    if (count == 1) {
        seal(connection, parts[0]);
    } else {
        seal_together(connection, parts, count);
    }
    end_output(connection);
}

/* Returns whether anything had been waiting. */
static bool establish(struct connection *connection) {
    struct tls *tls = connection->tls;
    size_t length = tls->early.length;
    tls->is_established = true;
    connection_greeted(connection);
    seal(connection, buffer_slice(&tls->early));
    buffer_release(&tls->early);
    connection->socket.queued -= length;
    return length > 0;
}

static void refuse_plain_text(struct connection *connection) {
    /* A peer knows this alert, and logs the cause too. A client would only show it as garbage. */
    if (connection->tls->port == PORT_FOR_PEERS && SSL_is_server(connection->tls->session))
        connection_transmit(connection, &SLICE("\x15\x03\x03\x00\x02\x02\x46"), 1);
    connection_warn(connection, "it does not speak TLS, and this port does");
    connection_fail(connection);
}

/* Takes all the input. Returns false on a failure, which it has logged. */
static bool decipher(struct connection *connection, char *plain, size_t room, size_t *length) {
    struct tls *tls = connection->tls;
    /* OpenSSL reads no further than one record, so there is no need for a last call that finds nothing. */
    for (size_t more; tls->input.length > 0; *length += more) {
        if (SSL_read_ex(tls->session, plain + *length, room - *length, &more)) continue;
        int outcome = SSL_get_error(tls->session, 0);
        tls->has_ended = outcome == SSL_ERROR_ZERO_RETURN;
        if (tls->has_ended || outcome == SSL_ERROR_WANT_READ) break;
        report_failure(connection);
        return false;
    }
    return true;
}

void tls_receive(struct connection *connection, struct slice bytes) {
    struct tls *tls = connection->tls;
    struct socket *socket = &connection->socket;
    if (tls->has_ended) return;
    if (!tls->has_heard && bytes.data[0] != SSL3_RT_HANDSHAKE && bytes.data[0] != SSL3_RT_ALERT) {
        refuse_plain_text(connection);
        return;
    }
    tls->has_heard = true;

    char plain[TLS_READ_MAX + SSL3_RT_MAX_ENCRYPTED_LENGTH]; /* With the record that the last call began. */
    size_t length = 0;
    struct output output;
    begin_output(connection, &output);
    tls->input = bytes;
    bool is_sound = decipher(connection, plain, sizeof plain, &length);
    tls->input = SLICE("");
    bool had_queue =
        is_sound && !tls->is_established && SSL_is_init_finished(tls->session) && establish(connection);
    end_output(connection);

    if (!is_sound) {
        connection_fail(connection);
        return;
    }
    /* The end then comes by the usual way, which waits while the owner has paused reading. */
    if (tls->has_ended) shutdown(connection_descriptor(connection), SHUT_RD);
    if (had_queue) connection_report_drained(connection);
    if (length > 0 && !connection_is_closing(connection))
        socket->events->received(socket->owner, (struct slice){plain, length});
}

void tls_note_end(struct connection *connection) {
    const struct tls *tls = connection->tls;
    if (tls->is_established) return;
    connection->socket.failed = true;
    /* A caller that says nothing is only checking that the port is open. */
    if (!SSL_is_server(tls->session))
        connection_warn(connection, "it ended the TLS handshake; do both nodes have tls-replication yes?");
}
