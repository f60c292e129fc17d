#include "node/messages/invalidation.h"

#include "node/clients/output.h"
#include "node/node.h"

#include <stdlib.h>

static void report_broken_redirect(struct client *tracker) {
    tracker->tracker.lost_message = true;
    if (!tracker->reply.resp3) return;
    size_t position = tracker->reply.bytes.length;
    reply_push(&tracker->reply, 2);
    reply_text(&tracker->reply, "tracking-redir-broken");
    reply_integer(&tracker->reply, (int64_t)tracker->tracker.wishes.redirect);
    client_pushed(tracker, position);
}

/* Writes a message up to its keys, from `position` on, and returns its recipient. NULL if nobody can take it.
 */
static struct client *begin_message(struct client *tracker, size_t *position) {
    if (!client_is_staying(tracker)) return NULL;
    struct client *recipient = tracker->tracker.wishes.recipient;
    if (!recipient || !client_is_staying(recipient)) {
        report_broken_redirect(tracker);
        return NULL;
    }
    *position = recipient->reply.bytes.length;
    if (recipient->reply.resp3) {
        reply_raw(&recipient->reply, SLICE(">2\r\n$10\r\ninvalidate\r\n"));
    } else if (tracker->tracker.wishes.redirect && recipient->channel_count > 0) {
        reply_raw(&recipient->reply, SLICE("*3\r\n$7\r\nmessage\r\n$20\r\n__redis__:invalidate\r\n"));
    } else {
        return NULL;
    }
    return recipient;
}

void invalidation_send_key(struct client *tracker, struct slice key) {
    size_t position;
    struct client *recipient = begin_message(tracker, &position);
    if (!recipient) return;
    reply_array(&recipient->reply, 1);
    reply_bulk(&recipient->reply, key);
    client_pushed(recipient, position);
}

void invalidation_send_flush(struct client *tracker) {
    size_t position;
    struct client *recipient = begin_message(tracker, &position);
    if (!recipient) return;
    reply_null(&recipient->reply);
    client_pushed(recipient, position);
}

void invalidation_send_flush_now(struct client *tracker) {
    size_t position;
    struct client *recipient = begin_message(tracker, &position);
    if (!recipient) return;
    reply_null(&recipient->reply);
    client_needs_attention(recipient);
    if (recipient->hold_count > 0) client_close(recipient);
}

struct broadcast {
    struct slice key;
    size_t prefix_length;
    uint64_t writer; /* An id, or 0. */
};

void invalidation_note_broadcast(struct buffer *notes, struct slice key, size_t prefix_length,
                                 const struct client *writer) {
    pack_append(notes, key);
    pack_append_number(notes, prefix_length);
    pack_append_number(notes, writer ? writer->id : 0);
}

static struct broadcast take_broadcast(struct slice *notes) {
    struct slice key = pack_take(notes);
    size_t prefix_length = pack_number(pack_take(notes));
    return (struct broadcast){key, prefix_length, pack_number(pack_take(notes))};
}

/* Brings each prefix's keys together, and the repeats of each key. */
static int compare_broadcasts(const void *left, const void *right) {
    const struct broadcast *a = left, *b = right;
    if (a->prefix_length != b->prefix_length) return a->prefix_length < b->prefix_length ? -1 : 1;
    return slice_compare(a->key, b->key);
}

/* One prefix's. */
struct run {
    const struct broadcast *first, *end;
};

/* Returns how many keys it wrote. */
static size_t list_keys(struct run run, const struct client *unless_only_by, struct reply *keys) {
    size_t count = 0;
    const struct broadcast *listed = NULL;
    for (const struct broadcast *change = run.first; change < run.end; change++) {
        if (unless_only_by && change->writer == unless_only_by->id) continue;
        if (listed && slice_equal(listed->key, change->key)) continue;
        reply_bulk(keys, change->key);
        listed = change;
        count++;
    }
    return count;
}

static void send_keys(struct client *tracker, const struct reply *keys, size_t count) {
    size_t position;
    struct client *recipient = count > 0 ? begin_message(tracker, &position) : NULL;
    if (!recipient) return;
    reply_array(&recipient->reply, count);
    client_push_copy(recipient, position, keys);
}

static void send_run(struct node *node, const struct topic *prefix, struct run run) {
    struct reply all = {.bytes.memory = &node->memory}, of_others = all;
    size_t count = list_keys(run, NULL, &all);
    LIST_EACH(link, &prefix->subscriptions) {
        struct client *tracker = subscription_of_topic(link)->client;
        if (tracker->tracker.wishes.skips_own_writes) {
            of_others.bytes.length = 0;
            send_keys(tracker, &of_others, list_keys(run, tracker, &of_others));
        } else {
            send_keys(tracker, &all, count);
        }
    }
    buffer_release(&of_others.bytes);
    buffer_release(&all.bytes);
}

void invalidation_send_broadcasts(struct node *node, struct buffer *notes) {
    if (notes->length == 0) return;
    struct buffer array = {.memory = &node->memory};
    for (struct slice rest = buffer_slice(notes); rest.length > 0;) {
        struct broadcast change = take_broadcast(&rest);
        BUFFER_PUSH(&array, change);
    }
    struct broadcast *changes = (void *)array.data;
    size_t count = array.length / sizeof *changes;
    qsort(changes, count, sizeof *changes, compare_broadcasts);
    for (struct run run = {changes, changes}; run.first < changes + count; run.first = run.end) {
        struct topic_id id = {TOPIC_TRACKED_PREFIX, {run.first->key.data, run.first->prefix_length}};
        while (run.end < changes + count && run.end->prefix_length == id.name.length &&
               slice_has_prefix(run.end->key, id.name))
            run.end++;
        const struct topic *prefix = subscriptions_find_topic(&node->subscriptions, id);
        if (prefix) send_run(node, prefix, run);
    }
    buffer_release(&array);
    buffer_release(notes);
}
