#include "node/messages/tracking.h"

#include "node/messages/invalidation.h"
#include "node/node.h"

enum {
    FORGOTTEN_PER_STEP = 1000
};

/* Every tracker subscribes to this. */
static const struct topic_id flushes = {TOPIC_FLUSHES, {""}};

void tracking_init(struct node *node) {
    node->tracking = (struct tracking){.broadcasts.memory = &node->memory};
    list_init(&node->tracking.owed);
}

void tracking_destroy(struct node *node) {
    buffer_release(&node->tracking.broadcasts);
}

void tracking_start(struct client *client, struct tracking_wishes wishes) {
    struct tracker *tracker = &client->tracker;
    if (!tracker->is_on) {
        tracker->stale_keys.memory = &client->pool->memory;
        list_init(&tracker->owed_link);
        subscriptions_add(client, flushes);
    }
    tracker->is_on = true;
    tracker->lost_message = false;
    tracker->wishes = wishes;
    wishes.recipient->tracker.is_recipient |= wishes.recipient != client;
}

void tracking_stop(struct client *client) {
    struct tracker *tracker = &client->tracker;
    if (!tracker->is_on) return;
    for (enum topic_kind kind = TOPIC_TRACKED_KEY; kind <= TOPIC_FLUSHES; kind++)
        subscriptions_cancel_all(client, kind);
    buffer_release(&tracker->stale_keys);
    list_remove(&tracker->owed_link);
    *tracker = (struct tracker){.is_recipient = tracker->is_recipient};
}

static const struct topic *all_trackers(const struct node *node) {
    return subscriptions_find_topic(&node->subscriptions, flushes);
}

void tracking_forget(struct client *client) {
    tracking_stop(client);
    const struct topic *trackers = client->tracker.is_recipient ? all_trackers(client->node) : NULL;
    if (!trackers) return;
    LIST_EACH(link, &trackers->subscriptions) {
        struct tracking_wishes *wishes = &subscription_of_topic(link)->client->tracker.wishes;
        if (wishes->recipient == client) wishes->recipient = NULL;
    }
}

static void owe_invalidation(struct client *client, struct slice key) {
    struct tracker *tracker = &client->tracker;
    pack_append(&tracker->stale_keys, key);
    if (list_is_empty(&tracker->owed_link)) list_append(&client->node->tracking.owed, &tracker->owed_link);
    client->node->has_follow_ups = true;
}

/* Its readers are told once, and hear no more of the key until they read it again. */
static void invalidate(const struct topic *key, const struct client *writer) {
    for (size_t left = key->subscription_count; left > 0; left--) {
        struct subscription *oldest = subscription_of_topic(key->subscriptions.next);
        if (!oldest->client->tracker.wishes.skips_own_writes || oldest->client != writer)
            owe_invalidation(oldest->client, key->id.name);
        subscriptions_cancel(oldest);
    }
}

static bool tracks_too_much(const struct node *node) {
    size_t most = (size_t)node->config.tracking_table_max_keys;
    return most > 0 && node->subscriptions.topic_counts[TOPIC_TRACKED_KEY] > most;
}

static void invalidate_oldest(struct node *node) {
    invalidate(topic_at(node->subscriptions.topics_of[TOPIC_TRACKED_KEY].next), NULL);
}

static bool wants_reads_tracked(const struct tracker *tracker) {
    enum tracking_mode mode = tracker->wishes.mode;
    return mode == TRACK_READS || mode == (tracker->makes_exception ? TRACK_OPT_IN : TRACK_OPT_OUT);
}

void tracking_note_call(const struct call *call) {
    struct client *client = call->client;
    const struct command *command = call->command;
    if ((command->flags & (READS | WRITES | RUNS_SCRIPT)) == READS && wants_reads_tracked(&client->tracker)) {
        call->node->tracking.was_serving = true; /* Though perhaps only between two steps. */
        for (struct key_walk key = command_keys(command, call->args, call->count); key_walk_next(&key);) {
            subscriptions_add(client, (struct topic_id){TOPIC_TRACKED_KEY, call->args[key.at]});
            if (tracks_too_much(call->node)) invalidate_oldest(call->node);
        }
    }
    /* An exception covers a whole transaction or script, and outlasts CLIENT, which asks for it. */
    if (client->tracker.makes_exception && !call_is_nested(call) && !client->transaction.is_open &&
        strncmp(command->name, "client|", strlen("client|")) != 0)
        client->tracker.makes_exception = false;
}

static void observe_key(struct node *node, struct slice key, const struct client *writer) {
    const struct topic *topic =
        subscriptions_find_topic(&node->subscriptions, (struct topic_id){TOPIC_TRACKED_KEY, key});
    if (topic) invalidate(topic, writer);
    LIST_EACH(sibling, &node->subscriptions.topics_of[TOPIC_TRACKED_PREFIX]) {
        struct slice prefix = topic_at(sibling)->id.name;
        if (slice_has_prefix(key, prefix))
            invalidation_note_broadcast(&node->tracking.broadcasts, key, prefix.length, writer);
    }
}

static void forget_all_keys(struct node *node) {
    LIST_EACH(link, &all_trackers(node)->subscriptions)
        subscriptions_cancel_all(subscription_of_topic(link)->client, TOPIC_TRACKED_KEY);
}

void tracking_observe(struct node *node, const struct change *change) {
    if (node->subscriptions.topic_counts[TOPIC_FLUSHES] == 0) return;
    if (change_is_of_databases(change->kind)) {
        forget_all_keys(node);
        node->tracking.owes_flush = true;
    } else if (change_has_key(change->kind) && !change_is_of_groups(change) && change->cause != CAUSE_SYNC) {
        bool is_nobodys_doing = change->cause == CAUSE_EXPIRED || change->cause == CAUSE_HEXPIRED ||
                                change->cause == CAUSE_EVICTED;
        const struct client *writer = is_nobodys_doing ? NULL : node->caller;
        observe_key(node, change->key.name, writer);
        if (change->kind == CHANGE_RENAME) observe_key(node, change->value, writer);
    }
}

static void tell_all_trackers(const struct node *node, void (*tell)(struct client *client)) {
    const struct topic *trackers = all_trackers(node);
    if (!trackers) return;
    LIST_EACH(link, &trackers->subscriptions) tell(subscription_of_topic(link)->client);
}

void tracking_publish(struct node *node) {
    struct tracking *tracking = &node->tracking;
    LIST_EACH(link, &tracking->owed) {
        struct client *client = CONTAINER_OF(link, struct client, tracker.owed_link);
        for (struct slice keys = buffer_slice(&client->tracker.stale_keys); keys.length > 0;)
            invalidation_send_key(client, pack_take(&keys));
        client_recycle(&client->tracker.stale_keys);
        list_remove(link);
    }
    if (tracking->owes_flush) tell_all_trackers(node, invalidation_send_flush);
    tracking->owes_flush = false;
}

struct mono_time tracking_step(struct node *node) {
    struct tracking *tracking = &node->tracking;
    bool is_serving = node->gate.reads == VERDICT_RUN, has_stopped = tracking->was_serving && !is_serving;
    tracking->was_serving = is_serving;
    size_t owned_slots = node->copy.keyspace.slots ? node->copy.keyspace.slots->owned_slots : 0;
    bool has_lost_slots = owned_slots < tracking->owned_slots;
    tracking->owned_slots = owned_slots;
    invalidation_send_broadcasts(node, &tracking->broadcasts);
    if (node->subscriptions.topic_counts[TOPIC_FLUSHES] == 0) return MONO_NEVER;

    /* Without a lease, or in slots that are leaving, keys may change elsewhere unknown to us. */
    if (has_stopped || has_lost_slots) {
        tell_all_trackers(node, has_stopped ? invalidation_send_flush_now : invalidation_send_flush);
        forget_all_keys(node);
    }
    for (size_t left = FORGOTTEN_PER_STEP; left > 0 && tracks_too_much(node); left--) invalidate_oldest(node);
    tracking_publish(node);
    if (tracks_too_much(node)) return node->now;
    struct mono_time lease_until = node->role.mandate.lease_until;
    return mono_before(node->now, lease_until) ? lease_until : MONO_NEVER;
}
