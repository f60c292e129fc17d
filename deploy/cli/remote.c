#include "deploy/cli/remote.h"

#include "keyspace/base/memory.h"
#include "keyspace/base/time.h"

#include <errno.h>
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
    redisFree(remote->context);
    remote->reply = NULL;
    remote->context = NULL;
}

static bool give_up(struct remote *remote) {
    bool timed_out = remote->context->err == REDIS_ERR_IO && errno == EAGAIN;
    remote->problem = line_of("%s", timed_out ? "no reply in time" : remote->context->errstr);
    remote_close(remote);
    return false;
}

const redisReply *remote_receive(struct remote *remote) {
    if (!remote->context) return NULL;
    freeReplyObject(remote->reply);
    remote->reply = NULL;
    void *reply;
    if (redisGetReply(remote->context, &reply) != REDIS_OK) {
        give_up(remote);
        return NULL;
    }
    remote->reply = reply;
    if (remote->reply->type != REDIS_REPLY_ERROR) return remote->reply;
    const char *error = remote->reply->str;
    if (strncmp(error, "NOAUTH ", 7) == 0) error = "it needs a password: use --password or $REDISCLI_AUTH";
    remote->problem = line_of("%s", strncmp(error, "ERR ", 4) == 0 ? error + 4 : error);
    return NULL;
}

void remote_queue(struct remote *remote, size_t count, const char **words) {
    if (remote->context) redisAppendCommandArgv(remote->context, (int)count, words, NULL);
}

/* A node that has no password refuses AUTH too, but then serves us. */
static bool authenticate(struct remote *remote) {
    remote_queue(remote, 2, (const char *[]){"AUTH", remote->access.password});
    if (remote_receive(remote) || (remote->context && !strstr(remote->problem.text, "WRONGPASS")))
        return true;
    if (remote->context) remote->problem = line_of("the password is wrong");
    remote_close(remote);
    return false;
}

bool remote_connect(struct remote *remote) {
    if (remote->context) return true;
    struct timeval timeout = {remote->access.timeout / SECOND, remote->access.timeout % SECOND};
    remote->context =
        memory_or_abort(redisConnectWithTimeout(remote->address.host, remote->address.port, timeout));
    if (remote->context->err || redisSetTimeout(remote->context, timeout) != REDIS_OK) return give_up(remote);
    return !remote->access.password || authenticate(remote);
}

const redisReply *remote_call(struct remote *remote, const char *format, ...) {
    if (!remote_connect(remote)) return NULL;
    va_list arguments;
    va_start(arguments, format);
    redisvAppendCommand(remote->context, format, arguments);
    va_end(arguments);
    return remote_receive(remote);
}
