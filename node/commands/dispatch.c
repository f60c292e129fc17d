#include "node/commands/dispatch.h"

#include "node/monitor.h"
#include "node/node.h"

#include <ctype.h>

enum {
    BATCH_REQUESTS = 32,
    KEPT_ARGUMENTS_MAX = 64 * 1024,
    FAST_REQUEST_BYTES = 4 * 1024,
};

struct request {
    const struct command *command; /* NULL if unknown. */
    size_t first_argument, count;
    const char *end; /* In the input. */
};

struct batch {
    struct request requests[BATCH_REQUESTS];
    size_t count;
};

void dispatcher_init(struct dispatcher *dispatcher, struct memory *memory) {
    for (enum service service = 0; service < SERVICE_COUNT; service++)
        catalog_init(&dispatcher->catalogs[service], service);
    dispatcher->arguments.memory = memory;
    dispatcher->hashes = (struct buffer){.memory = memory};
}

void dispatcher_release(struct dispatcher *dispatcher) {
    arguments_release(&dispatcher->arguments);
    buffer_release(&dispatcher->hashes);
}

static enum request_result parse_batch(struct client *client, struct slice input, struct batch *batch) {
    struct arguments *arguments = &client->node->dispatcher.arguments;
    arguments_clear(arguments);
    batch->count = 0;
    /* Progress is kept only for a request at the front, since those before it may not all get to run. */
    struct request_progress *progress = &client->progress, later = {0};
    for (; batch->count < BATCH_REQUESTS && arguments_have_room(arguments); progress = &later) {
        size_t first = arguments->count;
        enum request_result result = request_parse(progress, &input, client->authenticated, arguments);
        if (result != REQUEST_WHOLE) return result;
        batch->requests[batch->count++] = (struct request){NULL, first, arguments->count - first, input.data};
    }
    return REQUEST_WHOLE;
}

static bool has_right_arity(const struct command *command, size_t count) {
    return command->arity > 0 ? count == (size_t)command->arity : count >= (size_t)-command->arity;
}

/* One past the last position of a key. */
static size_t keys_end(const struct command *command, size_t count) {
    if (command->keys.first == 0) return 0;
    return command->keys.last < 0 ? count + 1 - (size_t)-command->keys.last
                                  : MIN((size_t)command->keys.last + 1, count);
}

static const struct command *resolve(const struct catalog *catalog, const struct slice *args, size_t count) {
    const struct command *command = catalog_find(catalog, args[0]);
    if (LIKELY(!command || !command->subcommands || count == 1)) return command;
    const struct command *subcommand = catalog_find_subcommand(catalog, command, args[1]);
    return subcommand ? subcommand : command;
}

/* Finds each request's command, and hashes and prefetches its keys. Returns the hashes. */
static const uint64_t *prepare_batch(struct client *client, struct batch *batch) {
    struct dispatcher *dispatcher = &client->node->dispatcher;
    const struct keyspace *keyspace = &client->node->copy.keyspace;
    const struct catalog *catalog = &dispatcher->catalogs[client->pool->service];
    const struct slice *args = dispatcher->arguments.items;
    uint64_t *hashes =
        (void *)buffer_reserve(&dispatcher->hashes, dispatcher->arguments.count * sizeof(uint64_t));
    struct wanted_key wanted[KEYSPACE_PREFETCH_MAX];
    size_t wanted_count = 0;

    for (struct request *request = batch->requests; request < batch->requests + batch->count; request++) {
        if (UNLIKELY(request->count == 0)) continue;
        size_t first = request->first_argument;
        const struct command *command = request->command = resolve(catalog, args + first, request->count);
        if (UNLIKELY(!command)) continue;
        size_t end = first + keys_end(command, request->count);
        for (size_t i = first + (size_t)command->keys.first; i < end; i += (size_t)command->keys.step) {
            hashes[i] = keyspace_key(keyspace, client->database, args[i]).hash;
            if (wanted_count < KEYSPACE_PREFETCH_MAX)
                wanted[wanted_count++] = (struct wanted_key){client->database, hashes[i]};
        }
    }
    keyspace_prefetch(keyspace, wanted, wanted_count);
    return hashes;
}

static void reject_unknown(struct call *call) {
    if (slice_is(call->args[0], "post") || slice_is(call->args[0], "host:")) {
        /* A web page can make a browser send us commands, in the body of an HTTP request. */
        client_close(call->client);
        return;
    }
    struct buffer start = {.memory = call->scratch};
    for (size_t i = 1; i < call->count && start.length < 128; i++)
        buffer_printf(&start, "'%.*s' ", (int)MIN(call->args[i].length, 128 - start.length),
                      call->args[i].data);
    call_fail(call, "ERR unknown command '%.*s'%s%.*s", QUOTED(call->args[0]),
              call->count > 1 ? ", with args beginning with: " : "", (int)start.length,
              buffer_slice(&start).data);
    buffer_release(&start);
}

static void reject_unknown_subcommand(struct call *call) {
    char parent[32] = "";
    for (size_t i = 0; i + 1 < sizeof parent && call->command->name[i]; i++)
        parent[i] = (char)toupper(call->command->name[i]);
    call_fail(call, "ERR unknown subcommand '%.*s'. Try %s HELP.", QUOTED(call->args[1]), parent);
}

/* Whether the request itself is sound, and this connection may make it. If not, the error is written. */
static bool is_acceptable(struct call *call) {
    const struct command *command = call->command;
    const struct client *client = call->client;
    if (UNLIKELY(!command)) {
        reject_unknown(call);
    } else if (UNLIKELY(!has_right_arity(command, call->count))) {
        call_explain(call, STATUS_WRONG_ARITY);
    } else if (UNLIKELY(!command->handler)) {
        reject_unknown_subcommand(call);
    } else if (UNLIKELY(!client->authenticated && !(command->flags & BEFORE_AUTH) &&
                        !clients_may_be_guests(client->pool))) {
        call_fail(call, "NOAUTH Authentication required.");
    } else if (UNLIKELY(client_only_listens(client) && !(command->flags & WHILE_SUBSCRIBED))) {
        call_fail(call,
                  "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
                  "allowed in this context",
                  command->name);
    } else {
        return true;
    }
    return false;
}

/* The offset that must be confirmed before the client may see this command's reply. */
static uint64_t dependency_of(const struct call *call, const struct primary *primary) {
    const struct command *command = call->command;
    uint64_t end = primary->copy->backlog.end, offset = 0;
    if (command->flags & (WRITES | ALL_KEYS)) return end;
    size_t keys = keys_end(command, call->count);
    for (size_t i = (size_t)command->keys.first; i < keys; i += (size_t)command->keys.step)
        offset = MAX(offset, ledger_key_offset(&primary->ledger, call->hashes[i]));
    return offset;
}

static void execute(struct call *call) {
    struct node *node = call->node;
    struct client *client = call->client;
    size_t reply_start = call->reply->bytes.length;
    enum status status = call->command->handler(call);
    if (UNLIKELY(status != STATUS_OK)) call_explain(call, status);
    node->counters.commands++;

    const struct primary *primary = node->role.primary;
    if (primary) {
        if (call->command->flags & WRITES) client->written_offset = node->copy.backlog.end;
        if (primary->ledger.confirmed != node->copy.backlog.end && !primary->async)
            client_hold(client, reply_start, dependency_of(call, primary));
    }
    node_end_unit(node);
    if (UNLIKELY(!list_is_empty(&node->monitors))) monitor_command(call);
}

/* Returns false if the request has to wait. */
static bool run(struct call *call) {
    if (!is_acceptable(call)) return true;
    enum verdict verdict = gate_admit(call->node, call->command->flags);
    if (LIKELY(verdict == VERDICT_RUN)) {
        execute(call);
    } else if (verdict_is_wait(verdict)) {
        client_postpone(call->client, call->command->flags);
        return false;
    } else {
        call_fail(call, "%s", verdict_error(verdict));
    }
    return true;
}

static void run_batch(struct client *client, struct batch *batch, struct slice *input) {
    struct node *node = client->node;
    const uint64_t *hashes = prepare_batch(client, batch);
    node_read_clocks(node);
    struct call call = {.reply = &client->reply,
                        .keyspace = &node->copy.keyspace,
                        .wall_offset_ms = node->copy.clock.wall_offset_ms,
                        .scratch = &node->memory,
                        .client = client,
                        .node = node};
    for (const struct request *request = batch->requests; request < batch->requests + batch->count;
         request++) {
        if (LIKELY(request->count > 0)) {
            call.command = request->command;
            call.args = node->dispatcher.arguments.items + request->first_argument;
            call.hashes = hashes + request->first_argument;
            call.count = request->count;
            call.database = client->database;
            if (!run(&call)) return;
            /* Large replies need no such test: they end the batch. */
            bool was_fast = call.command && call.command->flags & FAST &&
                            request->end - input->data <= FAST_REQUEST_BYTES;
            if (!was_fast && request + 1 < batch->requests + batch->count) node_read_clocks(node);
        }
        *input = slice_skip(*input, (size_t)(request->end - input->data));
        if (UNLIKELY(!client_can_run(client))) return;
    }
}

bool dispatch_batch(struct client *client, struct slice *input) {
    struct dispatcher *dispatcher = &client->node->dispatcher;
    struct batch batch;
    enum request_result result = parse_batch(client, *input, &batch);
    if (batch.count > 0) {
        run_batch(client, &batch, input);
    } else if (result == REQUEST_INVALID) {
        struct call call = {.reply = &client->reply, .scratch = &client->node->memory};
        call_fail(&call, "ERR Protocol error: %s", dispatcher->arguments.problem);
        client_become(client, CLIENT_LEAVING);
    }
    if (UNLIKELY(dispatcher->arguments.capacity > KEPT_ARGUMENTS_MAX)) dispatcher_release(dispatcher);
    return batch.count > 0 && input->length > 0;
}
