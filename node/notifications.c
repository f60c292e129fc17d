#include "node/notifications.h"

#include "node/node.h"
#include "node/pubsub.h"

void notifications_queue(struct node *node, const struct change *change) {
    if (change->cause == CAUSE_SYNC || !node->config.notify_keyspace_events) return;
    struct change without_value = *change;
    if (change->kind != CHANGE_RENAME) without_value.value = SLICE("");
    change_encode(&node->unpublished, &without_value);
}

static void publish_on(struct node *node, const char *space, uint16_t database, struct slice subject,
                       struct slice message) {
    struct buffer channel = {.memory = &node->memory};
    buffer_printf(&channel, "__%s@%u__:", space, database);
    buffer_append(&channel, subject);
    pubsub_deliver(&node->subscriptions, buffer_slice(&channel), message);
    buffer_release(&channel);
}

static void announce(struct node *node, enum notify_flags class, const char *event, struct key key) {
    int64_t wanted = node->config.notify_keyspace_events;
    if (!(wanted & class)) return;
    if (wanted & NOTIFY_KEYSPACE) publish_on(node, "keyspace", key.database, key.name, slice_of(event));
    if (wanted & NOTIFY_KEYEVENT) publish_on(node, "keyevent", key.database, slice_of(event), key.name);
}

static void announce_change(struct node *node, const struct change *change) {
    static const struct {
        enum change_kind kind;
        enum change_cause cause;
        enum notify_flags class;
        const char *name;
    } events[] = {
        {CHANGE_SET, CAUSE_COMMAND, NOTIFY_STRING, "set"},
        {CHANGE_SET, CAUSE_SET_WITH_TTL, NOTIFY_STRING, "set"},
        {CHANGE_SET, CAUSE_SET_WITH_TTL, NOTIFY_GENERIC, "expire"},
        {CHANGE_SET, CAUSE_INCRBY, NOTIFY_STRING, "incrby"},
        {CHANGE_SET, CAUSE_INCRBYFLOAT, NOTIFY_STRING, "incrbyfloat"},
        {CHANGE_SETRANGE, CAUSE_COMMAND, NOTIFY_STRING, "setrange"},
        {CHANGE_SETRANGE, CAUSE_APPEND, NOTIFY_STRING, "append"},
        {CHANGE_DEL, CAUSE_COMMAND, NOTIFY_GENERIC, "del"},
        {CHANGE_DEL, CAUSE_EXPIRED, NOTIFY_EXPIRED, "expired"},
        {CHANGE_DEL, CAUSE_EVICTED, NOTIFY_EVICTED, "evicted"},
        {CHANGE_RENAME, CAUSE_COMMAND, NOTIFY_GENERIC, "rename_from"},
    };
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i].kind == change->kind && events[i].cause == change->cause)
            announce(node, events[i].class, events[i].name, change->key);
    if (change->kind == CHANGE_PEXPIREAT)
        announce(node, NOTIFY_GENERIC, change->number ? "expire" : "persist", change->key);
    if (change->kind == CHANGE_RENAME)
        announce(node, NOTIFY_GENERIC, "rename_to",
                 (struct key){change->value, .database = change->key.database});
}

void notifications_publish(struct node *node) {
    struct change change;
    for (struct slice records = buffer_slice(&node->unpublished); change_decode(&records, &change);)
        announce_change(node, &change);
    buffer_release(&node->unpublished);
}

/* SCAFFOLD */
void notifications_note_misses(const struct call *call) {
    (void)call;
}
