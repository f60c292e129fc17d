#include "node/clients/output.h"

#include "node/clients/blanks.h"
#include "node/node.h"

enum {
    SEND_BYTES = 256 * 1024, /* At a time, since the host copies what the network does not take. */
    OFFER_BYTES = 4 * 1024 * 1024,
};

static uint64_t confirmed_by(const struct role *role) {
    return role->primary ? role->primary->ledger.confirmed : role->replica->outbox.settled;
}

void client_hold(struct client *client, size_t position, uint64_t offset) {
    const struct role *role = &client->node->role;
    if (offset <= confirmed_by(role)) return;
    uint64_t sent = role->primary ? role->primary->timeline.end : role->replica->outbox.sent;
    /* What one loop turn writes travels in one batch, so it needs only one hold. */
    struct hold *last = client->hold_count > 0 ? &client->holds[client->hold_count - 1] : NULL;
    if (last && (last->offset >= offset || last->offset > sent || client->hold_count == CLIENT_HOLDS_MAX)) {
        last->offset = MAX(last->offset, offset);
    } else {
        client->holds[client->hold_count++] = (struct hold){position, offset};
    }
}

static bool passes(size_t bytes, int64_t limit) {
    return limit > 0 && bytes > (size_t)limit;
}

bool client_could_not_take(const struct node *node, size_t bytes) {
    return passes(bytes, node->config.client_output_buffer_limit[OUTPUT_PUBSUB].hard);
}

static bool has_too_much_unread(struct client *client) {
    const struct output_limit *limit = &client->node->config.client_output_buffer_limit[OUTPUT_PUBSUB];
    if (client_could_not_take(client->node, client_unsent(client))) return true;
    if (!passes(client_unsent(client), limit->soft)) {
        client->lagging_since = (struct mono_time){0};
        return false;
    }
    if (client->lagging_since.us == 0) client->lagging_since = client->node->now;
    return mono_since(client->node->now, client->lagging_since) > limit->soft_seconds * SECOND;
}

void client_pushed(struct client *client, size_t position) {
    struct node *node = client->node;
    if (node->role.primary && client->pool->service == SERVICE_DATA)
        client_hold(client, position, node->copy.backlog.end);
    if (has_too_much_unread(client) || client->reply.overflowed)
        client_close_over_limit(client, "client-output-buffer-limit for unread messages");
    clients_enforce_budget(client->pool);
    client_needs_attention(client);
}

void client_push_copy(struct client *client, size_t position, const struct reply *shared) {
    client->reply.overflowed |=
        shared->overflowed || client_could_not_take(client->node, shared->bytes.length);
    if (!client->reply.overflowed) reply_raw(&client->reply, buffer_slice(&shared->bytes));
    client_pushed(client, position);
}

/* Returns where the output that may be sent ends. */
static size_t release_holds(struct client *client) {
    size_t released = 0;
    while (released < client->hold_count &&
           client->holds[released].offset <= confirmed_by(&client->node->role))
        released++;
    client->hold_count -= released;
    for (size_t i = 0; i < client->hold_count; i++) client->holds[i] = client->holds[i + released];
    return client->hold_count > 0 ? client->holds[0].position : client->reply.bytes.length;
}

static void count_queued(struct client *client, size_t queued) {
    client->pool->memory.used += queued - client->queued;
    client->queued = queued;
}

struct parts {
    struct slice items[HOST_SEND_PARTS_MAX];
    size_t count, length;
};

static void gather(const struct client *client, size_t end, struct parts *parts) {
    parts->count = parts->length = 0;
    while (client->sent + parts->length < end && parts->count < COUNT_OF(parts->items)) {
        struct slice part = blanks_read(client, client->sent + parts->length, end);
        parts->items[parts->count++] = part;
        parts->length += part.length;
    }
}

static void note_sent(struct client *client, size_t length) {
    client->sent += length;
    client->node->counters.output_bytes += length;
    blanks_release(client, client->sent);
}

static void send_some(struct client *client, size_t end) {
    struct host *host = client->node->host;
    struct parts parts;
    if (UNLIKELY(end - client->sent > SEND_BYTES) && host->offer) {
        gather(client, MIN(end, client->sent + OFFER_BYTES), &parts);
        size_t taken = host->offer(client->socket, parts.items, parts.count);
        note_sent(client, taken);
        if (taken == parts.length) return;
        /* The network is full. A queued byte tells when it has room. */
        if (taken > 0) end = client->sent + 1;
    }
    gather(client, MIN(end, client->sent + SEND_BYTES), &parts);
    host->send(client->socket, parts.items, parts.count);
    note_sent(client, parts.length);
}

/* To move a long blank would cost what it saves. No command runs meanwhile, so none follows it. */
static bool is_worth_moving_up(const struct client *client) {
    size_t unsent = client_unsent(client);
    return client->sent >= unsent && (list_is_empty(&client->blanks) || unsent < CLIENT_OUTPUT_PAUSE);
}

void client_send_output(struct client *client) {
    struct buffer *output = &client->reply.bytes;
    size_t end = release_holds(client);
    while (client->sent < end && client->socket->queued == 0 && !client->socket->failed)
        send_some(client, end);
    count_queued(client, client->socket->queued);
    if (client->sent == output->length) {
        client_recycle_own(client, output);
        client->lagging_since = (struct mono_time){0};
    } else if (is_worth_moving_up(client)) {
        buffer_drop_front(output, client->sent);
        blanks_shift(client, client->sent);
    } else {
        return;
    }
    for (size_t i = 0; i < client->hold_count; i++) client->holds[i].position -= client->sent;
    client->sent = 0;
}

void client_drop_output(struct client *client) {
    blanks_release(client, SIZE_MAX);
    buffer_release(&client->reply.bytes);
    count_queued(client, 0);
    client->sent = 0;
}
