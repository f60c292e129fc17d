#include "deploy/cli/drill/traffic.h"

#include "deploy/cli/info.h"
#include "deploy/cli/system.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    WRITE_BATCH = 8,
    READ_BATCH = 12,
    SWEEP_BATCH = 500,
};

#define WRITE_PAUSE (2 * MILLISECOND)
#define READ_PAUSE (4 * MILLISECOND)
#define WATCH_PAUSE (20 * MILLISECOND)

/* The next of its shard's lanes, or NULL if that has none. */
static struct lane *take_turn(struct worker *worker) {
    struct lanes *lanes = &worker->traffic->lanes;
    for (size_t i = 0; i < lanes->count; i++) {
        struct lane *lane = &lanes->all[++worker->last_lane % lanes->count];
        if (lane->shard == lanes->members[worker->node].shard) return lane;
    }
    return NULL;
}

static const redisReply *receive(const struct traffic *traffic, struct lane *lane, struct remote *remote) {
    const redisReply *reply = remote_receive(remote);
    if (!reply) lane_follow(&traffic->lanes, lane, remote);
    return reply;
}

/* A replica in a cluster with slots redirects reads until it is told not to. */
static bool reach(const struct traffic *traffic, struct remote *remote) {
    if (remote->context || !traffic->has_slots) return remote_connect(remote);
    if (!remote_call(remote, "READONLY")) remote_close(remote);
    return remote->context;
}

static const redisReply *call_with_keys(const struct traffic *traffic, struct lane *lane,
                                        struct remote *remote, const char *command, const size_t *keys,
                                        size_t count) {
    if (!reach(traffic, remote)) return NULL;
    struct key_name names[SWEEP_BATCH];
    const char *words[1 + SWEEP_BATCH] = {command};
    for (size_t i = 0; i < count; i++) {
        names[i] = lane_key(&traffic->lanes, lane, keys[i]);
        words[1 + i] = names[i].text;
    }
    remote_queue(remote, 1 + count, words);
    return receive(traffic, lane, remote);
}

static void queue_write(struct worker *worker, const struct lane *lane, struct write write) {
    struct key_name key = lane_key(&worker->traffic->lanes, lane, write.key);
    if (write.is_second && write.plot == PLOT_DELETED) {
        remote_queue(&worker->remote, 2, (const char *[]){"DEL", key.text});
        return;
    }
    struct line ttl = line_of("%" PRId64, (write.plot == PLOT_EXPIRING ? SHORT_TTL : LONG_TTL) / MILLISECOND);
    remote_queue(&worker->remote, 5,
                 (const char *[]){"SET", key.text, write.is_second ? "2" : "1", "PX", ttl.text});
}

static bool write_batch(struct worker *worker, struct lane *lane) {
    struct traffic *traffic = worker->traffic;
    struct write writes[WRITE_BATCH];
    for (size_t i = 0; i < WRITE_BATCH; i++) {
        writes[i] = journal_next_write(&lane->journal, now());
        queue_write(worker, lane, writes[i]);
    }
    size_t acknowledged = 0;
    for (size_t i = 0; i < WRITE_BATCH; i++) {
        if (!receive(traffic, lane, &worker->remote)) continue;
        journal_acknowledge(&lane->journal, writes[i], now());
        chart_add_write(traffic->chart, (size_t)(lane - traffic->lanes.all));
        acknowledged++;
    }
    return acknowledged == WRITE_BATCH;
}

/* After a refusal it knocks with a write that changes nothing, so as not to use up stories. */
static void write_step(struct worker *worker) {
    static const size_t never_written = SIZE_MAX;
    struct lane *lane = take_turn(worker);
    if (lane && !worker->may_write)
        worker->may_write = call_with_keys(worker->traffic, lane, &worker->remote, "DEL", &never_written, 1);
    if (lane && worker->may_write) worker->may_write = write_batch(worker, lane);
    pause_for(WRITE_PAUSE);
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

static bool read_keys(struct traffic *traffic, struct lane *lane, struct remote *remote, const size_t *keys,
                      size_t count, enum reading reading) {
    struct sighting sighting = {
        .asked_at = now(), .is_audit = reading == READING_PRIMARY_AUDIT, .may_evict = traffic->may_evict};
    const redisReply *reply = call_with_keys(traffic, lane, remote, "MGET", keys, count);
    if (!reply) return false;
    if (reply->elements != count) return fail_with(&remote->problem, "its reply to MGET is malformed");
    for (size_t i = 0; i < count; i++) {
        sighting.value = value_of(reply->element[i]);
        chart_add_read(traffic->chart, journal_judge(&lane->journal, keys[i], &sighting),
                       reading != READING_SAMPLE);
    }
    return true;
}

static void read_step(struct worker *worker) {
    struct lane *lane = take_turn(worker);
    size_t keys[READ_BATCH];
    for (size_t i = 0; lane && i < READ_BATCH; i++) keys[i] = journal_next_read(&lane->journal);
    if (lane) read_keys(worker->traffic, lane, &worker->remote, keys, READ_BATCH, READING_SAMPLE);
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

/* A primary that evicts, but is under half of its limit, will not get there before we look again. */
static bool inspect_primaries(struct traffic *traffic, const struct survey *survey, struct line *problem) {
    for (const struct standing *member = survey->members; member < survey->members + survey->member_count;
         member++) {
        if (member->listing.duty != DUTY_PRIMARY) continue;
        struct remote remote = survey_remote(survey, member, 0);
        const redisReply *reply = remote_call(&remote, "INFO memory cluster");
        const char *info = reply ? reply->str : NULL;
        uint64_t limit = info ? info_number(info, "maxmemory") : 0;
        if (limit > 0 && !strstr(info, "\nmaxmemory_policy:noeviction\r") &&
            info_number(info, "used_memory") > limit / 2)
            traffic->may_evict = true;
        if (info && traffic->worker_count == 0) traffic->has_slots = info_number(info, "cluster_enabled");
        remote_close(&remote);
        if (!info) return fail_with(problem, "%s: %s", name_of(member).text, remote.problem.text);
    }
    return true;
}

struct traffic *traffic_create(const struct survey *survey, struct line *problem) {
    struct traffic *traffic = memory_or_abort(calloc(1, sizeof *traffic));
    if (inspect_primaries(traffic, survey, problem) && lanes_lay(&traffic->lanes, survey, problem))
        return traffic;
    traffic_destroy(traffic);
    return NULL;
}

void traffic_destroy(struct traffic *traffic) {
    lanes_destroy(&traffic->lanes);
    free(traffic);
}

void traffic_start(struct traffic *traffic, const struct survey *survey, struct chart *chart,
                   int64_t impatience) {
    traffic->chart = chart;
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

typedef bool sweeper(struct traffic *traffic, struct lane *lane, struct remote *remote, const size_t *keys,
                     size_t count);

static bool audit_primary(struct traffic *traffic, struct lane *lane, struct remote *remote,
                          const size_t *keys, size_t count) {
    return read_keys(traffic, lane, remote, keys, count, READING_PRIMARY_AUDIT);
}

static bool audit_replica(struct traffic *traffic, struct lane *lane, struct remote *remote,
                          const size_t *keys, size_t count) {
    return read_keys(traffic, lane, remote, keys, count, READING_REPLICA_AUDIT);
}

static bool delete_keys(struct traffic *traffic, struct lane *lane, struct remote *remote, const size_t *keys,
                        size_t count) {
    return call_with_keys(traffic, lane, remote, "DEL", keys, count);
}

static bool sweep_lane(struct traffic *traffic, struct lane *lane, struct remote *remote, sweeper *sweep) {
    size_t keys[SWEEP_BATCH], end = journal_key_count(&lane->journal);
    for (size_t first = 0; first < end; first += SWEEP_BATCH) {
        size_t count = MIN(end - first, SWEEP_BATCH);
        for (size_t i = 0; i < count; i++) keys[i] = first + i;
        if (!sweep(traffic, lane, remote, keys, count)) return false;
    }
    return true;
}

/* Sweeps each lane on the members of its shard that have this duty. */
static bool sweep_all(struct traffic *traffic, const struct survey *survey, enum duty duty, sweeper *sweep,
                      struct line *problem) {
    for (struct lane *lane = traffic->lanes.all; lane < traffic->lanes.all + traffic->lanes.count; lane++) {
        uint16_t shard = lane->shard;
        for (const struct standing *member = survey->members; member < survey->members + survey->member_count;
             member++) {
            if (member->listing.shard != shard || member->listing.duty != duty) continue;
            if (!member->probe) return fail_with(problem, "%s: %s", name_of(member).text, member->silence);
            struct remote remote = survey_remote(survey, member, 0);
            bool is_swept = sweep_lane(traffic, lane, &remote, sweep);
            remote_close(&remote);
            if (!is_swept) return fail_with(problem, "%s: %s", name_of(member).text, remote.problem.text);
        }
    }
    return true;
}

/* The primaries go first, so that a loss counts as one and not as a stale read on each replica. */
bool traffic_audit(struct traffic *traffic, const struct survey *survey, struct line *problem) {
    return inspect_primaries(traffic, survey, problem) &&
           sweep_all(traffic, survey, DUTY_PRIMARY, audit_primary, problem) &&
           sweep_all(traffic, survey, DUTY_REPLICA, audit_replica, problem);
}

bool traffic_delete_keys(struct traffic *traffic, const struct survey *survey, struct line *problem) {
    return sweep_all(traffic, survey, DUTY_PRIMARY, delete_keys, problem);
}
