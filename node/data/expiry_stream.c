#include "node/data/expiry_stream.h"

#include "keyspace/types/stream.h"
#include "node/node.h"

#include <inttypes.h>

enum {
    FIELDS = 3,
    RECORD_BYTES = 32 * 1024,
};

static bool is_departure(const struct change *change) {
    return change->cause == CAUSE_EXPIRED || change->cause == CAUSE_EVICTED;
}

static bool may_bring_deadline(const struct change *change, const char *key) {
    switch (change->kind) {
    case CHANGE_PEXPIREAT: return change->number != 0 && slice_equal(change->key.name, slice_of(key));
    case CHANGE_RENAME: return slice_equal(change->value, slice_of(key));
    default: return change->kind == CHANGE_SWAPDB;
    }
}

void expiry_stream_observe(struct node *node, const struct change *change) {
    if (!is_departure(change) && !may_bring_deadline(change, node->config.expiry_stream.key)) return;
    if (!role_is_primary(&node->role)) return;
    change_encode(&node->expiry_stream.noted, &(struct change){change->kind, change->cause, change->key});
    node->has_follow_ups = true;
}

static int64_t unix_ms(const struct node *node) {
    return node->copy.keyspace.now.ms + node->copy.clock.wall_offset_ms;
}

static bool is_stream(const struct item *item) {
    return item->entry && item->entry->type == VALUE_STREAM;
}

/* A client may have added an ID near the very last. */
static bool takes_events(const struct item *item) {
    return !item->entry || (is_stream(item) && stream_of(item->entry)->history.last_id.ms < UINT64_MAX);
}

static void set_aside(struct node *node, struct item *item) {
    struct keyspace *keyspace = &node->copy.keyspace;
    const char *key = node->config.expiry_stream.key;
    struct buffer name = {.memory = &node->memory};
    struct key target;
    int64_t suffix = unix_ms(node);
    do {
        name.length = 0;
        buffer_printf(&name, "%s:displaced:%" PRId64, key, suffix++);
        target = keyspace_key(keyspace, 0, buffer_slice(&name));
    } while (keyspace_find_stored(keyspace, target, &(struct item){0}));
    keyspace_rename(keyspace, item, target);
    keyspace_refresh(keyspace, item);
    if (host_may_warn(node->host, &node->expiry_stream.quiet_until))
        host_log(node->host, LOG_WARNING,
                 "The expiry-stream key '%s' held a value that cannot take events: renamed it to '%.*s'", key,
                 (int)name.length, name.data);
    buffer_release(&name);
}

static void persist(struct node *node, struct item *item) {
    keyspace_set_deadline(&node->copy.keyspace, item, NO_DEADLINE, CAUSE_COMMAND);
    if (host_may_warn(node->host, &node->expiry_stream.quiet_until))
        host_log(node->host, LOG_WARNING,
                 "Removed a TTL from the expiry-stream key '%s', since unread events would die with it",
                 node->config.expiry_stream.key);
}

static void append_event(struct buffer *words, struct stream_id id, const struct change *departure) {
    char digits[NUMBER_TEXT_MAX];
    stream_id_append(words, id);
    pack_append(words, SLICE("event"));
    pack_append(words, departure->cause == CAUSE_EXPIRED ? SLICE("expired") : SLICE("evicted"));
    pack_append(words, SLICE("db"));
    pack_append(words, (struct slice){digits, number_format(digits, departure->key.database)});
    pack_append(words, SLICE("key"));
    pack_append(words, departure->key.name);
}

/* Makes one record of the first departures, and takes them off `noted`. */
static void add_some(struct node *node, struct item *item, struct slice *noted, struct buffer *words) {
    struct change change;
    struct stream_id id = STREAM_ID_MIN;
    for (words->length = 0; words->length < RECORD_BYTES && change_decode(noted, &change);) {
        if (!is_departure(&change)) continue;
        if (words->length == 0) {
            if (!takes_events(item)) set_aside(node, item);
            id = item->entry ? stream_of(item->entry)->history.last_id : STREAM_ID_MIN;
        }
        id = stream_id_after(id, unix_ms(node));
        append_event(words, id, &change);
    }
    if (words->length == 0) return;
    struct keyspace *keyspace = &node->copy.keyspace;
    keyspace_edit(keyspace, item,
                  (struct change){CHANGE_XADD, CAUSE_XADD, .value = buffer_slice(words), .number = FIELDS});
    int64_t excess = (int64_t)stream_of(item->entry)->object.count - node->config.expiry_stream.max_length;
    if (excess > 0)
        keyspace_edit(keyspace, item,
                      (struct change){CHANGE_XTRIM, CAUSE_XTRIM, .value = SLICE(""), .number = excess});
}

void expiry_stream_append(struct node *node) {
    struct keyspace *keyspace = &node->copy.keyspace;
    if (node->config.expiry_stream.max_length > 0) { /* This very unit may have turned it off. */
        /* First, since a key that had its TTL before the setting may be dead, which is one more event. */
        struct item item;
        keyspace_find(keyspace, keyspace_key(keyspace, 0, slice_of(node->config.expiry_stream.key)),
                      ACCESS_WRITE, &item);
        if (is_stream(&item) && item.entry->has_deadline) persist(node, &item);
        struct buffer words = {.memory = &node->memory};
        for (struct slice noted = buffer_slice(&node->expiry_stream.noted); noted.length > 0;)
            add_some(node, &item, &noted, &words);
        buffer_release(&words);
    }
    buffer_release(&node->expiry_stream.noted);
}
