#include "node/scripting/overrun.h"

#include "node/commands/execute.h"
#include "node/commands/vetting.h"
#include "node/node.h"

#include <inttypes.h>

#define BUSY_ERROR "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
#define ROUND_INTERVAL (5 * MILLISECOND)
#define STOP_PATIENCE (5 * SECOND) /* A signal is noticed by then, whatever the threshold. */
#define STUCK_MARGIN SECOND

/* Whether the cluster is about to take this loop for stuck. All the scripts of one loop turn share the time.
 */
static bool is_overdue(const struct node *node, struct mono_time now) {
    const struct role *role = &node->role;
    return role->clustered && mono_since(now, role->report.made_at) >
                                  STUCK_AFTER - STUCK_MARGIN + heartbeat_interval(&role->endpoint);
}

const char *overrun_begin(struct scripting *scripting, struct run *run) {
    const struct node *node = scripting->node;
    run->began_at = call_is_nested(run->call) ? node->host->now(node->host) : node->now;
    run->last_client_id = node->clients.last_id;
    return scripting->is_stopping || is_overdue(node, run->began_at) ? BUSY_ERROR : NULL;
}

void overrun_end(struct scripting *scripting, struct run *run) {
    if (!run->busy_arguments) return;
    struct node *node = scripting->node;
    host_log(node->host, LOG_WARNING, "Script %s is over, after %" PRId64 " ms", run->script->name,
             mono_since(node->host->now(node->host), run->began_at) / MILLISECOND);
    arguments_release(run->busy_arguments);
    memory_free(&node->memory, run->busy_arguments, sizeof *run->busy_arguments);
}

static void become_busy(struct node *node, struct run *run) {
    host_log(node->host, LOG_WARNING,
             "Script %s from %s has passed busy-reply-threshold. SCRIPT KILL ends it", run->script->name,
             run->call->client->address);
    run->busy_arguments = memory_allocate(&node->memory, sizeof *run->busy_arguments);
    run->busy_arguments->memory = &node->memory;
}

bool scripting_is_busy(const struct node *node) {
    return node->scripting && node->scripting->run && node->scripting->run->busy_arguments;
}

static void answer(struct call *call) {
    size_t reply_start = call->reply->bytes.length;
    if (!vetting_accepts(call)) return;
    unsigned flags = call->command->flags;
    if (!(flags & WHILE_BUSY)) {
        call_fail(call, BUSY_ERROR);
        vetting_reject(call, reply_start);
    } else if (call->client->transaction.is_open && !(flags & UNQUEUED)) {
        transaction_queue(call, flags);
    } else {
        struct shard_time now = call->keyspace->now; /* SHUTDOWN reads the clock. */
        call->origin = CALL_IN_TRANSACTION;          /* So that it is never made to wait. */
        execute_nested(call);
        call->keyspace->now = now;
    }
}

bool scripting_dispatch_busy(struct client *client, struct slice *input) {
    struct node *node = client->node;
    struct arguments *arguments = node->scripting->run->busy_arguments;
    struct call call = execute_prepare(client);
    arguments_clear(arguments);
    enum request_result result = request_parse(&client->progress, input, client->authenticated, arguments);
    if (result == REQUEST_INVALID) dispatch_refuse_input(client, arguments);
    if (result == REQUEST_WHOLE && arguments->count > 0) {
        call.args = arguments->items;
        call.count = arguments->count;
        call.listed = catalog_resolve(&node->dispatcher.catalogs[SERVICE_DATA], call.args, call.count);
        call.command = call.listed ? call.listed->command : NULL;
        answer(&call);
    }
    return result == REQUEST_WHOLE && input->length > 0;
}

/* The script's own client is not read, since the running command's arguments lie in its input. */
static void list_sockets(const struct node *node, const struct run *run, struct buffer *sockets) {
    LIST_EACH(sibling, &node->clients.all) {
        struct client *client = client_at(sibling);
        if (client != run->call->client && client_can_run(client) && !client->input_ended &&
            client->reply_mode == REPLY_ON)
            buffer_append(sockets, (struct slice){(const char *)&client->socket, sizeof(struct socket *)});
    }
}

static void flush_clients(struct node *node, const struct run *run) {
    LIST_EACH(link, &node->clients.busy) {
        struct client *client = CONTAINER_OF(link, struct client, busy_link);
        if (client == run->call->client || client->state == CLIENT_BLOCKED) continue;
        if (client->state != CLIENT_CLOSED) client_flush(client);
        /* Or clients that keep reconnecting would leave no place for the one that brings SCRIPT KILL. */
        if (client->state == CLIENT_CLOSED && client->id > run->last_client_id) client_free(client);
    }
}

/* Returns whether the node is to stop. */
static bool serve_round(struct node *node, const struct run *run) {
    struct buffer sockets = {.memory = &node->memory};
    if (run->busy_arguments) list_sockets(node, run, &sockets);
    bool is_signalled =
        node->host->poll_aside &&
        node->host->poll_aside(node->host, (void *)sockets.data, sockets.length / sizeof(struct socket *));
    buffer_release(&sockets);
    if (run->busy_arguments) flush_clients(node, run);
    return is_signalled || orders_are_stopping(&node->orders);
}

/* Half a script must reach neither a replica nor the stop file. So if it has written, the node can only go as
 * in a crash, which is harmless if a replica has all that was acknowledged. Returns false if it has to wait.
 */
static bool give_way_to_stop(struct node *node, struct run *run) {
    if (!run->has_written) return true;
    bool has_heir = node->role.primary && mandate_shard(&node->role.mandate)->replica_count > 0;
    if (has_heir || node->orders.discards_data) return node->stopped = node->orders.discards_data = true;
    if (!run->busy_arguments) become_busy(node, run);
    return false;
}

const char *overrun_supervise(struct sandbox *sandbox) {
    struct scripting *scripting = CONTAINER_OF(sandbox, struct scripting, sandbox);
    struct node *node = scripting->node;
    struct run *run = scripting->run;
    struct mono_time now = node->host->now(node->host);
    int64_t elapsed = mono_since(now, run->began_at), threshold_ms = node->config.busy_reply_threshold;
    /* A short script that began just before the time was up may still finish. */
    if (elapsed > STUCK_MARGIN / 2 && is_overdue(node, now))
        return "ERR Script stopped: it ran so long that this node would have been taken for dead.";
    if (!run->busy_arguments && threshold_ms > 0 && elapsed / MILLISECOND >= threshold_ms)
        become_busy(node, run);
    if ((!run->busy_arguments && elapsed < STOP_PATIENCE) || mono_before(now, run->next_round)) return NULL;

    bool was_stopping = scripting->is_stopping;
    scripting->is_stopping = serve_round(node, run);
    run->next_round = mono_add(node->host->now(node->host), ROUND_INTERVAL);
    if (scripting->is_stopping && give_way_to_stop(node, run))
        return "ERR Script stopped: the server is shutting down.";
    if (scripting->is_stopping && !was_stopping)
        host_log(node->host, LOG_WARNING,
                 "The stop waits for script %s, which has written to the only copy of the data. SCRIPT KILL "
                 "FORCE keeps its writes so far, and SHUTDOWN NOSAVE keeps no data",
                 run->script->name);
    return run->is_killed ? "ERR Script killed by user with SCRIPT KILL..." : NULL;
}

enum status scripting_kill(struct call *call, bool force) {
    if (!scripting_is_busy(call->node)) return call_fail(call, "NOTBUSY No scripts in execution right now.");
    struct run *run = call->node->scripting->run;
    if (run->has_written && !force)
        return call_fail(call,
                         "UNKILLABLE Sorry the script already executed write commands against the dataset. "
                         "Wait for it, or use SCRIPT KILL FORCE, which keeps those writes.");
    run->is_killed = true;
    reply_ok(call->reply);
    return STATUS_OK;
}
