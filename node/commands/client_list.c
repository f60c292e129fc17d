/* Finding connections, to describe or to close them. */
#include "node/commands/client.h"
#include "node/node.h"

#include <inttypes.h>

enum client_type {
    TYPE_ANY,
    TYPE_NORMAL,
    TYPE_PUBSUB,
    TYPE_PEER, /* Nodes talk on a port of their own, so no client is one. */
};

/* What is zero lets every connection through. */
struct filter {
    enum client_type type;
    int64_t id, age_over;
    const struct slice *address, *own_address, *user;
    const struct client *spared;
};

struct client *client_with_id(const struct clients *pool, int64_t id) {
    LIST_EACH(sibling, &pool->all) {
        struct client *client = client_at(sibling);
        if (client->id == (uint64_t)id) return client->state == CLIENT_CLOSED ? NULL : client;
    }
    return NULL;
}

static int64_t seconds_since(const struct client *client, struct mono_time then) {
    return MAX(mono_since(client->node->now, then), 0) / SECOND;
}

static struct socket_facts facts_of(const struct client *client) {
    const struct host *host = client->node->host;
    bool can_ask = host->describe && client->state != CLIENT_CLOSED;
    return can_ask ? host->describe(client->socket) : (struct socket_facts){"?", .descriptor = -1};
}

static void append_flags(const struct client *client, struct buffer *text) {
    const struct {
        char letter;
        bool is_set;
    } flags[] = {
        {'O', !list_is_empty(&client->monitor_link)},
        {'P', client->channel_count > 0},
        {'x', client->transaction.is_open},
        {'b', client->state == CLIENT_BLOCKED || client->state == CLIENT_POSTPONED},
        {'t', client->tracker.is_on},
        {'R', client->tracker.lost_message},
        {'B', client->tracker.wishes.mode == TRACK_PREFIXES},
        {'d', client->transaction.is_spoiled},
        {'c', client->state == CLIENT_LEAVING},
        {'r', client->reads_replicas},
        {'e', client->is_unevictable},
        {'T', client->leaves_no_trace},
    };
    size_t start = text->length;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].is_set) buffer_append(text, (struct slice){&flags[i].letter, 1});
    if (text->length == start) buffer_append(text, SLICE("N"));
}

static void append_field(struct buffer *text, const char *name, struct slice value) {
    buffer_printf(text, " %s=", name);
    buffer_append(text, value);
}

void client_describe(const struct client *client, struct buffer *text) {
    const size_t *counts = client->subscriber.counts;
    const struct transaction *transaction = &client->transaction;
    size_t queued = client->state == CLIENT_CLOSED ? 0 : client->socket->queued;
    struct socket_facts socket = facts_of(client);
    buffer_printf(text, "id=%" PRIu64 " addr=%s laddr=%s fd=%d", client->id, client->address,
                  socket.own_address, socket.descriptor);
    append_field(text, "name", buffer_slice(&client->name));
    buffer_printf(text, " age=%" PRId64 " idle=%" PRId64 " flags=", seconds_since(client, client->created_at),
                  seconds_since(client, client->active_at));
    append_flags(client, text);
    buffer_printf(text, " db=%u sub=%zu psub=%zu ssub=%zu multi=%" PRId64 " watch=%zu", client->database,
                  counts[TOPIC_CHANNEL], counts[TOPIC_PATTERN], counts[TOPIC_SHARD_CHANNEL],
                  transaction->is_open ? (int64_t)transaction->count : -1, counts[TOPIC_WATCHED_KEY]);
    buffer_printf(text, " qbuf=%zu qbuf-free=%zu argv-mem=%zu multi-mem=%zu",
                  client->input.length - client->consumed, client->input.capacity - client->input.length,
                  client->blocked_request.length, transaction->queue.length);
    buffer_printf(text, " rbs=%zu rbp=%zu obl=%zu oll=0 omem=%zu tot-mem=%zu events=%s cmd=%s",
                  client->reply.bytes.capacity, client->reply.bytes.length, client_unsent(client),
                  client_unsent(client) + queued, sizeof *client + client_footprint(client),
                  queued > 0 ? "rw" : "r", client->last_command ? client->last_command->name : "NULL");
    append_field(text, "user", acl_user_name(client));
    buffer_printf(text, " redir=%" PRId64 " resp=%d", tracking_redirect_of(&client->tracker),
                  client->reply.resp3 ? 3 : 2);
    append_field(text, "lib-name", buffer_slice(&client->library_name));
    append_field(text, "lib-ver", buffer_slice(&client->library_version));
}

static bool fits(const struct client *client, const struct filter *filter) {
    enum client_type type = client->channel_count > 0 ? TYPE_PUBSUB : TYPE_NORMAL;
    return client->state != CLIENT_CLOSED && client != filter->spared &&
           (!filter->type || filter->type == type) && (!filter->id || (uint64_t)filter->id == client->id) &&
           (!filter->age_over || seconds_since(client, client->created_at) >= filter->age_over) &&
           (!filter->address || slice_equal(*filter->address, slice_of(client->address))) &&
           (!filter->own_address ||
            slice_equal(*filter->own_address, slice_of(facts_of(client).own_address))) &&
           (!filter->user || slice_equal(*filter->user, acl_user_name(client)));
}

static enum status parse_type(struct call *call, struct slice word, enum client_type *type) {
    bool is_peer = slice_is(word, "master") || slice_is(word, "replica") || slice_is(word, "slave");
    *type = slice_is(word, "normal")   ? TYPE_NORMAL
            : slice_is(word, "pubsub") ? TYPE_PUBSUB
            : is_peer                  ? TYPE_PEER
                                       : TYPE_ANY;
    return *type ? STATUS_OK : call_fail(call, "ERR Unknown client type '%.*s'", QUOTED(word));
}

static void append_line(struct buffer *text, const struct client *client) {
    client_describe(client, text);
    buffer_append(text, SLICE("\n"));
}

enum status client_info(struct call *call) {
    append_line(call->words, call->client);
    reply_verbatim(call->reply, buffer_slice(call->words));
    return STATUS_OK;
}

static enum status list_by_id(struct call *call) {
    for (size_t i = 3; i < call->count && call->words->length <= REPLY_MAX; i++) {
        int64_t id;
        if (!number_parse(call->args[i], &id)) return call_fail(call, "ERR Invalid client ID");
        const struct client *client = client_with_id(call->client->pool, id);
        if (client) append_line(call->words, client);
    }
    return STATUS_OK;
}

static enum status list_by_type(struct call *call) {
    struct filter filter = {0};
    if (call->count == 4 && slice_is(call->args[2], "type")) {
        TRY(parse_type(call, call->args[3], &filter.type));
    } else if (call->count != 2) {
        return STATUS_SYNTAX;
    }
    LIST_EACH(sibling, &call->client->pool->all)
        if (fits(client_at(sibling), &filter)) append_line(call->words, client_at(sibling));
    return STATUS_OK;
}

enum status client_list(struct call *call) {
    TRY(call->count > 3 && slice_is(call->args[2], "id") ? list_by_id(call) : list_by_type(call));
    reply_verbatim(call->reply, buffer_slice(call->words));
    return STATUS_OK;
}

static enum status parse_condition(struct call *call, size_t position, struct filter *filter) {
    struct slice name = call->args[position];
    const struct slice *value = &call->args[position + 1];
    if (slice_is(name, "type")) return parse_type(call, *value, &filter->type);
    if (slice_is(name, "id")) {
        if (!number_parse(*value, &filter->id) || filter->id <= 0)
            return call_fail(call, "ERR client-id should be greater than 0");
    } else if (slice_is(name, "maxage")) {
        if (!number_parse(*value, &filter->age_over))
            return call_fail(call, "ERR maxage is not an integer or out of range");
        if (filter->age_over <= 0) return call_fail(call, "ERR maxage should be greater than 0");
    } else if (slice_is(name, "addr")) {
        filter->address = value;
    } else if (slice_is(name, "laddr")) {
        filter->own_address = value;
    } else if (slice_is(name, "user")) {
        if (!users_find(&call->node->acl.users, *value))
            return call_fail(call, "ERR No such user '%.*s'", QUOTED(*value));
        filter->user = value;
    } else if (slice_is(name, "skipme") && (slice_is(*value, "yes") || slice_is(*value, "no"))) {
        filter->spared = slice_is(*value, "yes") ? call->client : NULL;
    } else {
        return STATUS_SYNTAX;
    }
    return STATUS_OK;
}

static int64_t close_fitting(const struct call *call, const struct filter *filter) {
    int64_t count = 0;
    LIST_EACH(sibling, &call->client->pool->all) {
        struct client *client = client_at(sibling);
        if (!fits(client, filter)) continue;
        count++;
        if (client == call->client) {
            client_become(client, CLIENT_LEAVING);
        } else {
            client_close(client);
        }
    }
    return count;
}

enum status client_kill(struct call *call) {
    if (call->count == 3) {
        if (close_fitting(call, &(struct filter){.address = &call->args[2]}) == 0)
            return call_fail(call, "ERR No such client");
        reply_ok(call->reply);
        return STATUS_OK;
    }
    struct filter filter = {.spared = call->client};
    for (size_t i = 2; i < call->count; i += 2)
        TRY(i + 1 < call->count ? parse_condition(call, i, &filter) : STATUS_SYNTAX);
    reply_integer(call->reply, close_fitting(call, &filter));
    return STATUS_OK;
}
