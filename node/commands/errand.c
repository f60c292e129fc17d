#include "node/commands/errand.h"

#include "node/commands/client.h"
#include "node/commands/execute.h"
#include "node/node.h"

#include <stdlib.h>

struct job {
    struct disk_job disk_job;
    struct errand errand;
    const struct errand_steps *steps;
    struct memory memory;
    struct node *node;
    uint64_t client_id;
    bool succeeded;
};

/* The job's end writes the reply. A client that has finished sending is not kept waiting for that. */
static bool reply_if_cut_short(struct client *client, bool timed_out) {
    if (timed_out) reply_error(&client->reply, SLICE("ERR the work goes on, but this connection has ended"));
    return timed_out;
}

static struct client *find_asker(const struct job *job) {
    struct client *client = client_with_id(&job->node->clients, (int64_t)job->client_id);
    bool waits = client && client->state == CLIENT_BLOCKED && client->blocker.try_reply == reply_if_cut_short;
    return waits ? client : NULL;
}

static void work(struct disk_job *disk_job, const struct disk *disk) {
    struct job *job = CONTAINER_OF(disk_job, struct job, disk_job);
    job->succeeded = job->steps->work(&job->errand, disk);
}

static void conclude(struct job *job) {
    struct client *asker = find_asker(job);
    if (asker) blocking_end(asker);
    if (job->succeeded && job->steps->conclude)
        job->succeeded = job->steps->conclude(&job->errand, job->node, asker);
    struct slice problem = buffer_slice(&job->errand.problem);
    if (!job->succeeded) host_log(job->node->host, LOG_WARNING, "%.*s", (int)problem.length, problem.data);
    if (!asker) return;
    client_needs_attention(asker);
    size_t reply_start = asker->reply.bytes.length;
    if (job->succeeded) {
        reply_ok(&asker->reply);
    } else {
        call_fail(&(struct call){.reply = &asker->reply, .scratch = &job->memory}, "ERR %.*s",
                  (int)problem.length, problem.data);
    }
    execute_apply_reply_mode(asker, reply_start);
}

static void finish(struct disk_job *disk_job, bool is_abandoned) {
    struct job *job = CONTAINER_OF(disk_job, struct job, disk_job);
    if (!is_abandoned) conclude(job);
    buffer_release(&job->errand.text);
    buffer_release(&job->errand.problem);
    free(job);
}

enum status errand_start(struct call *call, const struct errand_steps *steps) {
    struct node *node = call->node;
    if (!node->disk) return call_fail(call, "ERR This node has no files");
    struct job *job = memory_or_abort(malloc(sizeof *job));
    *job = (struct job){{work, finish}, {node->config}, steps, .node = node, .client_id = call->client->id};
    job->errand.text.memory = job->errand.problem.memory = &job->memory;
    users_format(&node->acl.users, &job->errand.text);
    blocking_begin(call->client, (struct blocker){reply_if_cut_short, MONO_NEVER});
    node->disk->submit(node->disk, &job->disk_job);
    return STATUS_OK;
}
