#include "deploy/cli/remote.h"

#include "deploy/cli/tls.h"
#include "keyspace/base/memory.h"
#include "keyspace/base/time.h"

#include <errno.h>
#include <openssl/bio.h>
#include <stdarg.h>

bool client_address_parse(struct slice text, struct address *address) {
    /* Without a cluster port, the highest client ports would be refused for lack of room above them. */
    bool has_cluster_port = memchr(text.data, '@', text.length);
    struct line whole = line_of("%.*s%s", (int)text.length, text.data, has_cluster_port ? "" : "@1");
    if (!address_parse(slice_of(whole.text), address)) return false;
    address->cluster_port = 0;
    return true;
}

void remote_close(struct remote *remote) {
    freeReplyObject(remote->reply);
    BIO_free_all(remote->stream);
    redisFree(remote->context);
    remote->stream = NULL;
    remote->reply = NULL;
    remote->context = NULL;
}

static bool give_up(struct remote *remote, const char *problem) {
    remote->problem = line_of("%s", problem);
    remote_close(remote);
    return false;
}

static bool lose_stream(struct remote *remote) {
    BIO *wire = BIO_next(remote->stream);
    struct line problem;
    if (BIO_should_retry(wire)) return give_up(remote, "no reply in time");
    if (tls_explain(wire, &problem)) return give_up(remote, problem.text);
    return give_up(remote, remote->has_heard ? "the connection closed"
                           : remote->access.tls
                               ? "it closed the connection: check that the port speaks TLS, and --cert"
                               : "it closed the connection: a TLS port needs --tls");
}

/* A signal interrupts a socket that has a timeout, whatever its handler asks. */
static bool is_interrupted(BIO *stream) {
    return BIO_should_retry(stream) && errno == EINTR;
}

static bool flush(struct remote *remote) {
    while (BIO_flush(remote->stream) <= 0)
        if (!is_interrupted(remote->stream)) return lose_stream(remote);
    return true;
}

static bool read_more(struct remote *remote) {
    BIO *wire = BIO_next(remote->stream); /* The buffer would wait until it was full. */
    char bytes[16 * KIB];
    size_t length;
    if (!BIO_read_ex(wire, bytes, sizeof bytes, &length)) return is_interrupted(wire) || lose_stream(remote);
    remote->has_heard = true;
    redisReaderFeed(remote->context->reader, bytes, length);
    return true;
}

/* NULL after a failure. */
static redisReply *read_reply(struct remote *remote) {
    redisReader *reader = remote->context->reader;
    for (void *reply = NULL; redisReaderGetReply(reader, &reply) == REDIS_OK;)
        if (reply || !read_more(remote)) return reply;
    give_up(remote, reader->errstr);
    return NULL;
}

/* Frees the command. */
static void queue_formatted(struct remote *remote, char *command, int length) {
    if (length < 0) memory_or_abort(NULL);
    for (int at = 0; remote->context && at < length;) {
        int written = BIO_write(remote->stream, command + at, length - at);
        if (written <= 0 && !is_interrupted(remote->stream)) lose_stream(remote);
        at += MAX(written, 0);
    }
    redisFreeCommand(command);
}

const redisReply *remote_receive(struct remote *remote) {
    if (!remote->context) return NULL;
    freeReplyObject(remote->reply);
    remote->reply = NULL;
    if (flush(remote)) remote->reply = read_reply(remote);
    if (!remote->reply) return NULL;
    if (remote->reply->type != REDIS_REPLY_ERROR) return remote->reply;
    const char *error = remote->reply->str;
    if (strncmp(error, "NOAUTH ", 7) == 0)
        error = "it needs a password: use --password, --password-file or $REDISCLI_AUTH";
    remote->problem = line_of("%s", strncmp(error, "ERR ", 4) == 0 ? error + 4 : error);
    return NULL;
}

void remote_queue(struct remote *remote, size_t count, const char **words) {
    char *command;
    int length = (int)redisFormatCommandArgv(&command, (int)count, words, NULL);
    queue_formatted(remote, command, length);
}

/* A node that has no password refuses AUTH too, but then serves us. */
static bool authenticate(struct remote *remote) {
    const char *user = remote->access.user, *password = remote->access.password;
    if (user) {
        remote_queue(remote, 3, (const char *[]){"AUTH", user, password ? password : ""});
    } else if (password) {
        remote_queue(remote, 2, (const char *[]){"AUTH", password});
    } else {
        return true;
    }
    if (remote_receive(remote) || (remote->context && !strstr(remote->problem.text, "WRONGPASS")))
        return true;
    if (remote->context) remote->problem = line_of("the %spassword is wrong", user ? "user or the " : "");
    remote_close(remote);
    return false;
}

bool remote_connect(struct remote *remote) {
    if (remote->context) return true;
    struct timeval timeout = {remote->access.timeout / SECOND, remote->access.timeout % SECOND};
    remote->context =
        memory_or_abort(redisConnectWithTimeout(remote->address.host, remote->address.port, timeout));
    if (remote->context->err || redisSetTimeout(remote->context, timeout) != REDIS_OK)
        return give_up(remote, remote->context->errstr);
    BIO *wire = memory_or_abort(BIO_new_socket(remote->context->fd, BIO_NOCLOSE));
    const char *name = remote->access.tls_name ? remote->access.tls_name : remote->address.host;
    if (remote->access.tls) wire = tls_wrap(remote->access.tls, wire, name);
    remote->stream = BIO_push(memory_or_abort(BIO_new(BIO_f_buffer())), wire);
    remote->has_heard = false;
    return authenticate(remote);
}

const redisReply *remote_call(struct remote *remote, const char *format, ...) {
    if (!remote_connect(remote)) return NULL;
    va_list arguments;
    va_start(arguments, format);
    char *command;
    int length = redisvFormatCommand(&command, format, arguments);
    va_end(arguments);
    queue_formatted(remote, command, length);
    return remote_receive(remote);
}
