#include "node/clients/strangers.h"

#include "node/node.h"

static bool is_stranger(const struct client *client) {
    return !client->authenticated && !clients_may_be_guests(client->pool);
}

void strangers_note(struct client *client) {
    struct node *node = client->node;
    struct stranger *stranger = &client->stranger;
    /* RESET gives no more time to one that is still waiting. */
    if (!is_stranger(client) || node->config.auth_timeout == 0 || !list_is_empty(&stranger->link)) return;
    stranger->until = mono_add(node->host->now(node->host), node->config.auth_timeout * SECOND);
    list_append(&node->strangers, &stranger->link);
}

struct mono_time strangers_step(struct node *node) {
    if (node->gate.paused == PAUSED_ALL) return MONO_NEVER; /* It holds AUTH too, and its end wakes us. */
    LIST_EACH(link, &node->strangers) {
        struct client *client = CONTAINER_OF(link, struct client, stranger.link);
        if (mono_before(node->now, client->stranger.until)) return client->stranger.until;
        list_remove(link);
        if (is_stranger(client)) client_close_over_limit(client, "auth-timeout");
    }
    return MONO_NEVER;
}
