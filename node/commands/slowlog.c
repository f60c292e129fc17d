/* SLOWLOG. */
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/node.h"

enum {
    DEFAULT_COUNT = 10
};

static void reply_slow_call(struct reply *reply, const struct slow_call *slow) {
    struct slice words = buffer_slice(&slow->words);
    reply_array(reply, 6);
    reply_integer(reply, slow->id);
    reply_integer(reply, slow->unix_time);
    reply_integer(reply, slow->microseconds);
    reply_array(reply, slow->argument_count);
    while (words.length > 0) reply_bulk(reply, pack_take(&words));
}

/* slowlog-max-len may have shrunk since the last slow call. */
static const struct slowlog *trimmed_log(struct node *node) {
    slowlog_trim(&node->stats.slowlog, (size_t)node->config.slowlog_max_len);
    return &node->stats.slowlog;
}

static enum status get(struct call *call) {
    int64_t wanted = DEFAULT_COUNT;
    if (call->count > 3) return help_refuse_arguments(call);
    if (call->count == 3 && (!number_parse(call->args[2], &wanted) || wanted < -1))
        return call_fail(call, "ERR count should be greater than or equal to -1");
    const struct slowlog *slowlog = trimmed_log(call->node);
    size_t count = wanted == -1 ? slowlog->count : MIN((size_t)wanted, slowlog->count);
    reply_array(call->reply, count);
    for (const struct list *link = slowlog->calls.previous; count > 0; link = link->previous, count--)
        reply_slow_call(call->reply, CONTAINER_OF(link, struct slow_call, link));
    return STATUS_OK;
}

static enum status length(struct call *call) {
    reply_integer(call->reply, (int64_t)trimmed_log(call->node)->count);
    return STATUS_OK;
}

static enum status reset(struct call *call) {
    slowlog_trim(&call->node->stats.slowlog, 0);
    reply_ok(call->reply);
    return STATUS_OK;
}

static const struct command subcommands[] = {
    {"slowlog|get", get, -2, ADMIN,
     HELP("[<count>]",
          "The latest slow commands, newest first: 10 unless told, and all for -1. Each has its id,\n"
          "Unix time, microseconds, arguments, and its client's address and name.")},
    {"slowlog|len", length, 2, ADMIN, HELP("", "How many are kept.")},
    {"slowlog|reset", reset, 2, ADMIN, HELP("", "Forget them.")},
    {"slowlog|help", help_reply, 2},
    {0},
};

const struct command slowlog_commands[] = {
    {"slowlog", NULL, -2, .subcommands = subcommands},
    {0},
};
