#include "node/clients/clients.h"

#include "node/node.h"

void clients_init(struct clients *clients, struct node *node, enum service service,
                  struct subscriptions *subscriptions) {
    *clients = (struct clients){node,
                                service,
                                subscriptions,
                                .ceiling = SIZE_MAX,
                                .spare_until = MONO_NEVER,
                                .served_at = node->host->now(node->host)};
    list_init(&clients->all);
    list_init(&clients->busy);
}

void clients_destroy(struct clients *clients) {
    LIST_EACH(sibling, &clients->all) client_free(client_at(sibling));
}

bool clients_admit(struct clients *clients, struct socket *socket) {
    struct node *node = clients->node;
    size_t places = clients->count + clients->relayed;
    if (places < (size_t)node->config.maxclients && places + clients->relayed < clients->ceiling) return true;
    node->counters.rejected_connections++;
    node->host->send(socket, &SLICE("-ERR max number of clients reached\r\n"), 1);
    node->host->close(socket);
    return false;
}

void clients_accept(struct node *node, struct socket *socket, const char *address) {
    if (!clients_admit(&node->clients, socket)) return;
    node->counters.connections++;
    client_create(&node->clients, socket, address);
}

bool clients_may_be_guests(const struct clients *clients) {
    return clients->service == SERVICE_SENTINEL && !clients->node->config.sentinel_password[0];
}

void clients_close_all(struct clients *clients, bool only_with_held_replies) {
    LIST_EACH(sibling, &clients->all) {
        if (!only_with_held_replies || client_at(sibling)->hold_count > 0) client_close(client_at(sibling));
    }
}

void clients_enforce_budget(struct clients *clients) {
    struct node *node = clients->node;
    bool is_data = clients->service == SERVICE_DATA;
    size_t budget = is_data ? (size_t)node->config.maxmemory_clients : SENTINEL_MEMORY_MAX;
    while (UNLIKELY(budget > 0 && clients->memory.used > budget)) {
        struct client *hungriest = NULL;
        size_t closed = 0; /* Their memory comes back at the end of the turn. */
        LIST_EACH(sibling, &clients->all) {
            struct client *client = client_at(sibling);
            client_release_empty_buffers(client);
            if (client->state == CLIENT_CLOSED) {
                closed += sizeof *client + client_footprint(client);
            } else if (!client->is_unevictable &&
                       (!hungriest || client_footprint(client) > client_footprint(hungriest))) {
                hungriest = client;
            }
        }
        if (!hungriest || clients->memory.used - closed <= budget) return;
        node->counters.evicted_clients++;
        client_close_over_limit(hungriest, is_data ? "its share of maxmemory-clients"
                                                   : "its share of the Sentinel port's memory");
    }
}

struct mono_time clients_resume(struct clients *clients) {
    struct mono_time wake_at = MONO_NEVER;
    struct client *first_to_run = NULL;
    LIST_EACH(link, &clients->busy) {
        struct client *client = CONTAINER_OF(link, struct client, busy_link);
        if (!first_to_run && client_is_runnable(client)) first_to_run = client;
        wake_at = mono_earlier(wake_at, client_resume(client));
    }
    /* While writers are slowed, the first may take the whole allowance. So they take turns. */
    if (first_to_run) {
        list_remove(&first_to_run->busy_link);
        list_append(&clients->busy, &first_to_run->busy_link);
    }
    return wake_at;
}

void clients_note_spare_buffer(struct clients *clients) {
    clients->spare_until = mono_earlier(clients->spare_until, mono_add(clients->node->now, SECOND));
}

static struct mono_time release_spare_buffers(struct clients *clients, struct mono_time now) {
    if (mono_before(now, clients->spare_until)) return clients->spare_until;
    LIST_EACH(sibling, &clients->all) client_release_empty_buffers(client_at(sibling));
    return clients->spare_until = MONO_NEVER;
}

struct mono_time clients_flush(struct clients *clients, struct mono_time now) {
    struct mono_time wake_at = MONO_NEVER;
    LIST_EACH(link, &clients->busy) {
        struct client *client = CONTAINER_OF(link, struct client, busy_link);
        bool stays_busy = client->state != CLIENT_CLOSED && client_flush(client);
        if (client->state == CLIENT_CLOSED) {
            client_free(client);
        } else if (!stays_busy) {
            client->leaseless_since = (struct mono_time){0};
            list_remove(link);
        } else if (client_is_runnable(client)) {
            wake_at = now;
        }
    }
    return mono_earlier(wake_at, release_spare_buffers(clients, now));
}

struct mono_time clients_close_forgotten(struct clients *clients) {
    const struct node *node = clients->node;
    if (node->gate.reads != VERDICT_AWAIT_LEASE) clients->served_at = node->now;
    bool is_cut_off = mono_since(node->now, clients->served_at) >= CLIENT_PATIENCE;
    int64_t timeout = node->config.timeout * SECOND;
    if (!is_cut_off && timeout == 0) return MONO_NEVER;
    if (mono_before(node->now, clients->next_check)) return clients->next_check;

    LIST_EACH(sibling, &clients->all) {
        struct client *client = client_at(sibling);
        bool awaits_news = client->channel_count > 0 ||
                           (client->state == CLIENT_BLOCKED && client->blocker.kind == BLOCKED_ON_KEYS);
        bool is_idle = client->state == CLIENT_READY && client->channel_count == 0 &&
                       list_is_empty(&client->monitor_link) &&
                       mono_since(node->now, client->active_at) > timeout;
        if ((is_cut_off && awaits_news) || (timeout > 0 && is_idle)) client_close(client);
    }
    return clients->next_check = mono_add(node->now, SECOND);
}
