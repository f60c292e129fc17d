#include "node/clients/relay.h"

#include "node/node.h"

#include <stdio.h>

/* A side is read only while the other has nothing queued, so this is the most held in each direction. */
enum {
    READ_BYTES = 64 * 1024
};

struct relay {
    struct node *node;
    struct socket *client, *primary;
    bool client_spoke, client_ended, primary_ended;
    struct mono_time waits_until;
    struct list sibling;
    char address[CLIENT_ADDRESS_MAX];
};

static struct relay *relay_at(const struct list *sibling) {
    return CONTAINER_OF(sibling, struct relay, sibling);
}

static void forget(struct relay *relay) {
    list_remove(&relay->sibling);
    relay->node->clients.relayed--;
    memory_free(&relay->node->memory, relay, sizeof *relay);
}

static void close_relay(struct relay *relay) {
    struct host *host = relay->node->host;
    host->close(relay->client);
    if (relay->primary) host->close(relay->primary);
    forget(relay);
}

static void close_all(struct list *relays) {
    LIST_EACH(sibling, relays) close_relay(relay_at(sibling));
}

/* Reads from a side only while the other keeps up. Call it last after each event: it may free the relay. */
static void regulate(void *owner) {
    struct relay *relay = owner;
    struct host *host = relay->node->host;
    struct socket *client = relay->client, *primary = relay->primary;
    if (!relay->client_ended) host->limit_reads(client, primary->queued || primary->failed ? 0 : READ_BYTES);
    if (!relay->primary_ended) host->limit_reads(primary, client->queued ? 0 : READ_BYTES);
    /* The replies that got this far are still delivered. */
    bool is_over = (relay->primary_ended || primary->failed) && client->queued == 0;
    if (is_over || client->failed) close_relay(relay);
}

static void on_request_bytes(void *owner, struct slice bytes) {
    struct relay *relay = owner;
    relay->client_spoke = true;
    relay->node->host->send(relay->primary, &bytes, 1);
    regulate(relay);
}

static void on_reply_bytes(void *owner, struct slice bytes) {
    struct relay *relay = owner;
    relay->node->host->send(relay->client, &bytes, 1);
    regulate(relay);
}

/* A client that has only finished sending still gets its replies, and then the primary closes. */
static void on_client_ended(void *owner) {
    struct relay *relay = owner;
    if (relay->client->failed || !relay->client_spoke) {
        close_relay(relay);
        return;
    }
    relay->client_ended = true;
    relay->node->host->finish(relay->primary); /* It was being read, so all that it sent has gone on. */
    regulate(relay);
}

static void on_primary_ended(void *owner) {
    struct relay *relay = owner;
    relay->primary_ended = true;
    regulate(relay);
}

static const struct socket_events client_events = {on_request_bytes, regulate, on_client_ended};
static const struct socket_events primary_events = {on_reply_bytes, regulate, on_primary_ended};

static void become_client(struct relay *relay) {
    struct relay was = *relay;
    forget(relay);
    was.node->host->limit_reads(was.client, SIZE_MAX);
    clients_accept(was.node, was.client, was.address);
}

static void start_carrying(struct relay *relay) {
    struct node *node = relay->node;
    const struct topology *topology = &node->role.mandate.topology;
    const struct address *address =
        &topology_member(topology, mandate_shard(&node->role.mandate)->primary.node)->address;
    relay->primary = node->host->dial(node->host, address->host, address->port, &primary_events, relay);
    if (node->host->secure) node->host->secure(relay->primary, PORT_FOR_CLIENTS, address->host);
    list_remove(&relay->sibling);
    list_append(&node->relays.carrying, &relay->sibling);
    regulate(relay);
}

void relays_init(struct relays *relays) {
    list_init(&relays->waiting);
    list_init(&relays->carrying);
}

void relays_destroy(struct relays *relays) {
    close_all(&relays->waiting);
    close_all(&relays->carrying);
}

void relays_accept(struct node *node, struct socket *socket, const char *address) {
    if (!clients_admit(&node->clients, socket)) return;
    struct relay *relay = memory_allocate(&node->memory, sizeof *relay);
    *relay =
        (struct relay){node, socket, .waits_until = mono_add(node->host->now(node->host), CLIENT_PATIENCE)};
    snprintf(relay->address, sizeof relay->address, "%s", address);
    list_append(&node->relays.waiting, &relay->sibling);
    node->clients.relayed++;
    socket->events = &client_events;
    socket->owner = relay;
    node->host->limit_reads(socket, 0);
}

/* A primary that is frozen or cut off closes nothing itself. */
static struct mono_time close_stranded(struct node *node, bool sees_primary) {
    struct relays *relays = &node->relays;
    struct mono_time give_up_at =
        sees_primary ? MONO_NEVER : mono_add(node->role.primary_missed_at, CLIENT_PATIENCE);
    if (relays->epoch != mandate_shard(&node->role.mandate)->epoch || !mono_before(node->now, give_up_at))
        close_all(&relays->carrying);
    relays->epoch = mandate_shard(&node->role.mandate)->epoch;
    return list_is_empty(&relays->carrying) ? MONO_NEVER : give_up_at;
}

struct mono_time relays_step(struct node *node) {
    if (node->config.primary_port == 0) return MONO_NEVER;
    const struct mandate *mandate = &node->role.mandate;
    bool sees_primary = role_sees_primary(node);
    struct mono_time wake_at = close_stranded(node, sees_primary);
    LIST_EACH(sibling, &node->relays.waiting) {
        struct relay *relay = relay_at(sibling);
        if (!sees_primary) {
            if (mono_before(node->now, relay->waits_until)) return mono_earlier(wake_at, relay->waits_until);
            close_relay(relay);
        } else if (!node->role.clustered || mandate_shard(mandate)->primary.node == mandate->self.node) {
            become_client(relay);
        } else {
            start_carrying(relay);
        }
    }
    return wake_at;
}
