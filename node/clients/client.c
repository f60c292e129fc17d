#include "node/clients/client.h"

#include "node/clients/output.h"
#include "node/clients/published.h"
#include "node/node.h"

#include <stdio.h>

enum {
    RESUME_BYTES = 256 * 1024, /* Of one client's waiting input, in one loop turn. */
    KEPT_BUFFER_MAX = 256 * 1024,
    KEPT_BUFFERS_TOTAL = 16 * 1024 * 1024,
    SPARE_BUFFERS_TOTAL = 128 * 1024 * 1024,
    LONG_INPUT = 48 * 1024,
    UNTRUSTED_INPUT_MAX = 1024 * 1024,
};

void client_needs_attention(struct client *client) {
    if (list_is_empty(&client->busy_link)) list_append(&client->pool->busy, &client->busy_link);
}

void client_close(struct client *client) {
    if (client->state == CLIENT_CLOSED) return;
    if (client->state == CLIENT_BLOCKED) blocking_forget(client);
    client->state = CLIENT_CLOSED;
    client->node->host->close(client->socket);
    /* Now, or many clients could each pile up a huge reply within one loop turn. */
    client_drop_output(client);
    client_needs_attention(client);
}

void client_close_over_limit(struct client *client, const char *limit) {
    if (client->state == CLIENT_CLOSED) return;
    if (host_may_warn(client->node->host, &client->pool->quiet_until))
        host_log(client->node->host, LOG_WARNING, "Closed client %s: it passed %s", client->address, limit);
    client_close(client);
}

void client_recycle(struct buffer *buffer) {
    buffer->length = 0;
    if (buffer->capacity > KEPT_BUFFER_MAX || buffer->memory->used > KEPT_BUFFERS_TOTAL)
        buffer_release(buffer);
}

/* Fresh pages cost more than filling them, so a large buffer waits for the next large value. */
void client_recycle_own(struct client *client, struct buffer *buffer) {
    if (UNLIKELY(buffer->capacity > KEPT_BUFFER_MAX) && buffer->memory->used <= SPARE_BUFFERS_TOTAL) {
        buffer->length = 0;
        clients_note_spare_buffer(client->pool);
    } else {
        client_recycle(buffer);
    }
}

void client_release_empty_buffers(struct client *client) {
    if (client->input.length == 0) buffer_release(&client->input);
    if (client->reply.bytes.length == 0) buffer_release(&client->reply.bytes);
}

static size_t reply_limit(const struct config *config) {
    int64_t budget = config->maxmemory_clients, hard = config->client_output_buffer_limit[OUTPUT_NORMAL].hard;
    return (size_t)(budget > 0 && hard > 0 ? MIN(budget, hard) : MAX(budget, hard));
}

/* Returns what is left of `input`. */
static struct slice run_requests(struct client *client, struct slice input) {
    const char *start = input.data;
    client->has_requests = true;
    client->reply.limit = reply_limit(&client->node->config);
    while (client->has_requests && client_can_run(client) && input.data - start < RESUME_BYTES)
        client->has_requests = dispatch_batch(client, &input);
    if (client->reply.overflowed)
        client_close_over_limit(
            client, "the limit on a reply: 1 GB, maxmemory-clients or client-output-buffer-limit");
    clients_enforce_budget(client->pool);
    return input;
}

static void run_waiting_input(struct client *client) {
    struct slice rest = run_requests(client, slice_skip(buffer_slice(&client->input), client->consumed));
    client->consumed = client->input.length - rest.length;
    client->has_waited_in_vain &= client->has_requests;
    if (rest.length == 0) {
        client_recycle_own(client, &client->input);
    } else if (client->consumed >= rest.length) {
        buffer_drop_front(&client->input, client->consumed);
    } else {
        return;
    }
    client->consumed = 0;
}

static void keep_input(struct client *client, struct slice bytes) {
    size_t limit =
        client->authenticated ? (size_t)client->node->config.client_query_buffer_limit : UNTRUSTED_INPUT_MAX;
    if (client->input.length - client->consumed + bytes.length > limit) {
        client_close_over_limit(client, client->authenticated ? "client-query-buffer-limit"
                                                              : "the limit on input before AUTH");
    } else if (client_is_staying(client)) {
        char *room = buffer_reserve(&client->input, bytes.length);
        if (room != bytes.data) slice_copy(room, bytes);
        client->input.length += bytes.length;
        clients_enforce_budget(client->pool);
    }
}

/* Reading goes on while its commands wait: many clients send a whole pipeline before they read a reply. */
static void on_received(void *owner, struct slice bytes) {
    struct client *client = owner;
    client->node->counters.input_bytes += bytes.length;
    client_needs_attention(client);
    if (client->input.length > 0 || bytes.data == client->input.data) {
        keep_input(client, bytes);
        run_waiting_input(client);
    } else {
        struct slice rest = run_requests(client, bytes);
        if (rest.length > 0) keep_input(client, rest);
    }
}

/* A long request is read in place, and so is whatever follows one while its buffer is kept. */
static char *make_room(void *owner, size_t *length) {
    struct client *client = owner;
    struct buffer *input = &client->input;
    bool is_long = input->length - client->consumed >= LONG_INPUT || input->capacity > KEPT_BUFFER_MAX;
    if (!is_long || !client->authenticated) return NULL;
    char *room = buffer_reserve(input, LONG_INPUT);
    *length = MIN(*length, input->capacity - input->length - 1); /* A full buffer would grow, and move. */
    return room;
}

static void on_drained(void *owner) {
    client_needs_attention(owner);
}

static void on_ended(void *owner) {
    struct client *client = owner;
    client->input_ended = true;
    client_needs_attention(client);
}

static const struct socket_events client_events = {on_received, on_drained, on_ended, make_room};

struct client *client_create(struct clients *pool, struct socket *socket, const char *address) {
    struct client *client = memory_allocate(&pool->memory, sizeof *client);
    *client = (struct client){.node = pool->node,
                              .pool = pool,
                              .transaction.queue.memory = &pool->memory,
                              .blocked_request.memory = &pool->memory,
                              .created_at = pool->node->host->now(pool->node->host),
                              .library_name.memory = &pool->memory,
                              .library_version.memory = &pool->memory,
                              .reply.bytes.memory = &pool->memory,
                              .input.memory = &pool->memory,
                              .is_outside = published_carries(pool->node, socket),
                              .socket = socket,
                              .id = ++pool->last_id,
                              .name.memory = &pool->memory};
    snprintf(client->address, sizeof client->address, "%s", address);
    client->active_at = client->created_at;
    list_init(&client->stranger.link);
    acl_log_out(client);
    subscriber_init(&client->subscriber);
    list_init(&client->blanks);
    list_init(&client->busy_link);
    list_init(&client->monitor_link);
    list_append(&pool->all, &client->sibling);
    pool->count++;
    socket->events = &client_events;
    socket->owner = client;
    return client;
}

void client_free(struct client *client) {
    struct clients *pool = client->pool;
    client_close(client);
    tracking_forget(client);
    for (enum topic_kind kind = 0; kind < TOPIC_KINDS; kind++) subscriptions_cancel_all(client, kind);
    list_remove(&client->sibling);
    list_remove(&client->busy_link);
    list_remove(&client->monitor_link);
    list_remove(&client->stranger.link);
    buffer_release(&client->reply.bytes);
    buffer_release(&client->input);
    buffer_release(&client->name);
    buffer_release(&client->library_name);
    buffer_release(&client->library_version);
    buffer_release(&client->transaction.queue);
    buffer_release(&client->blocked_request);
    pool->count--;
    memory_free(&pool->memory, client, sizeof *client);
}

void client_postpone(struct client *client, unsigned command_flags) {
    client_become(client, CLIENT_POSTPONED);
    client->postponed_flags = command_flags;
}

size_t client_footprint(const struct client *client) {
    return client->input.capacity + client->reply.bytes.capacity + client->name.capacity +
           client->library_name.capacity + client->library_version.capacity +
           client->transaction.queue.capacity + client->blocked_request.capacity + client->subscriber.bytes +
           client->queued;
}

/* No error is retried by every client, and a held write may or may not survive. So, after a while without a
 * lease, the connection just closes. Cluster clients do retry CLUSTERDOWN, so they get that for what never
 * ran. */
static struct mono_time await_lease(struct client *client) {
    struct mono_time now = client->node->now;
    if (client->leaseless_since.us == 0) client->leaseless_since = now;
    struct mono_time deadline = mono_add(client->leaseless_since, CLIENT_PATIENCE);
    if (mono_before(now, deadline) && !client->input_ended) return deadline;
    if (client->node->copy.keyspace.slots && client->hold_count == 0 && !client->input_ended) {
        client->has_waited_in_vain = true;
        client->leaseless_since = (struct mono_time){0};
        client_become(client, CLIENT_READY);
    } else {
        client_close(client);
    }
    return deadline;
}

/* Slices that piled up would stall the replicas. */
static bool has_unconfirmed_slice(const struct client *client) {
    const struct primary *primary = client->node->role.primary;
    return client->postponed_flags & BETWEEN_SLICES && primary &&
           primary->ledger.confirmed < MIN(client->written_offset, primary->copy->backlog.end);
}

bool client_is_runnable(const struct client *client) {
    if (client->state == CLIENT_POSTPONED)
        return !verdict_is_wait(gate_check(client->node, client->postponed_flags)) &&
               !has_unconfirmed_slice(client);
    return client->has_requests && client_can_run(client);
}

struct mono_time client_resume(struct client *client) {
    const struct node *node = client->node;
    if (client_is_runnable(client)) {
        client_become(client, CLIENT_READY);
        run_waiting_input(client);
    }
    if (client->state == CLIENT_CLOSED) return MONO_NEVER;

    enum verdict verdict = client->hold_count > 0 ? node->gate.reads : VERDICT_RUN;
    if (client->state == CLIENT_POSTPONED) verdict = gate_check(node, client->postponed_flags);
    if (verdict_is_outage(verdict)) return await_lease(client);
    client->leaseless_since = (struct mono_time){0};

    return client->state == CLIENT_BLOCKED ? client->blocker.until : MONO_NEVER;
}

bool client_flush(struct client *client) {
    if (client->state == CLIENT_BLOCKED) {
        bool timed_out = client->input_ended || !mono_before(client->node->now, client->blocker.until);
        blocking_try(client, timed_out);
        if (client->state == CLIENT_CLOSED) return false;
    }
    client_send_output(client);
    if (client->state == CLIENT_READY && client->input_ended && !client->has_requests)
        client_become(client, CLIENT_LEAVING);
    bool has_left =
        client->state == CLIENT_LEAVING && client_unsent(client) == 0 && client->socket->queued == 0;
    if (has_left || client->socket->failed) client_close(client);
    bool is_polled = client->state == CLIENT_BLOCKED && client->blocker.kind == BLOCKED_ON_ANYTHING;
    return client->state == CLIENT_POSTPONED || is_polled || client->hold_count > 0 ||
           client_is_runnable(client);
}
