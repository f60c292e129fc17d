#include "replication/intake.h"

#include "keyspace/base/pack.h"
#include "keyspace/replay.h"
#include "replication/wire.pb-c.h"

#include <stdlib.h>
#include <xxhash.h>

#define CLOCK_TOLERANCE (2 * MILLISECOND)

static void send_message(struct intake *intake, Wire__Upstream message) {
    intake->acked_at = endpoint_now(intake->primary->endpoint);
    message.asked_at = intake->acked_at.us;
    link_send(&intake->link, &message.base, SLICE(""));
}

static void on_opened(struct link *link) {
    struct intake *intake = CONTAINER_OF(link, struct intake, link);
    Wire__Follow follow = WIRE__FOLLOW__INIT;
    follow.epoch = intake->source_epoch;
    follow.has_move = true;
    follow.move = intake->move;
    Wire__Upstream message = WIRE__UPSTREAM__INIT;
    message.body_case = WIRE__UPSTREAM__BODY_FOLLOW;
    message.follow = &follow;
    send_message(intake, message);
}

/* Each round trip shows the least that our clock can be ahead by. Converted by that, keys die early rather
 * than late. The offset in use stays while it is close, so that deadlines stay exact between clocks that
 * agree. */
static bool take_reading(struct intake *intake, const Wire__ClockReading *reading) {
    struct mono_time asked_at = {reading->asked_at};
    if (asked_at.us < intake->read_at.us || mono_before(intake->acked_at, asked_at) ||
        reading->shard_us < 0 || reading->shard_us > SHARD_US_MAX)
        return false;
    int64_t least = shard_clock_microseconds(&intake->primary->copy->clock, asked_at) - reading->shard_us;
    if (intake->state != INTAKE_CONNECTING)
        least = MAX(least, intake->least_ahead_us -
                               mono_since(asked_at, intake->read_at) / SHARD_CLOCK_DRIFT_DIVISOR);
    intake->least_ahead_us = least;
    intake->read_at = asked_at;
    if (llabs(least - intake->clock_offset_ms * MILLISECOND) > CLOCK_TOLERANCE)
        intake->clock_offset_ms = least / MILLISECOND;
    return true;
}

static bool take_start(struct intake *intake, bool has_reading) {
    if (intake->state != INTAKE_CONNECTING || !has_reading) return false;
    intake->state = INTAKE_LOADING;
    return true;
}

/* Both ends of the range are not times, but stand for "none" and "keep". */
static int64_t on_our_clock(const struct intake *intake, int64_t time) {
    if (time == NO_DEADLINE.ms || time == DICTIONARY_KEEP_DEADLINE) return time;
    if (__builtin_add_overflow(time, intake->clock_offset_ms, &time)) time = INT64_MAX;
    return MIN(MAX(time, 1), DICTIONARY_KEEP_DEADLINE - 1);
}

static bool has_deadline(enum change_kind kind) {
    return kind == CHANGE_SET || kind == CHANGE_PEXPIREAT || kind == CHANGE_HSET || kind == CHANGE_HPEXPIREAT;
}

/* In the record that was converted last: when a stream's consumer was seen and active, and the time of each
 * delivery. keyspace/types/stream.h has the layout. */
static void convert_consumer_times(struct intake *intake, size_t length) {
    struct buffer *records = &intake->converted;
    struct slice words = slice_skip(buffer_slice(records), records->length - length);
    size_t count;
    if (!pack_check(words, STRING_MAX, &count)) return; /* It will not apply. */
    for (size_t i = 0; i < count; i++) {
        struct slice word = pack_take(&words);
        bool is_time = i == 2 || i == 3 || (i >= 7 && i % 3 == 1);
        if (!is_time || word.length != sizeof(uint64_t)) continue;
        uint64_t time = htole64((uint64_t)on_our_clock(intake, (int64_t)pack_number(word)));
        memcpy(records->data + (word.data - records->data), &time, sizeof time);
    }
}

static bool convert(struct intake *intake, struct slice records) {
    const struct slot_map *map = intake->primary->copy->keyspace.slots;
    intake->converted.length = 0;
    for (struct change change; records.length > 0;) {
        if (!change_decode(&records, &change) || !change_has_key(change.kind) ||
            change.kind == CHANGE_RENAME || change.kind == CHANGE_COPY || change.key.database != 0)
            return false;
        uint16_t slot = slot_of_key(map, change.key.name);
        if (slot == SLOT_LOCAL) continue; /* An ordinary key there, with the name of our expiry stream. */
        if (!slot_range_has(intake->slots, slot)) return false;
        if (has_deadline(change.kind)) change.number = on_our_clock(intake, change.number);
        change.cause = CAUSE_SYNC; /* Its events were the source's to publish. */
        change_encode(&intake->converted, &change);
        if (change.kind == CHANGE_XGROUP_CREATECONSUMER || change.kind == CHANGE_XCLAIM)
            convert_consumer_times(intake, change.value.length);
    }
    return true;
}

static bool take_batch(struct intake *intake, const Wire__Batch *batch, struct slice records) {
    struct copy *copy = intake->primary->copy;
    if (intake->state != INTAKE_LOADING || batch->offset != intake->latest.received ||
        XXH3_64bits(records.data, records.length) != batch->checksum || !convert(intake, records))
        return false;
    if (!intake->may_write) {
        intake_abandon(intake, "this primary has no lease");
        return true;
    }
    bool applied = replay_apply(&copy->keyspace, buffer_slice(&intake->converted));
    backlog_end_unit(&copy->backlog);
    intake->latest = (struct intake_mark){batch->offset + records.length, copy->backlog.end};
    return applied;
}

static bool take_seal(struct intake *intake, const Wire__Loaded *loaded) {
    if (intake->state != INTAKE_LOADING) return false;
    intake->state = INTAKE_SEALED;
    intake->latest.sealed = true;
    intake->sealed_offset = loaded->offset;
    return true;
}

static bool take_message(struct intake *intake, const Wire__Downstream *message, struct slice payload) {
    if (message->clock && !take_reading(intake, message->clock)) return false;
    switch (message->body_case) {
    case WIRE__DOWNSTREAM__BODY_START: return take_start(intake, message->clock);
    case WIRE__DOWNSTREAM__BODY_BATCH: return take_batch(intake, message->batch, payload);
    case WIRE__DOWNSTREAM__BODY_LOADED: return take_seal(intake, message->loaded);
    default: return true;
    }
}

static const char *on_message(struct link *link, const void *message, struct slice payload) {
    return take_message(CONTAINER_OF(link, struct intake, link), message, payload) ? NULL : LINK_NONSENSE;
}

static const struct link_protocol protocol = {CHANNEL_REPLICATION, &wire__downstream__descriptor, BATCH_MAX,
                                              on_opened, on_message};

struct intake *intake_create(struct intake plan) {
    struct memory *memory = plan.primary->endpoint->memory;
    struct intake *intake = memory_allocate(memory, sizeof *intake);
    *intake = plan;
    intake->converted.memory = memory;
    /* The strays that were deleted to make way must be gone from the replicas too. */
    intake->latest.offset = plan.primary->copy->backlog.end;
    return intake;
}

void intake_destroy(struct intake *intake) {
    link_close(&intake->link, "the move is over");
    buffer_release(&intake->converted);
    memory_free(intake->converted.memory, intake, sizeof *intake);
}

void intake_abandon(struct intake *intake, const char *problem) {
    if (intake->state >= INTAKE_SEALED) return;
    link_close(&intake->link, problem);
    intake->state = INTAKE_FAILED;
    host_log(intake->primary->endpoint->host, LOG_WARNING, "Gave up taking in slots %u-%u: %s",
             intake->slots.first, intake->slots.last, problem);
}

static void acknowledge(struct intake *intake) {
    Wire__Ack ack = WIRE__ACK__INIT;
    ack.loading = !intake->held.sealed;
    ack.offset = intake->held.sealed ? intake->sealed_offset : intake->held.received;
    Wire__Upstream message = WIRE__UPSTREAM__INIT;
    message.body_case = WIRE__UPSTREAM__BODY_ACK;
    message.ack = &ack;
    send_message(intake, message);
}

/* One mark is awaited at a time, or a steady flow would keep the latest for ever out of reach. */
static bool advance(struct intake *intake) {
    struct intake_mark before = intake->held;
    uint64_t held = ledger_held(&intake->primary->ledger, intake->primary->copy->backlog.end);
    if (held >= intake->awaited.offset) {
        intake->held = held >= intake->latest.offset ? intake->latest : intake->awaited;
        intake->awaited = intake->latest;
    }
    return intake->held.received != before.received || intake->held.sealed != before.sealed;
}

struct mono_time intake_step(struct intake *intake, struct mono_time now) {
    struct endpoint *endpoint = intake->primary->endpoint;
    link_close_if_silent(&intake->link, intake->stepped_at, stream_patience(endpoint));
    intake->stepped_at = now;
    if (intake->link.state == LINK_CLOSED && intake->state == INTAKE_CONNECTING) {
        /* The source may hear of the move later than we did. */
        if (redial_is_due(&intake->redial, endpoint, now))
            link_dial_peer(&intake->link, endpoint, &protocol, &intake->address, intake->source);
        return intake->redial.at;
    }
    if (intake->link.state == LINK_CLOSED) {
        intake_abandon(intake, intake->link.problem);
        return MONO_NEVER;
    }
    int64_t interval = heartbeat_interval(endpoint);
    if (intake->state == INTAKE_CONNECTING) return mono_add(now, interval);
    if (advance(intake) || mono_since(now, intake->acked_at) >= interval) acknowledge(intake);
    return mono_add(intake->acked_at, interval);
}
