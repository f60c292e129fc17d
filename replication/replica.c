#include "replication/replica.h"

#include "keyspace/compaction.h"
#include "keyspace/replay.h"
#include "replication/feed.h"
#include "replication/wire.pb-c.h"

#include <inttypes.h>
#include <xxhash.h>

static struct host *host_of(const struct replica *replica) {
    return replica->endpoint->host;
}

static void on_opened(struct link *link) {
    struct replica *replica = CONTAINER_OF(link, struct replica, link);
    Wire__Follow follow = WIRE__FOLLOW__INIT;
    follow.epoch = replica->epoch;
    follow.history = replica->has_overflowed ? HISTORY_PARTIAL : replica->copy->history;
    /* Less than the capacity, or a sync might fail at its very end, time after time. */
    size_t capacity = replica->copy->capacity;
    follow.has_room = capacity != SIZE_MAX;
    follow.room = capacity - MIN(compaction_slack(capacity), capacity) / 2;
    follow.offset = replica->copy->backlog.end;
    Wire__Upstream message = WIRE__UPSTREAM__INIT;
    message.asked_at = endpoint_now(replica->endpoint).us;
    message.body_case = WIRE__UPSTREAM__BODY_FOLLOW;
    message.follow = &follow;
    link_send(link, &message.base, SLICE(""));
}

static bool take_clock(struct replica *replica, const Wire__ClockReading *reading) {
    struct mono_time asked_at = {reading->asked_at};
    if (asked_at.us < 0 || mono_before(endpoint_now(replica->endpoint), asked_at)) return false;
    if (reading->shard_us < 0 || reading->shard_us > SHARD_US_MAX) return false;
    (replica->has_clock ? shard_clock_tighten : shard_clock_follow)(&replica->copy->clock, asked_at,
                                                                    reading->shard_us);
    replica->has_clock = true;
    return true;
}

static const char *take_start(struct replica *replica, const Wire__Start *start) {
    if (replica->state != REPLICA_CONNECTING || !replica->has_clock) return LINK_NONSENSE;
    if (start->full && replica->keeps_copy)
        return "a full sync would discard the copy that is being recovered";
    if (start->full) {
        host_log(host_of(replica), LOG_NOTICE, "Loading a full sync from %s",
                 address_format(&replica->address).text);
        copy_discard(replica->copy, HISTORY_PARTIAL);
        copy_expect_keys(replica->copy, start->key_counts, start->n_key_counts);
        replica->loaded_bytes = 0;
        replica->has_overflowed = false;
        replica->state = REPLICA_LOADING;
    } else {
        host_log(host_of(replica), LOG_NOTICE, "Following %s from offset %" PRIu64,
                 address_format(&replica->address).text, replica->copy->backlog.end);
        replica->copy->history = replica->epoch;
        replica->state = REPLICA_STREAMING;
    }
    return NULL;
}

static uint64_t current_offset(const struct replica *replica) {
    return replica->state == REPLICA_LOADING ? replica->loaded_bytes : replica->copy->backlog.end;
}

static bool has_room_for(struct copy *copy, size_t bytes) {
    struct heap *heap = &copy->keyspace.heap;
    while (heap->used + bytes > copy->capacity)
        if (!heap_collect(heap)) return false;
    return true;
}

static const char *take_batch(struct replica *replica, const Wire__Batch *batch, struct slice records) {
    struct copy *copy = replica->copy;
    if (replica->state == REPLICA_CONNECTING || batch->offset != current_offset(replica))
        return LINK_NONSENSE;
    if (XXH3_64bits(records.data, records.length) != batch->checksum) return "a batch failed its checksum";
    /* The copy is kept: it has every acknowledged write until the shard has agreed to go on without it. */
    if (!has_room_for(copy, records.length)) {
        replica->has_overflowed = true;
        return "the data has outgrown this node's container; waiting for it to shrink";
    }
    if (!replay_apply(&copy->keyspace, records)) {
        /* Half a unit may be applied, so this copy must never be served or promoted. */
        host_log(host_of(replica), LOG_WARNING,
                 "A record from the primary does not apply: discarding this copy");
        copy_discard(copy, HISTORY_PARTIAL);
        return LINK_NONSENSE;
    }
    if (replica->state == REPLICA_LOADING) {
        replica->loaded_bytes += records.length;
    } else {
        backlog_append_units(&copy->backlog, records);
        backlog_trim(&copy->backlog, copy->backlog_budget, copy->backlog.end);
    }
    return NULL;
}

static const char *take_loaded(struct replica *replica, const Wire__Loaded *loaded) {
    if (replica->state != REPLICA_LOADING || loaded->offset > INT64_MAX) return LINK_NONSENSE;
    copy_rebase(replica->copy, replica->epoch, loaded->offset);
    replica->state = REPLICA_STREAMING;
    host_log(host_of(replica), LOG_NOTICE, "Loaded %zu keys; following from offset %" PRIu64,
             keyspace_count(&replica->copy->keyspace), loaded->offset);
    return NULL;
}

static const char *on_message(struct link *link, const void *untyped, struct slice payload) {
    struct replica *replica = CONTAINER_OF(link, struct replica, link);
    const Wire__Downstream *message = untyped;
    struct copy *copy = replica->copy;
    if (message->clock && !take_clock(replica, message->clock)) return LINK_NONSENSE;
    if (message->has_settings) {
        copy->settings.length = 0;
        buffer_append(&copy->settings,
                      (struct slice){(const char *)message->settings.data, message->settings.len});
        copy->settings_version++;
        replica->primary_limit = message->limit;
    }
    if (message->echoed) replica->outbox.settled = replica->outbox.sent;
    replica->owes_ack |= message->body_case != WIRE__DOWNSTREAM__BODY__NOT_SET;
    switch (message->body_case) {
    case WIRE__DOWNSTREAM__BODY_START: return take_start(replica, message->start);
    case WIRE__DOWNSTREAM__BODY_BATCH: return take_batch(replica, message->batch, payload);
    case WIRE__DOWNSTREAM__BODY_LOADED: return take_loaded(replica, message->loaded);
    default: return NULL;
    }
}

static const struct link_protocol protocol = {CHANNEL_REPLICATION, &wire__downstream__descriptor, BATCH_MAX,
                                              on_opened, on_message};

struct replica *replica_create(struct endpoint *endpoint, struct copy *copy, uint64_t epoch,
                               struct identity primary) {
    struct replica *replica = memory_allocate(endpoint->memory, sizeof *replica);
    *replica = (struct replica){.endpoint = endpoint,
                                .copy = copy,
                                .epoch = epoch,
                                .primary = primary,
                                .down_since = endpoint_now(endpoint),
                                .served.memory = endpoint->memory,
                                .outbox.records.memory = endpoint->memory};
    return replica;
}

void replica_destroy(struct replica *replica) {
    link_close(&replica->link, "it is no longer our primary");
    buffer_release(&replica->served);
    buffer_release(&replica->outbox.records);
    memory_free(replica->endpoint->memory, replica, sizeof *replica);
}

/* Only after applying: an acknowledgement promises that we hold the data. */
static void acknowledge(struct replica *replica, struct slice touches, struct mono_time now) {
    Wire__Ack ack = WIRE__ACK__INIT;
    ack.offset = current_offset(replica);
    ack.loading = replica->state == REPLICA_LOADING;
    Wire__Upstream message = WIRE__UPSTREAM__INIT;
    message.asked_at = now.us;
    message.body_case = WIRE__UPSTREAM__BODY_ACK;
    message.ack = &ack;
    link_send(&replica->link, &message.base, touches);
    replica->owes_ack = false;
}

bool replica_forward(struct replica *replica, const struct change *message) {
    struct outbox *outbox = &replica->outbox;
    if (outbox->records.length + message->key.name.length + message->value.length > GIB) return false;
    change_encode(&outbox->records, message);
    outbox->queued++;
    return true;
}

static void send_outbox(struct replica *replica, struct mono_time now) {
    struct outbox *outbox = &replica->outbox;
    if (outbox->sent == outbox->queued || outbox->settled < outbox->sent) return;
    Wire__Forward forward = WIRE__FORWARD__INIT;
    Wire__Upstream message = WIRE__UPSTREAM__INIT;
    message.asked_at = now.us;
    message.body_case = WIRE__UPSTREAM__BODY_FORWARD;
    message.forward = &forward;
    link_send(&replica->link, &message.base, buffer_slice(&outbox->records));
    buffer_release(&outbox->records);
    outbox->sent = outbox->queued;
}

/* With no stream. What was under way may have been published, so it cannot be sent again; and what has not
 * left waits only a while for the link, or it would turn up long after its time. */
static void give_up_outbox(struct replica *replica, struct mono_time now) {
    struct outbox *outbox = &replica->outbox;
    bool is_late = mono_since(now, replica->down_since) >= replica->endpoint->failure_timeout;
    if (outbox->settled == (is_late ? outbox->queued : outbox->sent)) return;
    buffer_release(&outbox->records);
    outbox->sent = outbox->settled = outbox->queued;
    outbox->has_lost_some = true;
}

static struct mono_time reconnect(struct replica *replica, struct mono_time now) {
    if (replica->state != REPLICA_CONNECTING) {
        host_log(host_of(replica), LOG_WARNING, "The replication link to %s ended: %s",
                 address_format(&replica->address).text, replica->link.problem);
        /* A load that failed may fail again, and costs the primary dearly each time. */
        bool was_loading = replica->state == REPLICA_LOADING;
        replica->redial =
            (struct redial){.at = mono_add(now, was_loading ? replica->endpoint->failure_timeout : 0)};
        replica->state = REPLICA_CONNECTING;
        replica->down_since = now;
    }
    if (redial_is_due(&replica->redial, replica->endpoint, now))
        link_dial_peer(&replica->link, replica->endpoint, &protocol, &replica->address, replica->primary);
    return replica->redial.at;
}

struct mono_time replica_step(struct replica *replica, struct mono_time now) {
    int64_t interval = heartbeat_interval(replica->endpoint);
    /* As of the last step, since we may have been too busy to read. */
    link_close_if_silent(&replica->link, replica->stepped_at, stream_patience(replica->endpoint));
    replica->stepped_at = now;
    struct mono_time redial_at = replica->link.state == LINK_CLOSED ? reconnect(replica, now) : MONO_NEVER;
    if (replica->state != REPLICA_STREAMING) give_up_outbox(replica, now);
    if (replica->state == REPLICA_CONNECTING) return mono_earlier(redial_at, mono_add(now, interval));

    if (mono_since(now, replica->reported_at) >= interval) {
        acknowledge(replica, buffer_slice(&replica->served), now);
        replica->served.length = 0;
        replica->reported_at = now;
    } else if (replica->owes_ack && !replica->copy->is_crowded) {
        acknowledge(replica, SLICE(""), now);
    }
    if (replica->state == REPLICA_STREAMING) send_outbox(replica, now);
    return mono_add(replica->reported_at, interval);
}
