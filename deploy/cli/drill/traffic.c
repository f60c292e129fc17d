#include "deploy/cli/drill/traffic.h"

#include "deploy/cli/system.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    WRITE_BATCH = 8,
    READ_BATCH = 12,
    SWEEP_BATCH = 500,
};

#define WRITE_PAUSE (2 * MILLISECOND)
#define READ_PAUSE (4 * MILLISECOND)
#define WATCH_PAUSE (20 * MILLISECOND)

struct key_name {
    char text[64];
};

static struct key_name name_key(const struct traffic *traffic, size_t key) {
    struct key_name name;
    snprintf(name.text, sizeof name.text, "%s%zu", traffic->prefix, key);
    return name;
}

static void queue_write(struct worker *worker, struct write write) {
    struct key_name key = name_key(worker->traffic, write.key);
    if (write.is_second && write.plot == PLOT_DELETED) {
        remote_queue(&worker->remote, 2, (const char *[]){"DEL", key.text});
        return;
    }
    struct line ttl = line_of("%" PRId64, (write.plot == PLOT_EXPIRING ? SHORT_TTL : LONG_TTL) / MILLISECOND);
    remote_queue(&worker->remote, 5,
                 (const char *[]){"SET", key.text, write.is_second ? "2" : "1", "PX", ttl.text});
}

static bool write_batch(struct worker *worker) {
    struct traffic *traffic = worker->traffic;
    struct write writes[WRITE_BATCH];
    for (size_t i = 0; i < WRITE_BATCH; i++) {
        writes[i] = journal_next_write(&traffic->journal, now());
        queue_write(worker, writes[i]);
    }
    size_t acknowledged = 0;
    for (size_t i = 0; i < WRITE_BATCH; i++) {
        if (!remote_receive(&worker->remote)) continue;
        journal_acknowledge(&traffic->journal, writes[i], now());
        chart_add_write(traffic->chart);
        acknowledged++;
    }
    return acknowledged == WRITE_BATCH;
}

/* After a refusal it knocks with a write that changes nothing, so as not to use up stories. */
static void write_step(struct worker *worker) {
    if (!worker->may_write)
        worker->may_write = remote_call(&worker->remote, "DEL %sknock", worker->traffic->prefix);
    if (worker->may_write) worker->may_write = write_batch(worker);
    pause_for(WRITE_PAUSE);
}

static const redisReply *call_with_keys(const struct traffic *traffic, struct remote *remote,
                                        const char *command, const size_t *keys, size_t count) {
    if (!remote_connect(remote)) return NULL;
    struct key_name names[SWEEP_BATCH];
    const char *words[1 + SWEEP_BATCH] = {command};
    for (size_t i = 0; i < count; i++) {
        names[i] = name_key(traffic, keys[i]);
        words[1 + i] = names[i].text;
    }
    remote_queue(remote, 1 + count, words);
    return remote_receive(remote);
}

static int value_of(const redisReply *reply) {
    if (reply->type == REDIS_REPLY_NIL) return VALUE_ABSENT;
    bool is_ours = reply->str && reply->len == 1 && (reply->str[0] == '1' || reply->str[0] == '2');
    return is_ours ? reply->str[0] - '0' : VALUE_FOREIGN;
}

enum reading {
    READING_SAMPLE,
    READING_REPLICA_AUDIT,
    READING_PRIMARY_AUDIT,
};

static bool read_keys(struct traffic *traffic, struct remote *remote, const size_t *keys, size_t count,
                      enum reading reading) {
    struct sighting sighting = {
        .asked_at = now(), .is_audit = reading == READING_PRIMARY_AUDIT, .may_evict = traffic->may_evict};
    const redisReply *reply = call_with_keys(traffic, remote, "MGET", keys, count);
    if (!reply) return false;
    if (reply->elements != count) return fail_with(&remote->problem, "its reply to MGET is malformed");
    for (size_t i = 0; i < count; i++) {
        sighting.value = value_of(reply->element[i]);
        chart_add_read(traffic->chart, journal_judge(&traffic->journal, keys[i], &sighting),
                       reading != READING_SAMPLE);
    }
    return true;
}

static void read_step(struct worker *worker) {
    size_t keys[READ_BATCH];
    for (size_t i = 0; i < READ_BATCH; i++) keys[i] = journal_next_read(&worker->traffic->journal);
    read_keys(worker->traffic, &worker->remote, keys, READ_BATCH, READING_SAMPLE);
    pause_for(READ_PAUSE);
}

static enum posture posture_of(const struct answer *answer) {
    const struct listing *self = answer_listing(answer, answer->node);
    if (self && self->duty == DUTY_VOTE_ONLY) return POSTURE_VOTE_ONLY;
    if (!self || !self->in_sync) return POSTURE_OUT_OF_SYNC;
    if (!answer->serving) return POSTURE_WAITING;
    return self->duty == DUTY_PRIMARY ? POSTURE_PRIMARY : POSTURE_REPLICA;
}

static void watch_step(struct worker *worker) {
    struct answer answer;
    struct mono_time asked_at = now();
    bool was_connected = worker->remote.context, answered = answer_fetch(&worker->remote, &answer);
    /* A node that steps down closes its connections, but is still there. */
    if (!answered && was_connected && mono_since(now(), asked_at) < TICK) return;
    enum posture posture = answered ? posture_of(&answer) : POSTURE_SILENT;
    int64_t lag_ms = 0;
    for (size_t i = 0; posture == POSTURE_PRIMARY && i < answer.member_count; i++)
        lag_ms = MAX(lag_ms, answer.members[i].lag_ms);
    chart_add_posture(worker->traffic->chart, worker->node, posture, lag_ms, asked_at);
    pause_for(WATCH_PAUSE);
}

static void *work(void *argument) {
    struct worker *worker = argument;
    while (!worker->traffic->stopping) worker->step(worker);
    remote_close(&worker->remote);
    return NULL;
}

static void start_worker(struct traffic *traffic, size_t node, struct remote remote,
                         void (*step)(struct worker *)) {
    struct worker *worker = &traffic->workers[traffic->worker_count++];
    *worker = (struct worker){traffic, node, remote, step};
    worker->thread = thread_start(work, worker);
}

/* If we cannot tell, it may. */
static bool may_evict(const struct survey *survey) {
    struct remote remote = survey_remote(survey, survey->primary, 0);
    const redisReply *info = remote_call(&remote, "INFO memory");
    bool is_safe =
        info && info->str &&
        (strstr(info->str, "\nmaxmemory:0\r") || strstr(info->str, "\nmaxmemory_policy:noeviction\r"));
    remote_close(&remote);
    return !is_safe;
}

void traffic_start(struct traffic *traffic, const struct survey *survey, struct chart *chart,
                   int64_t impatience) {
    *traffic = (struct traffic){.chart = chart, .may_evict = may_evict(survey)};
    journal_init(&traffic->journal, random_seed());
    snprintf(traffic->prefix, sizeof traffic->prefix, "mayfly-drill:%016" PRIx64 ":", random_seed());
    for (size_t i = 0; i < survey->member_count; i++) {
        struct remote patient = survey_remote(survey, &survey->members[i], 0), hasty = patient;
        hasty.access.timeout = impatience;
        start_worker(traffic, i, hasty, watch_step);
        if (survey->members[i].listing.duty == DUTY_VOTE_ONLY) continue;
        start_worker(traffic, i, patient, write_step);
        start_worker(traffic, i, hasty, read_step);
    }
}

void traffic_stop(struct traffic *traffic) {
    traffic->stopping = true;
    while (traffic->worker_count > 0) pthread_join(traffic->workers[--traffic->worker_count].thread, NULL);
}

void traffic_destroy(struct traffic *traffic) {
    journal_destroy(&traffic->journal);
}

/* Fills `keys` from `first` on, and returns how many. */
static size_t list_batch(size_t keys[SWEEP_BATCH], size_t first, size_t end) {
    size_t count = MIN(end - first, SWEEP_BATCH);
    for (size_t i = 0; i < count; i++) keys[i] = first + i;
    return count;
}

bool traffic_audit(struct traffic *traffic, struct remote *remote, bool is_primary) {
    size_t keys[SWEEP_BATCH], end = journal_key_count(&traffic->journal);
    for (size_t first = 0; first < end; first += SWEEP_BATCH)
        if (!read_keys(traffic, remote, keys, list_batch(keys, first, end),
                       is_primary ? READING_PRIMARY_AUDIT : READING_REPLICA_AUDIT))
            return false;
    return true;
}

bool traffic_delete_keys(struct traffic *traffic, struct remote *primary) {
    size_t keys[SWEEP_BATCH], end = journal_key_count(&traffic->journal);
    for (size_t first = 0; first < end; first += SWEEP_BATCH)
        if (!call_with_keys(traffic, primary, "DEL", keys, list_batch(keys, first, end))) return false;
    return true;
}
