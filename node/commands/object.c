/* OBJECT: how a key is stored and used. Asking does not count as a use. */
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/node.h"

/* Replies with nil itself if there is no such key. */
static const struct entry *find_or_reply_null(struct call *call) {
    const struct entry *entry = call_find(call, 2, ACCESS_PEEK, &(struct item){0});
    if (!entry) reply_null(call->reply);
    return entry;
}

static enum status encoding(struct call *call) {
    const struct entry *entry = find_or_reply_null(call);
    if (entry) reply_text(call->reply, value_class_of(entry)->encoding(entry));
    return STATUS_OK;
}

static enum status reference_count(struct call *call) {
    if (find_or_reply_null(call)) reply_integer(call->reply, 1); /* Keys never share a value. */
    return STATUS_OK;
}

/* Both figures are kept under every policy, but programs tell Redis's policies apart by these errors. */
static enum status refuse_for_policy(struct call *call, const char *reason) {
    return call_fail(call,
                     "ERR An LFU maxmemory policy is %s not tracked. Please note that when switching between "
                     "policies at runtime LRU and LFU data will take some time to adjust.",
                     reason);
}

static enum status idle_time(struct call *call) {
    const struct entry *entry = find_or_reply_null(call);
    if (!entry) return STATUS_OK;
    if (eviction_is_lfu(node_memory_limit(call->node).policy))
        return refuse_for_policy(call, "selected, idle time");
    reply_integer(call->reply, usage_idle_seconds(call->keyspace, entry));
    return STATUS_OK;
}

static enum status frequency(struct call *call) {
    const struct entry *entry = find_or_reply_null(call);
    if (!entry) return STATUS_OK;
    enum eviction_policy policy = node_memory_limit(call->node).policy;
    if (!eviction_is_lfu(policy) && !eviction_is_adaptive(policy))
        return refuse_for_policy(call, "not selected, access frequency");
    reply_integer(call->reply, usage_frequency(call->keyspace, entry));
    return STATUS_OK;
}

static const struct command subcommands[] = {
    {"object|encoding", encoding, 3, READS | LINEAR, .keys = {2, 2, 1, .access = "-"},
     HELP("<key>", "Redis's name for the nearest way of storing this value.")},
    {"object|freq", frequency, 3, READS | LINEAR, .keys = {2, 2, 1, .access = "-"},
     HELP("<key>", "How often the key is used. It needs an LFU or adaptive policy.")},
    {"object|idletime", idle_time, 3, READS | LINEAR, .keys = {2, 2, 1, .access = "-"},
     HELP("<key>", "Seconds since the key was last used.")},
    {"object|refcount", reference_count, 3, READS | LINEAR, .keys = {2, 2, 1, .access = "-"},
     HELP("<key>", "How many keys hold this value, which is always 1.")},
    {"object|help", help_reply, 2},
    {0},
};

const struct command object_commands[] = {
    {"object", NULL, -2, .subcommands = subcommands},
    {0},
};
