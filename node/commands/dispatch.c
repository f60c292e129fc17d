#include "node/commands/dispatch.h"

#include "node/commands/execute.h"
#include "node/node.h"

enum {
    BATCH_REQUESTS = DICTIONARY_PREFETCH_MAX,
    KEPT_ARGUMENTS_MAX = 64 * 1024,
};

struct request {
    struct catalog_entry *listed; /* NULL if unknown. */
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
    dispatcher->hashes = dispatcher->words = (struct buffer){.memory = memory};
}

void dispatcher_release(struct dispatcher *dispatcher) {
    arguments_release(&dispatcher->arguments);
    buffer_release(&dispatcher->hashes);
    buffer_release(&dispatcher->words);
}

HOT NEVER_INLINE static enum request_result parse_batch(struct client *client, struct slice input,
                                                        struct batch *batch) {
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

/* In a large dictionary, finding the element misses the cache as often as finding a key does. */
NEVER_INLINE static void prefetch_elements(const struct client *client, const struct batch *batch,
                                           const uint64_t *hashes) {
    struct wanted_element wanted[BATCH_REQUESTS];
    size_t count = 0;
    for (const struct request *request = batch->requests; request < batch->requests + batch->count;
         request++) {
        const struct command *command = request->listed ? request->listed->command : NULL;
        if (!command || !command->element || !command_fits_arity(command, request->count)) continue;
        const struct slice *args = client->node->dispatcher.arguments.items + request->first_argument;
        struct key key = {args[1], hashes[request->first_argument + 1], client->database};
        const struct entry *entry =
            keyspace_find_stored(&client->node->copy.keyspace, key, &(struct item){0});
        if (entry && entry_object(entry) && entry->type >= VALUE_SET && entry->type <= VALUE_HASH)
            wanted[count++] = (struct wanted_element){
                entry, args[command->element < 0 ? request->count - 1 : (size_t)command->element]};
    }
    dictionary_prefetch(wanted, count);
}

/* The keys of a batch, as far as they are worth fetching ahead. */
struct fetch {
    struct wanted_key keys[KEYSPACE_PREFETCH_MAX];
    size_t count;
};

static inline uint64_t hash_and_want(const struct client *client, struct slice name, struct fetch *fetch) {
    uint64_t hash = keyspace_key(&client->node->copy.keyspace, client->database, name).hash;
    if (LIKELY(fetch->count < KEYSPACE_PREFETCH_MAX))
        fetch->keys[fetch->count++] = (struct wanted_key){client->database, hash};
    return hash;
}

/* Finds each request's command, and hashes and prefetches its keys. Returns the hashes. */
HOT NEVER_INLINE static const uint64_t *prepare_batch(struct client *client, struct batch *batch) {
    struct dispatcher *dispatcher = &client->node->dispatcher;
    const struct catalog *catalog = &dispatcher->catalogs[client->pool->service];
    const struct slice *args = dispatcher->arguments.items;
    uint64_t *hashes =
        (void *)buffer_reserve(&dispatcher->hashes, dispatcher->arguments.count * sizeof(uint64_t));
    struct fetch fetch;
    fetch.count = 0;
    bool names_elements = false;

    for (struct request *request = batch->requests, *end = request + batch->count; request < end; request++) {
        size_t first = request->first_argument, count = request->count;
        if (UNLIKELY(count == 0)) continue;
        const struct catalog_entry *listed = request->listed = catalog_resolve(catalog, args + first, count);
        if (UNLIKELY(!listed || !command_fits_arity(listed->command, count))) continue;
        names_elements |= listed->command->element != 0;
        if (LIKELY(listed->has_one_key)) {
            hashes[first + 1] = hash_and_want(client, args[first + 1], &fetch);
            continue;
        }
        for (struct key_walk key = command_keys(listed->command, args + first, count); key_walk_next(&key);)
            hashes[first + key.at] = hash_and_want(client, args[first + key.at], &fetch);
    }
    keyspace_prefetch(&client->node->copy.keyspace, fetch.keys, fetch.count);
    if (names_elements && batch->count > 1) prefetch_elements(client, batch, hashes);
    return hashes;
}

/* The commands that have run since the last clock reading. */
struct lap {
    struct mono_time began_at;
    size_t count;
    struct catalog_entry *entries[BATCH_REQUESTS];
};

static int64_t end_lap(struct node *node, struct lap *lap) {
    node_read_clocks(node);
    int64_t elapsed = mono_since(node->now, lap->began_at);
    stats_note_lap(node, lap->entries, lap->count, elapsed);
    lap->began_at = node->now;
    lap->count = 0;
    return elapsed;
}

/* Returns false if the request has to wait. */
static bool run(struct call *call, size_t request_bytes, struct lap *lap) {
    bool is_brief = execute_is_brief(call) && request_bytes <= LAP_BYTES;
    if (!is_brief && lap->count > 0) end_lap(call->node, lap);
    size_t reply_start = call->reply->bytes.length;
    enum execution execution = execute_request(call);
    if (execution != EXECUTION_RAN) return execution != EXECUTION_POSTPONED;
    lap->entries[lap->count++] = call->listed;
    if (!is_brief || call->reply->bytes.length - reply_start > LAP_BYTES)
        stats_note_duration(call, end_lap(call->node, lap));
    return true;
}

static void run_batch(struct client *client, struct batch *batch, struct slice *input) {
    struct node *node = client->node;
    const uint64_t *hashes = prepare_batch(client, batch);
    node_read_clocks(node);
    struct lap lap;
    lap.began_at = client->active_at = node->now;
    lap.count = 0;
    struct call call = execute_prepare(client);
    for (const struct request *request = batch->requests; request < batch->requests + batch->count;
         request++) {
        size_t request_bytes = (size_t)(request->end - input->data);
        if (LIKELY(request->count > 0)) {
            call.listed = request->listed;
            call.command = call.listed ? call.listed->command : NULL;
            call.args = node->dispatcher.arguments.items + request->first_argument;
            call.hashes = hashes + request->first_argument;
            call.count = request->count;
            if (!run(&call, request_bytes, &lap)) break;
        }
        *input = slice_skip(*input, request_bytes);
        if (UNLIKELY(!client_can_run(client))) break;
    }
    if (lap.count > 0)
        stats_note_lap(node, lap.entries, lap.count, mono_since(node->host->now(node->host), lap.began_at));
}

void dispatch_refuse_input(struct client *client, const struct arguments *arguments) {
    struct call call = {.reply = &client->reply, .scratch = &client->node->memory};
    call_fail(&call, "ERR Protocol error: %s", arguments->problem);
    client_become(client, CLIENT_LEAVING);
}

bool dispatch_batch(struct client *client, struct slice *input) {
    if (UNLIKELY(scripting_is_busy(client->node))) return scripting_dispatch_busy(client, input);
    struct dispatcher *dispatcher = &client->node->dispatcher;
    struct batch batch;
    enum request_result result = parse_batch(client, *input, &batch);
    if (batch.count > 0) {
        run_batch(client, &batch, input);
    } else if (result == REQUEST_INVALID) {
        dispatch_refuse_input(client, &dispatcher->arguments);
    }
    if (UNLIKELY(dispatcher->arguments.capacity > KEPT_ARGUMENTS_MAX)) dispatcher_release(dispatcher);
    return batch.count > 0 && input->length > 0;
}
