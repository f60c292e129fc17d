#include "replication/feed.h"

#include "keyspace/replay.h"
#include "replication/courier.h"
#include "replication/primary.h"
#include "replication/wire.pb-c.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    WINDOW_BYTES = 2 * 1024 * 1024, /* Sent and not acknowledged. It bounds the socket's queue. */
    SYNC_BLOCKS_PER_STEP = 8,       /* About half a millisecond of walking. */
    TOUCHES_MAX = 128 * 1024,
};

static struct copy *copy_of(const struct feed *feed) {
    return feed->primary->copy;
}

static void send_message(struct feed *feed, Wire__Downstream message, struct slice payload,
                         struct mono_time now) {
    const struct copy *copy = copy_of(feed);
    Wire__ClockReading reading = WIRE__CLOCK_READING__INIT;
    reading.asked_at = feed->asked_at;
    reading.shard_us = feed->shard_us;
    if (feed->owes_reading) message.clock = &reading;
    message.has_settings = feed->settings_version != copy->settings_version;
    message.settings = (ProtobufCBinaryData){copy->settings.length, (uint8_t *)copy->settings.data};
    message.has_limit = message.has_settings;
    message.limit = copy->limit;
    /* The backlog keeps the stream until it is acknowledged. */
    (feed->state == FEED_STREAMING ? link_send_lent : link_send)(&feed->link, &message.base, payload);
    feed->owes_reading = false;
    feed->settings_version = copy->settings_version;
    feed->sent_at = now;
}

static void start(struct feed *feed, bool full, struct mono_time now) {
    feed->state = full ? FEED_SYNCING : FEED_STREAMING;
    if (!feed->move) ++*(full ? &copy_of(feed)->full_syncs_served : &copy_of(feed)->resumes_served);
    if (full) {
        snapshot_init(&feed->snapshot, &copy_of(feed)->keyspace);
        if (feed->move) feed->snapshot.slots = &feed->primary->export.slots;
        feed->sync_began_at = now;
        feed->primary->walking = true;
    }
    Wire__Start body = WIRE__START__INIT;
    body.full = full;
    const struct keyspace *keyspace = &copy_of(feed)->keyspace;
    uint64_t key_counts[KEYSPACE_DATABASES_MAX];
    body.key_counts = key_counts;
    body.n_key_counts = full && !feed->move ? keyspace->options.database_count : 0;
    for (size_t i = 0; i < body.n_key_counts; i++) key_counts[i] = keyspace->databases[i].table.count;
    Wire__Downstream message = WIRE__DOWNSTREAM__INIT;
    message.body_case = WIRE__DOWNSTREAM__BODY_START;
    message.start = &body;
    send_message(feed, message, SLICE(""), now);
}

static bool can_resume(const struct primary *primary, const Wire__Follow *follow) {
    const struct backlog *backlog = &primary->copy->backlog;
    if (follow->offset < backlog->start) return false;
    if (follow->history == primary->copy->history) return follow->offset <= backlog->end;
    return follow->history == primary->inherited_history && follow->offset <= primary->inherited_offset;
}

static const char *why_not_resume(const struct primary *primary, const Wire__Follow *follow) {
    if (history_is_empty(follow->history)) return "it holds no data";
    return follow->offset < primary->copy->backlog.start ? "it missed more than repl-backlog-size holds"
                                                         : "its history is not this primary's";
}

/* NULL unless the feed serves the move that is under way. */
static struct export *export_of(const struct feed *feed) {
    struct export *export = &feed->primary->export;
    return feed->move && feed->move == export->move && export->state != EXPORT_FAILED ? export : NULL;
}

static const char *begin_export(struct feed *feed, uint64_t move, struct mono_time now) {
    struct export *export = &feed->primary->export;
    if (move == 0 || move != export->move || export->state != EXPORT_AWAITED)
        return "it asked for another move";
    feed->move = move;
    export->state = EXPORT_COPYING;
    start(feed, true, now);
    return NULL;
}

static const char *take_follow(struct feed *feed, const Wire__Follow *follow, struct mono_time now) {
    struct primary *primary = feed->primary;
    if (follow->epoch != primary->copy->history) return "it asked for another epoch";
    if (follow->has_move) return begin_export(feed, follow->move, now);
    LIST_EACH(sibling, &primary->feeds) {
        struct feed *other = CONTAINER_OF(sibling, struct feed, sibling);
        if (other->state != FEED_NEW && other->link.peer.node == feed->link.peer.node)
            link_close(&other->link, "it connected again");
    }
    if (can_resume(primary, follow)) {
        feed->sent = feed->acked = follow->offset;
        start(feed, false, now);
    } else {
        feed->state = FEED_STRANDED;
        host_log(primary->endpoint->host, LOG_NOTICE, "Replica %s needs a full sync: %s",
                 endpoint_name(primary->endpoint, feed->link.peer.node).text,
                 why_not_resume(primary, follow));
        feed->room = follow->has_room ? follow->room : UINT64_MAX;
    }
    return NULL;
}

static const char *take_ack(struct feed *feed, const Wire__Ack *ack, struct slice touches) {
    if (ack->loading && feed->state == FEED_STREAMING) return NULL; /* Sent before our Loaded arrived. */
    if (ack->loading != (feed->state == FEED_SYNCING) || ack->offset < feed->acked ||
        ack->offset > feed->sent || touches.length > TOUCHES_MAX ||
        !replay_touches(&copy_of(feed)->keyspace, touches))
        return "its acknowledgement made no sense";
    feed->primary->acknowledgements += ack->offset > feed->acked || !feed->has_acked;
    feed->throttle.progress += ack->offset - feed->acked;
    feed->acked = ack->offset;
    if (feed->move) {
        if (!ack->loading && export_of(feed)) export_of(feed)->state = EXPORT_DELIVERED;
    } else {
        feed->primary->has_news |= !feed->has_acked && !ack->loading;
        feed->has_acked = !ack->loading;
    }
    return NULL;
}

static bool are_all_messages(struct slice records) {
    for (struct change change; records.length > 0;)
        if (!change_decode(&records, &change) ||
            (change.kind != CHANGE_PUBLISH && change.kind != CHANGE_SPUBLISH))
            return false;
    return true;
}

static const char *take_forward(struct feed *feed, struct slice records) {
    if (feed->forwarded.length > 0 || feed->echo_at || !are_all_messages(records))
        return "what it forwarded made no sense";
    buffer_append(&feed->forwarded, records);
    return NULL;
}

static const char *take_relay(struct feed *feed, struct slice records) {
    if (feed->forwarded.length >= COURIER_WINDOW_BYTES || !are_all_messages(records))
        return "what it relayed made no sense";
    buffer_append(&feed->forwarded, records);
    feed->relayed += records.length;
    return NULL;
}

static void acknowledge_relay(struct feed *feed) {
    Wire__Downstream message = WIRE__DOWNSTREAM__INIT;
    message.has_relayed = true;
    message.relayed = feed->relayed;
    link_send(&feed->link, &message.base, SLICE(""));
}

void feed_publish_forwarded(struct feed *feed) {
    struct change change;
    for (struct slice records = buffer_slice(&feed->forwarded); change_decode(&records, &change);)
        keyspace_announce(&copy_of(feed)->keyspace,
                          &(struct change){change.kind, .key.name = change.key.name, .value = change.value});
    buffer_release(&feed->forwarded);
    if (feed->relayed) {
        acknowledge_relay(feed);
    } else {
        feed->echo_at = copy_of(feed)->backlog.end;
    }
}

static const char *on_message(struct link *link, const void *untyped, struct slice payload) {
    struct feed *feed = CONTAINER_OF(link, struct feed, link);
    const Wire__Upstream *message = untyped;
    struct mono_time now = endpoint_now(link->endpoint);
    feed->owes_reading = true;
    feed->asked_at = message->asked_at;
    feed->shard_us = shard_clock_microseconds(&copy_of(feed)->clock, now);

    if (message->body_case == WIRE__UPSTREAM__BODY_FOLLOW && feed->state == FEED_NEW && !feed->relayed)
        return take_follow(feed, message->follow, now);
    if (message->body_case == WIRE__UPSTREAM__BODY_RELAY && feed->state == FEED_NEW)
        return take_relay(feed, payload);
    if (message->body_case == WIRE__UPSTREAM__BODY_ACK && feed->state >= FEED_SYNCING)
        return take_ack(feed, message->ack, payload);
    if (message->body_case == WIRE__UPSTREAM__BODY_FORWARD && feed->state == FEED_STREAMING)
        return take_forward(feed, payload);
    return "it sent a message out of turn";
}

static const struct link_protocol protocol = {CHANNEL_REPLICATION, &wire__upstream__descriptor,
                                              CHANGE_VALUE_MAX, .received = on_message};

struct feed *feed_accept(struct primary *primary, struct socket *socket) {
    struct feed *feed = memory_allocate(primary->endpoint->memory, sizeof *feed);
    feed->primary = primary;
    feed->forwarded.memory = primary->endpoint->memory;
    feed->throttle.write_limit = UINT64_MAX;
    link_accept(&feed->link, primary->endpoint, &protocol, socket);
    return feed;
}

void feed_free(struct feed *feed) {
    link_close(&feed->link, "we are no longer its primary");
    if (export_of(feed) && export_of(feed)->state != EXPORT_DELIVERED) export_of(feed)->state = EXPORT_FAILED;
    if (feed->state == FEED_SYNCING) snapshot_destroy(&feed->snapshot);
    buffer_release(&feed->forwarded);
    memory_free(feed->primary->endpoint->memory, feed, sizeof *feed);
}

static bool has_window(const struct feed *feed) {
    return feed->sent - feed->acked < WINDOW_BYTES;
}

static void send_batch(struct feed *feed, const struct backlog *source, struct mono_time now) {
    struct slice records = backlog_read(source, feed->sent);
    if (records.length > BATCH_MAX) link_close(&feed->link, "one command changed more than 2 GB");
    Wire__Batch body = WIRE__BATCH__INIT;
    body.offset = feed->sent;
    body.checksum = XXH3_64bits(records.data, records.length);
    Wire__Downstream message = WIRE__DOWNSTREAM__INIT;
    message.body_case = WIRE__DOWNSTREAM__BODY_BATCH;
    message.batch = &body;
    send_message(feed, message, records, now);
    feed->sent += records.length;
}

static void send_echo(struct feed *feed, struct mono_time now) {
    Wire__Downstream message = WIRE__DOWNSTREAM__INIT;
    message.has_echoed = message.echoed = true;
    send_message(feed, message, SLICE(""), now);
    feed->echo_at = 0;
}

static void finish_sync(struct feed *feed, struct mono_time now) {
    host_log(feed->link.endpoint->host, LOG_NOTICE, "Sent %s of %" PRIu64 " bytes to %s in %" PRId64 " ms",
             feed->move ? "slots" : "a full sync", feed->sent,
             endpoint_name(feed->link.endpoint, feed->link.peer.node).text,
             mono_since(now, feed->sync_began_at) / MILLISECOND);
    snapshot_destroy(&feed->snapshot);
    feed->state = FEED_STREAMING;
    feed->sent = feed->acked = feed->snapshot_offset;
    Wire__Loaded body = WIRE__LOADED__INIT;
    body.offset = feed->snapshot_offset;
    Wire__Downstream message = WIRE__DOWNSTREAM__INIT;
    message.body_case = WIRE__DOWNSTREAM__BODY_LOADED;
    message.loaded = &body;
    send_message(feed, message, SLICE(""), now);
}

static void walk(struct feed *feed) {
    feed->last_walk_start = feed->snapshot.queue.end;
    snapshot_walk(&feed->snapshot);
    feed->last_walk_end = feed->snapshot.queue.end;
    feed->walk_credit = -(int64_t)(feed->last_walk_end - feed->last_walk_start);
    feed->snapshot_offset = copy_of(feed)->backlog.end;
}

static void send_snapshot(struct feed *feed, struct mono_time now) {
    struct backlog *queue = &feed->snapshot.queue;
    for (size_t blocks = 0; blocks < SYNC_BLOCKS_PER_STEP && has_window(feed); blocks++) {
        if (feed_is_walking(feed) && (feed->walk_credit >= 0 || feed->sent == queue->end)) walk(feed);
        if (feed->sent == queue->end && !feed_is_walking(feed)) break;
        if (feed->sent == queue->end) continue;
        feed->walk_credit += (int64_t)(backlog_read(queue, feed->sent).length / 2);
        send_batch(feed, queue, now);
    }
    backlog_trim(queue, 0, feed->sent);
    bool has_sent_all = !feed_is_walking(feed) && feed->sent == queue->end;
    struct export *export = export_of(feed);
    if (export) export->state = has_sent_all ? EXPORT_CAUGHT_UP : EXPORT_COPYING;
    if (has_sent_all && (!export || export->is_frozen)) finish_sync(feed, now);
}

uint64_t feed_needed_offset(const struct feed *feed) {
    if (feed->move) return copy_of(feed)->backlog.end;
    if (feed->state == FEED_STREAMING) return feed->acked;
    bool walked = feed->state == FEED_SYNCING && !feed_is_walking(feed);
    return walked ? feed->snapshot_offset : copy_of(feed)->backlog.end;
}

/* What writers have caused the replica to lack. One step of the walk may be huge, but is not their doing. */
static uint64_t debt_of(const struct feed *feed) {
    uint64_t debt = copy_of(feed)->backlog.end - feed_needed_offset(feed);
    if (feed->state != FEED_SYNCING) return debt;
    uint64_t last_walk =
        feed->sent < feed->last_walk_end ? feed->last_walk_end - MAX(feed->last_walk_start, feed->sent) : 0;
    return debt + feed->snapshot.queue.end - feed->sent - last_walk;
}

static void pace_writers(struct feed *feed, struct mono_time now) {
    const struct copy *copy = copy_of(feed);
    /* A stream must get close enough to rejoin the in-sync set. A sync need only not pile up. */
    struct debt_marks marks = {.high = MAX(copy->backlog_budget / 2, 8 * (uint64_t)WINDOW_BYTES),
                               .low = feed->state == FEED_SYNCING && !feed->move ? WINDOW_BYTES
                                                                                 : BACKLOG_BLOCK_BYTES};
    if (!throttle_update(&feed->throttle, debt_of(feed), marks, copy->backlog.end, now))
        link_close(&feed->link, "it gained nothing in 30 s, though writers were slowed to 1 MB/s");
}

void feed_step(struct feed *feed, struct mono_time now) {
    struct primary *primary = feed->primary;
    const struct endpoint *endpoint = primary->endpoint;
    /* Writers are not slowed for long for a replica that may be dead. */
    if (!mono_before(primary->polled_at, primary->excused_until))
        link_close_if_silent(&feed->link, primary->polled_at,
                             feed->throttle.pressing ? endpoint->failure_timeout : stream_patience(endpoint));
    if (feed->move && (!export_of(feed) || feed->snapshot.is_spoiled))
        link_close(&feed->link, "its move is over");
    if (feed->link.state != LINK_OPEN || feed->state == FEED_NEW) return;

    if (feed->state == FEED_STRANDED) {
        struct awaited *awaited = ledger_find(&primary->ledger, feed->link.peer);
        if (awaited) {
            primary->has_news |= !awaited->stranded;
            awaited->stranded = true;
            return;
        }
        if (copy_of(feed)->keyspace.heap.used <= feed->room) {
            start(feed, true, now);
        } else {
            feed->link.heard_at = now; /* It has nothing to say while it waits for the dataset to shrink. */
        }
    }
    if (feed->state == FEED_SYNCING) send_snapshot(feed, now);
    const struct backlog *backlog = &primary->copy->backlog;
    while (feed->state == FEED_STREAMING && !feed->move && feed->sent < backlog->end && has_window(feed))
        send_batch(feed, backlog, now);
    if (feed->echo_at && feed->sent >= feed->echo_at) send_echo(feed, now);
    if (mono_since(now, feed->sent_at) >= heartbeat_interval(endpoint) ||
        feed->settings_version != primary->copy->settings_version)
        send_message(feed, (Wire__Downstream)WIRE__DOWNSTREAM__INIT, SLICE(""), now);
    pace_writers(feed, now);
}

bool feed_has_work(const struct feed *feed) {
    return feed->state == FEED_SYNCING && has_window(feed) &&
           (feed_is_walking(feed) || feed->sent < feed->snapshot.queue.end);
}
