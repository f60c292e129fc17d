#include "node/clients/transaction.h"

#include "node/commands/execute.h"
#include "node/node.h"

/* A subscription is marked if its key existed at the WATCH. */

void transaction_queue(struct call *call, unsigned flags) {
    struct client *client = call->client;
    struct transaction *transaction = &client->transaction;
    reply_raw(call->reply, SLICE("+QUEUED\r\n"));
    if (transaction->is_doomed) return;
    execute_pack(&transaction->queue, call->args, call->count);
    transaction->flags |= flags;
    transaction->is_lengthy |= !execute_is_brief(call) || transaction->queue.length > LAP_BYTES;
    transaction->count++;
    if (transaction->queue.length > (size_t)call->node->config.client_query_buffer_limit)
        client_close_over_limit(client, "client-query-buffer-limit");
}

void transaction_end(struct client *client) {
    struct buffer queue = client->transaction.queue;
    client_recycle(&queue);
    client->transaction = (struct transaction){.queue = queue};
    transaction_unwatch(client);
}

static bool is_living(const struct keyspace *keyspace, struct key key) {
    const struct entry *entry = keyspace_find_stored(keyspace, key, &(struct item){0});
    return entry && !keyspace_is_dead(keyspace, entry);
}

static bool is_still_living(const struct keyspace *keyspace, const struct topic *watched) {
    return is_living(keyspace, keyspace_key(keyspace, watched->id.database, watched->id.name));
}

void transaction_watch(struct client *client, struct key key) {
    struct topic_id id = {TOPIC_WATCHED_KEY, key.name, key.database};
    subscriptions_add(client, id)->is_marked |= is_living(&client->node->copy.keyspace, key);
}

void transaction_unwatch(struct client *client) {
    subscriptions_cancel_all(client, TOPIC_WATCHED_KEY);
    client->transaction.is_spoiled = false;
}

bool transaction_is_intact(struct client *client) {
    LIST_EACH(link, &client->subscriber.subscriptions_of[TOPIC_WATCHED_KEY]) {
        const struct subscription *watch = subscription_of_client(link);
        const struct keyspace *keyspace = &client->node->copy.keyspace;
        const struct slot_map *map = keyspace->slots;
        if (map && map->states[slot_of_key(map, watch->topic->id.name)] != SLOT_OWNED) return false;
        if (watch->is_marked && !is_still_living(keyspace, watch->topic)) return false;
    }
    return !client->transaction.is_spoiled;
}

/* Removing a key that was dead or missing all along changes nothing that its watcher could see. */
static void spoil(const struct topic *topic, bool is_gone) {
    LIST_EACH(link, &topic->subscriptions) {
        const struct subscription *watch = subscription_of_topic(link);
        watch->client->transaction.is_spoiled |= watch->is_marked || !is_gone;
    }
}

static void spoil_key(const struct node *node, struct key key, bool is_gone) {
    const struct topic *topic = subscriptions_find_topic(
        &node->subscriptions, (struct topic_id){TOPIC_WATCHED_KEY, key.name, key.database});
    if (topic) spoil(topic, is_gone);
}

void transaction_observe(struct node *node, const struct change *change) {
    if (node->subscriptions.topic_counts[TOPIC_WATCHED_KEY] == 0) return;
    const struct keyspace *keyspace = &node->copy.keyspace;
    if (change_is_of_databases(change->kind)) {
        LIST_EACH(sibling, &node->subscriptions.topics_of[TOPIC_WATCHED_KEY]) {
            const struct topic *topic = topic_at(sibling);
            if (change_reaches_database(change, topic->id.database))
                spoil(topic, !is_still_living(keyspace, topic));
        }
    } else if (change_has_key(change->kind) && !change_is_of_groups(change)) {
        spoil_key(node, change->key, change->kind == CHANGE_DEL);
        if (change->kind == CHANGE_RENAME) spoil_key(node, keyspace_rename_target(keyspace, change), false);
    }
}
