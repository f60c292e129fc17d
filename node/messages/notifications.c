#include "node/messages/notifications.h"

#include "node/node.h"

struct event {
    enum notify_flags class;
    const char *name;
};

/* clang-format off */
static const struct event events_of_causes[CHANGE_CAUSES][2] = {
    [CAUSE_EXPIRED]               = {{NOTIFY_EXPIRED, "expired"}},
    [CAUSE_EVICTED]               = {{NOTIFY_EVICTED, "evicted"}},
    [CAUSE_COPY_TO]               = {{NOTIFY_GENERIC, "copy_to"}},
    [CAUSE_SORTSTORE]             = {{NOTIFY_LIST, "sortstore"}},

    [CAUSE_SET_WITH_TTL]          = {{NOTIFY_STRING, "set"}, {NOTIFY_GENERIC, "expire"}},
    [CAUSE_INCRBY]                = {{NOTIFY_STRING, "incrby"}},
    [CAUSE_INCRBYFLOAT]           = {{NOTIFY_STRING, "incrbyfloat"}},
    [CAUSE_APPEND]                = {{NOTIFY_STRING, "append"}},
    [CAUSE_SETBIT]                = {{NOTIFY_STRING, "setbit"}},
    [CAUSE_BITOP]                 = {{NOTIFY_STRING, "set"}},
    [CAUSE_PFADD]                 = {{NOTIFY_STRING, "pfadd"}},

    [CAUSE_LPUSH]                 = {{NOTIFY_LIST, "lpush"}},
    [CAUSE_RPUSH]                 = {{NOTIFY_LIST, "rpush"}},
    [CAUSE_LPOP]                  = {{NOTIFY_LIST, "lpop"}},
    [CAUSE_RPOP]                  = {{NOTIFY_LIST, "rpop"}},
    [CAUSE_LINSERT]               = {{NOTIFY_LIST, "linsert"}},
    [CAUSE_LSET]                  = {{NOTIFY_LIST, "lset"}},
    [CAUSE_LREM]                  = {{NOTIFY_LIST, "lrem"}},
    [CAUSE_LTRIM]                 = {{NOTIFY_LIST, "ltrim"}},

    [CAUSE_SADD]                  = {{NOTIFY_SET, "sadd"}},
    [CAUSE_SREM]                  = {{NOTIFY_SET, "srem"}},
    [CAUSE_SPOP]                  = {{NOTIFY_SET, "spop"}},
    [CAUSE_SINTERSTORE]           = {{NOTIFY_SET, "sinterstore"}},
    [CAUSE_SUNIONSTORE]           = {{NOTIFY_SET, "sunionstore"}},
    [CAUSE_SDIFFSTORE]            = {{NOTIFY_SET, "sdiffstore"}},

    [CAUSE_ZADD]                  = {{NOTIFY_SORTED_SET, "zadd"}},
    [CAUSE_ZINCR]                 = {{NOTIFY_SORTED_SET, "zincr"}},
    [CAUSE_ZREM]                  = {{NOTIFY_SORTED_SET, "zrem"}},
    [CAUSE_ZREMRANGEBYRANK]       = {{NOTIFY_SORTED_SET, "zremrangebyrank"}},
    [CAUSE_ZREMRANGEBYSCORE]      = {{NOTIFY_SORTED_SET, "zremrangebyscore"}},
    [CAUSE_ZREMRANGEBYLEX]        = {{NOTIFY_SORTED_SET, "zremrangebylex"}},
    [CAUSE_ZPOPMIN]               = {{NOTIFY_SORTED_SET, "zpopmin"}},
    [CAUSE_ZPOPMAX]               = {{NOTIFY_SORTED_SET, "zpopmax"}},
    [CAUSE_ZINTERSTORE]           = {{NOTIFY_SORTED_SET, "zinterstore"}},
    [CAUSE_ZUNIONSTORE]           = {{NOTIFY_SORTED_SET, "zunionstore"}},
    [CAUSE_ZDIFFSTORE]            = {{NOTIFY_SORTED_SET, "zdiffstore"}},
    [CAUSE_ZRANGESTORE]           = {{NOTIFY_SORTED_SET, "zrangestore"}},

    [CAUSE_HSET]                  = {{NOTIFY_HASH, "hset"}},
    [CAUSE_HSET_WITH_TTL]         = {{NOTIFY_HASH, "hset"}, {NOTIFY_HASH, "hexpire"}},
    [CAUSE_HINCRBY]               = {{NOTIFY_HASH, "hincrby"}},
    [CAUSE_HINCRBYFLOAT]          = {{NOTIFY_HASH, "hincrbyfloat"}},
    [CAUSE_HDEL]                  = {{NOTIFY_HASH, "hdel"}},
    [CAUSE_HEXPIRE]               = {{NOTIFY_HASH, "hexpire"}},
    [CAUSE_HPERSIST]              = {{NOTIFY_HASH, "hpersist"}},
    [CAUSE_HEXPIRED]              = {{NOTIFY_HASH, "hexpired"}},

    [CAUSE_XADD]                  = {{NOTIFY_STREAM, "xadd"}},
    [CAUSE_XDEL]                  = {{NOTIFY_STREAM, "xdel"}},
    [CAUSE_XTRIM]                 = {{NOTIFY_STREAM, "xtrim"}},
    [CAUSE_XSETID]                = {{NOTIFY_STREAM, "xsetid"}},
    [CAUSE_XGROUP_CREATE]         = {{NOTIFY_STREAM, "xgroup-create"}},
    [CAUSE_XGROUP_SETID]          = {{NOTIFY_STREAM, "xgroup-setid"}},
    [CAUSE_XGROUP_DESTROY]        = {{NOTIFY_STREAM, "xgroup-destroy"}},
    [CAUSE_XGROUP_CREATECONSUMER] = {{NOTIFY_STREAM, "xgroup-createconsumer"}},
    [CAUSE_XGROUP_DELCONSUMER]    = {{NOTIFY_STREAM, "xgroup-delconsumer"}},
};
/* clang-format on */

static void publish_on(struct node *node, struct slice space, uint16_t database, struct slice subject,
                       struct slice message) {
    struct buffer *channel = &node->notifications.channel;
    buffer_append(channel, space);
    channel->length += number_format(buffer_reserve(channel, NUMBER_TEXT_MAX), database);
    buffer_append(channel, SLICE("__:"));
    buffer_append(channel, subject);
    pubsub_queue(node, (struct topic_id){TOPIC_CHANNEL, buffer_slice(channel)}, message);
    client_recycle(channel);
}

static void announce(struct node *node, enum notify_flags class, const char *event, struct key key) {
    int64_t wanted = node->config.notify_keyspace_events;
    if (!(wanted & class)) return;
    if (wanted & NOTIFY_KEYSPACE)
        publish_on(node, SLICE("__keyspace@"), key.database, key.name, slice_of(event));
    if (wanted & NOTIFY_KEYEVENT)
        publish_on(node, SLICE("__keyevent@"), key.database, slice_of(event), key.name);
}

static void announce_creation(struct node *node, struct key key) {
    announce(node, NOTIFY_NEW, "new", key);
}

static void announce_overwriting(struct node *node, unsigned outcome, struct key key) {
    if (outcome & OUTCOME_OVERWRITTEN) announce(node, NOTIFY_OVERWRITTEN, "overwritten", key);
    if (outcome & OUTCOME_RETYPED) announce(node, NOTIFY_TYPE_CHANGED, "type_changed", key);
}

static void announce_rename(struct node *node, const struct change *change) {
    struct key target = {change->value, .database = (uint16_t)change->number};
    bool is_move = target.database != change->key.database;
    announce_creation(node, target);
    announce(node, NOTIFY_GENERIC, is_move ? "move_from" : "rename_from", change->key);
    announce(node, NOTIFY_GENERIC, is_move ? "move_to" : "rename_to", target);
    announce_overwriting(node, change->outcome, target);
}

static void announce_cause(struct node *node, const struct change *change) {
    if (change->cause != CAUSE_COMMAND) {
        const struct event *events = events_of_causes[change->cause];
        for (size_t i = 0; i < COUNT_OF(events_of_causes[0]); i++)
            announce(node, events[i].class, events[i].name, change->key);
    } else if (change->kind == CHANGE_SET || change->kind == CHANGE_SETRANGE) {
        announce(node, NOTIFY_STRING, change->kind == CHANGE_SET ? "set" : "setrange", change->key);
    } else if (change->kind == CHANGE_PEXPIREAT) {
        announce(node, NOTIFY_GENERIC, change->number ? "expire" : "persist", change->key);
    }
}

static bool ends_in_del(const struct change *change) {
    return change->outcome & OUTCOME_EMPTIED ||
           (change->kind == CHANGE_DEL &&
            (change->cause == CAUSE_COMMAND || change->cause == CAUSE_HEXPIRED));
}

/* A counter's new value travels as a SET too, but overwrites nothing in a client's eyes. */
static bool is_update(enum change_cause cause) {
    return cause == CAUSE_NONE || (cause >= CAUSE_INCRBY && cause <= CAUSE_PFADD);
}

/* In Redis's order, which for a copy is that of a rename. */
static void announce_change(struct node *node, const struct change *change, unsigned outcome) {
    bool is_copy = change->cause == CAUSE_COPY_TO;
    if (is_copy || outcome & OUTCOME_CREATED) announce_creation(node, change->key);
    if (!is_copy && !is_update(change->cause)) announce_overwriting(node, outcome, change->key);
    announce_cause(node, change);
    if (is_copy) announce_overwriting(node, outcome, change->key);
    if (ends_in_del(change)) announce(node, NOTIFY_GENERIC, "del", change->key);
}

static unsigned outcome_of(const struct notifications *notifications, const struct change *change) {
    if (change->cause == CAUSE_BITOP && !(change->outcome & OUTCOME_CREATED))
        return OUTCOME_OVERWRITTEN | (notifications->silent_outcome & OUTCOME_RETYPED);
    if (!notifications->is_replacing || !(change->outcome & OUTCOME_CREATED)) return change->outcome;
    unsigned type = change_is_edit(change->kind)  ? value_type_edited_by(change->kind)
                    : change->kind == CHANGE_COPY ? change->type
                                                  : VALUE_STRING;
    return OUTCOME_OVERWRITTEN | (type != notifications->replaced_type ? OUTCOME_RETYPED : 0);
}

void notifications_observe(struct node *node, const struct change *change) {
    if (!node->config.notify_keyspace_events || change->cause == CAUSE_SYNC) return;
    struct notifications *notifications = &node->notifications;
    if (change->kind == CHANGE_RENAME) {
        announce_rename(node, change);
    } else if (change_has_key(change->kind)) {
        announce_change(node, change, outcome_of(notifications, change));
    }
    notifications->is_replacing = change->kind == CHANGE_DEL && change->cause == CAUSE_NONE;
    notifications->replaced_type = change->type;
    notifications->silent_outcome =
        change->cause == CAUSE_NONE ? notifications->silent_outcome | change->outcome : 0;
}

void notifications_observe_miss(void *context, struct key key) {
    announce(context, NOTIFY_KEY_MISS, "keymiss", key);
}
