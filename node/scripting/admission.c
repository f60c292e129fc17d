#include "node/scripting/admission.h"

#include "node/node.h"
#include "node/scripting/shebang.h"

enum {
    OVERSHOOT_SHARE = 10 /* A script may pass maxmemory by one part in this many. */
};

/* With one more record of the largest size, a replica still takes the unit in one batch. */
#define RECORDED_MAX (512 * MIB)

/* All that piles up until the unit ends: its records and messages, and the notes for its follow-ups. Reads
 * add to it too, with keymiss events and tracked keys. */
static uint64_t recorded_bytes(const struct run *run) {
    const struct node *node = run->call->node;
    const struct client *client = run->call->client;
    return node->copy.backlog.end + node->pubsub.undelivered.length + node->tracking.broadcasts.length +
           node->blocking.changed_keys.length + node->ttl_enforcer.noted.length +
           node->lost_ttls.noted.length + node->expiry_stream.noted.length + client->subscriber.bytes +
           client->tracker.stale_keys.length;
}

static const char *refusal_of_writes(const struct node *node) {
    enum verdict verdict = node->gate.writes;
    return verdict == VERDICT_RUN ? NULL
                                  : verdict_error(verdict_is_wait(verdict) ? VERDICT_READ_ONLY : verdict);
}

static void set_memory_limits(struct run *run) {
    const struct call *call = run->call;
    struct memory_limit limit = node_memory_limit(call->node);
    run->recorded_before = recorded_bytes(run);
    if (limit.bytes == 0) return;
    bool allows_oom = run->script->flags & SCRIPT_ALLOW_OOM;
    /* The gate has just evicted what it could, unless earlier commands of a transaction came between. */
    run->is_refused_growth = !allows_oom && reclaim_is_needed(call->keyspace, limit) &&
                             (!call_is_nested(call) || limit.policy == EVICT_NOTHING);
    size_t base = allows_oom ? MAX(limit.bytes, call->keyspace->heap.used) : limit.bytes;
    run->memory_ceiling = base + MAX(limit.bytes / OVERSHOOT_SHARE, MIB);
}

const char *admission_begin(struct run *run) {
    unsigned flags = run->script->flags;
    bool is_read_only_call = !(run->call->command->flags & MAY_WRITE);
    run->may_write = !is_read_only_call && !(flags & SCRIPT_NO_WRITES);
    set_memory_limits(run);
    if (flags & SCRIPT_NO_CLUSTER && run->call->node->config.cluster_enabled)
        return "ERR Can not run script on cluster, 'no-cluster' flag is set.";
    if (!(flags & SCRIPT_DECLARED) || flags & SCRIPT_NO_WRITES) return NULL;
    if (is_read_only_call) return "ERR Can not execute a script with write flag using *_ro command.";
    const char *refusal = refusal_of_writes(run->call->node);
    return !refusal && run->is_refused_growth ? verdict_error(VERDICT_OUT_OF_MEMORY) : refusal;
}

/* A script that has written is let finish, within reason. No living key is evicted, since it may have read
 * that key. */
static bool has_room(const struct run *run) {
    if (run->is_refused_growth && !run->has_written) return false;
    return headroom_is_within(run->call->keyspace, run->memory_ceiling);
}

static const char *check_write(const struct run *run, unsigned flags) {
    if (!run->may_write) return "ERR Write commands are not allowed from read-only scripts.";
    const struct node *node = run->call->node;
    if (flags & WRITES && node->gate.writes != VERDICT_RUN) return refusal_of_writes(node);
    return flags & GROWS && !has_room(run) ? verdict_error(VERDICT_OUT_OF_MEMORY) : NULL;
}

const char *admission_check(const struct run *run, const struct command *command) {
    unsigned flags = command->flags;
    if (flags & NOT_IN_SCRIPT) return "ERR This Redis command is not allowed from script";
    const char *refusal = flags & (WRITES | MAY_WRITE) ? check_write(run, flags) : NULL;
    if (refusal) return refusal;
    size_t most = MIN((size_t)run->call->node->config.maxmemory_scripts, RECORDED_MAX);
    if (recorded_bytes(run) > run->recorded_before + most)
        return "OOM the script has made more changes than 'maxmemory-scripts' lets one unit hold.";
    return NULL;
}
