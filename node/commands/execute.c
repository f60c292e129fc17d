#include "node/commands/execute.h"

#include "node/clients/output.h"
#include "node/commands/vetting.h"
#include "node/messages/monitor.h"
#include "node/node.h"
#include "node/shard/routing.h"

enum {
    STACK_ARGUMENTS = 32,
    KEPT_WORDS_MAX = 64 * 1024,
    /* While SLOWLOG wants commands quicker than this, each is timed by itself. */
    SHARED_LAP_US = 1000,
    GATE_FLAGS = READS | WRITES | MAY_WRITE | GROWS | ALL_KEYS,
};

struct call execute_prepare(struct client *client) {
    struct node *node = client->node;
    return (struct call){.reply = &client->reply,
                         .keyspace = &node->copy.keyspace,
                         .wall_offset_ms = &node->copy.clock.wall_offset_ms,
                         .scratch = &node->memory,
                         .words = &node->dispatcher.words,
                         .client = client,
                         .node = node};
}

NEVER_INLINE static unsigned flags_of_runner(const struct call *call, unsigned flags) {
    const struct client *client = call->client;
    if (flags & RUNS_SCRIPT) {
        /* Looking the script up is worth it only if it might have to wait, now or at EXEC. */
        bool may_wait = client->transaction.is_open || verdict_is_wait(gate_check(call->node, flags));
        return may_wait && scripting_declares_no_writes(call) ? flags & ~(unsigned)MAY_WRITE : flags;
    }
    bool watches = client->subscriber.counts[TOPIC_WATCHED_KEY] > 0;
    unsigned queued = client->transaction.is_doomed ? 0 : client->transaction.flags & GATE_FLAGS;
    return flags | queued | (watches ? READS : 0) | ALL_KEYS;
}

static inline unsigned flags_of(const struct call *call) {
    unsigned flags = call->command->flags;
    return LIKELY(!(flags & (RUNS_QUEUE | RUNS_SCRIPT))) ? flags : flags_of_runner(call, flags);
}

static ALWAYS_INLINE bool is_accepted(struct call *call) {
    return vetting_accepts(call) && (LIKELY(!call->keyspace->slots) || routing_accepts(call, flags_of(call)));
}

bool execute_is_brief(const struct call *call) {
    if (!call->command) return false;
    bool is_brief = call->command->flags & (FAST | LINEAR) ||
                    (call->command->flags & RUNS_QUEUE && !call->client->transaction.is_lengthy);
    return is_brief && (uint64_t)call->node->config.slowlog_log_slower_than >= SHARED_LAP_US;
}

/* What every call goes through, wherever it comes from. */
static ALWAYS_INLINE enum status invoke(struct call *call) {
    struct node *node = call->node;
    size_t reply_start = call->reply->bytes.length;
    bool is_monitored = UNLIKELY(!list_is_empty(&node->monitors)) && call->origin != CALL_RETRY;
    if (is_monitored && call->command->flags & RUNS_SCRIPT) monitor_command(call);

    call->database = call->client->database;
    call->words->length = 0;
    enum status status = call->command->handler(call);
    if (UNLIKELY(status != STATUS_OK) && call->client->state == CLIENT_POSTPONED) return status;
    if (UNLIKELY(status != STATUS_OK && status != STATUS_BLOCKED)) {
        call_explain(call, status);
        stats_note_error(call, reply_start, false);
    }
    node->counters.commands += call->origin != CALL_RETRY;

    if (UNLIKELY(call->words->capacity > KEPT_WORDS_MAX)) buffer_release(call->words);
    if (UNLIKELY(call->client->tracker.is_on)) tracking_note_call(call);
    if (is_monitored && !(call->command->flags & RUNS_SCRIPT)) monitor_command(call);
    return status;
}

/* The offset that must be confirmed before the client may see this command's reply. */
static uint64_t dependency_of(const struct call *call, unsigned flags, const struct primary *primary) {
    if (flags & (WRITES | MAY_WRITE | ALL_KEYS)) return primary->copy->backlog.end;
    uint64_t offset = 0;
    for (struct key_walk key = command_keys(call->command, call->args, call->count); key_walk_next(&key);)
        offset = MAX(offset, ledger_key_offset(&primary->ledger, call->hashes[key.at]));
    return offset;
}

/* Leaves the unit open. */
static ALWAYS_INLINE enum status invoke_and_hold(struct call *call, unsigned flags) {
    struct node *node = call->node;
    struct client *client = call->client;
    size_t reply_start = call->reply->bytes.length;
    node->caller = client;
    call->keyspace->is_unobtrusive = client->leaves_no_trace;
    enum status status = invoke(call);
    call->keyspace->is_unobtrusive = false;
    node->caller = NULL;

    const struct primary *primary = node->role.primary;
    if (primary) {
        if (flags & (WRITES | MAY_WRITE)) client->written_offset = node->copy.backlog.end;
        if (primary->ledger.confirmed != node->copy.backlog.end && !primary->async &&
            status != STATUS_BLOCKED)
            client_hold(client, reply_start, dependency_of(call, flags, primary));
    } else if (UNLIKELY(flags & MAY_WRITE)) {
        pubsub_hold_reply(client, reply_start);
    }
    return status;
}

void execute_apply_reply_mode(struct client *client, size_t reply_start) {
    if (client->reply_mode == REPLY_ON) return;
    client->reply.bytes.length = MIN(client->reply.bytes.length, reply_start);
    if (client->reply_mode != REPLY_OFF)
        client->reply_mode = client->reply_mode == REPLY_SKIP_NEXT ? REPLY_SKIP_THIS : REPLY_ON;
}

enum execution execute_request(struct call *call) {
    struct client *client = call->client;
    enum execution outcome = EXECUTION_SKIPPED;
    size_t reply_start = call->reply->bytes.length;
    client->last_command = call->command;
    if (LIKELY(is_accepted(call))) {
        unsigned flags = flags_of(call);
        bool is_queued = UNLIKELY(client->transaction.is_open) && !(flags & UNQUEUED);
        enum verdict verdict =
            client->pool->service == SERVICE_DATA ? gate_admit(call->node, flags) : VERDICT_RUN;
        reply_start = call->reply->bytes.length; /* Making room may have sent it events. */
        if (LIKELY(verdict == VERDICT_RUN && !is_queued)) {
            invoke_and_hold(call, flags);
            if (UNLIKELY(flags & PUSHES)) reply_start = call->reply->bytes.length;
            outcome = EXECUTION_RAN;
        } else if (verdict_is_wait(verdict)) {
            routing_postpone(call, flags);
        } else if (verdict == VERDICT_RUN) {
            transaction_queue(call, flags);
        } else {
            call_fail(call, "%s", verdict_error(verdict));
            vetting_reject(call, reply_start);
        }
    }
    if (UNLIKELY(client->state == CLIENT_POSTPONED)) return EXECUTION_POSTPONED;
    if (UNLIKELY(client->reply_mode != REPLY_ON) && client->state != CLIENT_BLOCKED)
        execute_apply_reply_mode(client, reply_start);
    node_end_unit(call->node);
    return outcome;
}

static void hash_keys(struct call *call, uint64_t *hashes) {
    call->command = call->listed ? call->listed->command : NULL;
    call->hashes = hashes;
    if (!call->command || !command_fits_arity(call->command, call->count)) return;
    for (struct key_walk key = command_keys(call->command, call->args, call->count); key_walk_next(&key);)
        hashes[key.at] = keyspace_key(call->keyspace, 0, call->args[key.at]).hash;
}

static bool invoke_timed(struct call *call) {
    struct host *host = call->node->host;
    bool is_timed = !execute_is_brief(call);
    struct mono_time start = is_timed ? host->now(host) : (struct mono_time){0};
    enum status status = invoke(call);
    int64_t elapsed = is_timed ? mono_since(host->now(host), start) : 0;
    stats_note_lap(call->node, &call->listed, 1, elapsed);
    if (is_timed) stats_note_duration(call, elapsed);
    return status == STATUS_OK;
}

/* Room for `count` items: `few`, or else `spill`, which the caller releases. */
static void *room_for(size_t count, size_t size, void *few, struct buffer *spill) {
    return count <= STACK_ARGUMENTS ? few : buffer_reserve(spill, count * size);
}

/* A script keeps to a ceiling of its own. */
static bool has_room(struct call *call) {
    return call->origin != CALL_IN_TRANSACTION || !(call->command->flags & GROWS) ||
           headroom_admits_queued(call);
}

bool execute_nested(struct call *call) {
    uint64_t few[STACK_ARGUMENTS];
    struct buffer spill = {.memory = call->scratch};
    hash_keys(call, room_for(call->count, sizeof few[0], few, &spill));
    bool succeeded = is_accepted(call) && has_room(call) && invoke_timed(call);
    call->hashes = NULL;
    buffer_release(&spill);
    return succeeded;
}

static bool retry(struct call *call) {
    struct buffer hashes = {.memory = call->scratch};
    hash_keys(call, (void *)buffer_reserve(&hashes, call->count * sizeof(uint64_t)));
    size_t reply_start = call->reply->bytes.length;
    struct host *host = call->node->host;
    bool is_timed = !execute_is_brief(call);
    struct mono_time start = is_timed ? host->now(host) : (struct mono_time){0};
    bool has_replied = !is_accepted(call) || invoke_and_hold(call, call->command->flags) != STATUS_BLOCKED;
    if (is_timed && has_replied) stats_note_duration(call, mono_since(host->now(host), start));
    if (has_replied) execute_apply_reply_mode(call->client, reply_start);
    buffer_release(&hashes);
    if (call->reply->overflowed) client_close_over_limit(call->client, "the limit on a reply");
    node_end_unit(call->node);
    return has_replied;
}

void execute_pack(struct buffer *requests, const struct slice *args, size_t count) {
    pack_append_number(requests, count);
    for (size_t i = 0; i < count; i++) pack_append(requests, args[i]);
}

/* Takes the first request off `requests`, and returns what `run` does for it. */
static bool run_packed(struct call *call, struct slice *requests, bool (*run)(struct call *call)) {
    struct slice few[STACK_ARGUMENTS];
    struct buffer spill = {.memory = call->scratch};
    call->count = pack_number(pack_take(requests));
    assert(call->count > 0);
    struct slice *args = room_for(call->count, sizeof few[0], few, &spill);
    for (size_t i = 0; i < call->count; i++) args[i] = pack_take(requests);
    call->args = args;
    call->listed = catalog_resolve(&call->node->dispatcher.catalogs[SERVICE_DATA], args, call->count);
    bool result = run(call);
    call->args = NULL;
    buffer_release(&spill);
    return result;
}

void execute_queue(const struct call *exec, struct slice requests) {
    struct call call = *exec;
    call.origin = CALL_IN_TRANSACTION;
    while (requests.length > 0) run_packed(&call, &requests, execute_nested);
}

bool execute_retry(struct client *client) {
    struct call call = execute_prepare(client);
    call.origin = CALL_RETRY;
    struct slice request = buffer_slice(&client->blocked_request);
    return run_packed(&call, &request, retry);
}
