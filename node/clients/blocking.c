#include "node/clients/blocking.h"

#include "node/clients/output.h"
#include "node/commands/execute.h"
#include "node/node.h"

/* A topic is marked while `changed_keys` names it. There, `number` says whether the key may have been deleted
 * or replaced, as against edited. */

static int compare_timeouts(const void *left, const void *right) {
    const struct client *a = left, *b = right;
    if (a->blocker.until.us != b->blocker.until.us)
        return mono_before(a->blocker.until, b->blocker.until) ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

void blocking_init(struct blocking *blocking, struct memory *memory) {
    *blocking = (struct blocking){.timeouts = {compare_timeouts}, .changed_keys.memory = memory};
    list_init(&blocking->awaiting_acks);
}

void blocking_destroy(struct blocking *blocking) {
    buffer_release(&blocking->changed_keys);
}

static bool is_in_timeouts(const struct blocker *blocker) {
    return blocker->kind != BLOCKED_ON_ANYTHING && mono_before(blocker->until, MONO_NEVER);
}

void blocking_begin(struct client *client, struct blocker blocker) {
    struct blocking *blocking = &client->node->blocking;
    client->blocker = blocker;
    if (blocker.try_reply(client, false) || client->state == CLIENT_CLOSED) return;
    client->state = CLIENT_BLOCKED;
    blocking->count++;
    list_init(&client->blocker.ack_link);
    if (blocker.kind == BLOCKED_ON_ACKS) list_append(&blocking->awaiting_acks, &client->blocker.ack_link);
    if (is_in_timeouts(&blocker)) ordered_add(&blocking->timeouts, client);
}

void blocking_forget(struct client *client) {
    struct blocking *blocking = &client->node->blocking;
    blocking->count--;
    list_remove(&client->blocker.ack_link);
    if (is_in_timeouts(&client->blocker)) ordered_remove(&blocking->timeouts, client);
}

void blocking_end(struct client *client) {
    if (client->state != CLIENT_BLOCKED) return;
    client->state = CLIENT_READY;
    client->active_at = client->node->now; /* Waiting is not idling. */
    blocking_forget(client);
    subscriptions_cancel_all(client, TOPIC_AWAITED_KEY);
    client_recycle(&client->blocked_request);
    client_needs_attention(client);
}

void blocking_try(struct client *client, bool timed_out) {
    if (client->blocker.kind == BLOCKED_ON_KEYS && client->input_ended) {
        /* The rest of its pipeline must not run either: what that popped would be lost. */
        blocking_end(client);
        client_become(client, CLIENT_LEAVING);
        return;
    }
    size_t reply_start = client->reply.bytes.length;
    if (!client->blocker.try_reply(client, timed_out)) return;
    execute_apply_reply_mode(client, reply_start);
    blocking_end(client);
}

static bool reply_if_timed_out(struct client *client, bool timed_out) {
    if (!timed_out) return false;
    size_t position = client->reply.bytes.length;
    reply_null_array(&client->reply);
    client_pushed(client, position);
    return true;
}

enum status call_wait(struct call *call, struct wait wait) {
    struct client *client = call->client;
    if (call->origin == CALL_RETRY) return STATUS_BLOCKED;
    if (call_is_nested(call)) {
        reply_null_array(call->reply);
        return STATUS_OK;
    }
    execute_pack(&client->blocked_request, wait.args ? wait.args : call->args, call->count);
    for (size_t i = wait.first_key; i < wait.end_key; i++)
        subscriptions_add(client, (struct topic_id){TOPIC_AWAITED_KEY, call->args[i], call->database});
    blocking_begin(client, (struct blocker){reply_if_timed_out, wait.until, .kind = BLOCKED_ON_KEYS,
                                            .type = wait.type, .notices_loss = wait.notices_loss});
    return STATUS_BLOCKED;
}

static void note_topic(struct node *node, struct topic *topic, bool may_be_lost) {
    if (!topic || (topic->is_marked && !may_be_lost)) return;
    topic->is_marked = true;
    struct key key = {topic->id.name, .database = topic->id.database};
    change_encode(&node->blocking.changed_keys,
                  &(struct change){CHANGE_TOUCH, .key = key, .number = may_be_lost});
}

static struct topic *find_topic(const struct node *node, struct key key) {
    return subscriptions_find_topic(&node->subscriptions,
                                    (struct topic_id){TOPIC_AWAITED_KEY, key.name, key.database});
}

void blocking_observe(struct node *node, const struct change *change) {
    if (change_is_of_databases(change->kind)) {
        LIST_EACH(sibling, &node->subscriptions.topics_of[TOPIC_AWAITED_KEY])
            if (change_reaches_database(change, topic_at(sibling)->id.database))
                note_topic(node, topic_at(sibling), true);
    } else if (change_has_key(change->kind) &&
               (change->kind < CHANGE_XGROUP_CREATECONSUMER || change->kind == CHANGE_COPY)) {
        note_topic(node, find_topic(node, change->key), !change_is_edit(change->kind));
        if (change->kind == CHANGE_RENAME)
            note_topic(node, find_topic(node, keyspace_rename_target(&node->copy.keyspace, change)), true);
    }
}

static void serve_key(struct node *node, struct key key, bool may_be_lost) {
    struct topic *topic = find_topic(node, key);
    if (!topic) return;
    topic->is_marked = false;
    /* The topic goes with its last subscription, so the walk must not come back to it. */
    const struct list *last = topic->subscriptions.previous;
    bool is_last = false;
    for (const struct list *link = topic->subscriptions.next, *next; !is_last; link = next) {
        struct client *client = subscription_of_topic(link)->client;
        is_last = link == last;
        next = link->next;
        /* What is popped for a client that has gone is lost. */
        if (client->state != CLIENT_BLOCKED || client->input_ended) continue;
        const struct entry *entry = keyspace_find_stored(&node->copy.keyspace, key, &(struct item){0});
        if (!entry && !may_be_lost) return; /* So a push costs the same however many wait for it. */
        bool may_proceed = client->blocker.notices_loss || (entry && entry->type == client->blocker.type);
        if (may_proceed && execute_retry(client)) blocking_end(client);
    }
}

void blocking_serve(struct node *node) {
    struct blocking *blocking = &node->blocking;
    if (blocking->is_serving || blocking->changed_keys.length == 0) return;
    /* A pop is a write, which a pause holds back, even one that the last unit began. */
    gate_update(node);
    if (node->gate.reads != VERDICT_RUN || (node->gate.paused && role_is_primary(&node->role))) return;
    blocking->is_serving = true;
    while (blocking->changed_keys.length > 0) { /* A command that is served may feed another. */
        struct buffer keys = blocking->changed_keys;
        blocking->changed_keys = (struct buffer){.memory = keys.memory};
        struct change change;
        for (struct slice rest = buffer_slice(&keys); change_decode(&rest, &change);)
            serve_key(node, keyspace_key(&node->copy.keyspace, change.key.database, change.key.name),
                      change.number);
        buffer_release(&keys);
    }
    blocking->is_serving = false;
}

void blocking_redirect(struct node *node) {
    const struct slot_map *map = node->copy.keyspace.slots;
    LIST_EACH(sibling, &node->clients.all) {
        struct client *client = client_at(sibling);
        if (client->state != CLIENT_BLOCKED || client->blocker.kind != BLOCKED_ON_KEYS) continue;
        LIST_EACH(link, &client->subscriber.subscriptions_of[TOPIC_AWAITED_KEY]) {
            if (map->states[slot_of_key(map, subscription_of_client(link)->topic->id.name)] != SLOT_FOREIGN)
                continue;
            if (execute_retry(client)) blocking_end(client);
            break;
        }
    }
}

struct mono_time blocking_step(struct node *node) {
    struct blocking *blocking = &node->blocking;
    blocking_serve(node);
    const struct primary *primary = node->role.primary;
    if (primary && primary->acknowledgements != blocking->acks_seen) {
        blocking->acks_seen = primary->acknowledgements;
        LIST_EACH(link, &blocking->awaiting_acks)
            blocking_try(CONTAINER_OF(link, struct client, blocker.ack_link), false);
    }
    for (struct client *client; (client = ordered_first(&blocking->timeouts)); blocking_try(client, true))
        if (mono_before(node->now, client->blocker.until)) return client->blocker.until;
    return MONO_NEVER;
}
