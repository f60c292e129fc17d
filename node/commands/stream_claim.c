/* Commands on the messages that a group has pending. */
#include "node/commands/families.h"
#include "node/commands/stream_call.h"

enum {
    AT_GROUP = 2,
    AT_CONSUMER,
    AT_MIN_IDLE,
    AT_IDS,
    AUTOCLAIM_COUNT = 100,
    AUTOCLAIM_LOOKS_PER_MESSAGE = 10,
};

struct claim {
    struct item item;
    const struct stream_group *group;
    struct handout handout;
    int64_t min_idle_ms;
    struct shard_time delivered_at;
    int64_t delivery_count; /* Negative: one more than before. */
    bool forces, wants_ids_only;
};

static enum status find_group(struct call *call, struct item *item, const struct stream_group **group) {
    TRY(call_find_typed(call, 1, VALUE_STREAM, ACCESS_READ, item));
    *group = stream_group_of(item, call->args[AT_GROUP]);
    if (*group) return STATUS_OK;
    call_fail(call, "NOGROUP No such key '%.*s' or consumer group '%.*s'", QUOTED(call->args[1]),
              QUOTED(call->args[AT_GROUP]));
    return STATUS_FAILED;
}

static size_t acknowledge(struct call *call, struct item *item, const struct buffer *words) {
    struct change edit = {CHANGE_XACK, CAUSE_NONE, .value = buffer_slice(words)};
    return keyspace_edit(call->keyspace, item, edit).removed;
}

static enum status xack(struct call *call) {
    struct item item;
    size_t count = 0;
    TRY(call_find_typed(call, 1, VALUE_STREAM, ACCESS_READ, &item));
    if (stream_group_of(&item, call->args[AT_GROUP])) {
        pack_append(call->words, call->args[AT_GROUP]);
        TRY(stream_pack_ids(call, AT_GROUP + 1));
        count = acknowledge(call, &item, call->words);
    }
    reply_integer(call->reply, (int64_t)count);
    return STATUS_OK;
}

static enum status named_integer(struct call *call, size_t position, const char *what, const char *command,
                                 int64_t *value) {
    if (number_parse(call->args[position], value)) return STATUS_OK;
    return call_fail(call, "ERR Invalid %s argument for %s", what, command);
}

/* A time in the future or before 1970 means now. */
static struct shard_time time_before_now(const struct call *call, int64_t idle_ms) {
    struct shard_time now = call->keyspace->now;
    return (struct shard_time){now.ms - (idle_ms < 0 || idle_ms > stream_unix_ms(call, now) ? 0 : idle_ms)};
}

static enum status parse_claim_options(struct call *call, size_t first, struct claim *claim,
                                       struct stream_id *last_id) {
    for (size_t i = first; i < call->count; i++) {
        struct slice word = call->args[i];
        bool has_more = i + 1 < call->count;
        int64_t ms = 0;
        if (slice_is(word, "force")) {
            claim->forces = true;
        } else if (slice_is(word, "justid")) {
            claim->wants_ids_only = true;
        } else if (has_more && slice_is(word, "idle")) {
            TRY(named_integer(call, ++i, "IDLE option", "XCLAIM", &ms));
            claim->delivered_at = time_before_now(call, ms);
        } else if (has_more && slice_is(word, "time")) {
            TRY(named_integer(call, ++i, "TIME option", "XCLAIM", &ms));
            claim->delivered_at =
                time_before_now(call, ms < 0 ? 0 : stream_unix_ms(call, call->keyspace->now) - ms);
        } else if (has_more && slice_is(word, "retrycount")) {
            TRY(named_integer(call, ++i, "RETRYCOUNT option", "XCLAIM", &claim->delivery_count));
        } else if (has_more && slice_is(word, "lastid")) {
            TRY(stream_id_argument(call, ++i, last_id));
        } else {
            return call_fail(call, "ERR Unrecognized XCLAIM option '%.*s'", QUOTED(word));
        }
    }
    return STATUS_OK;
}

static void begin_claim(struct call *call, struct claim *claim) {
    claim->handout =
        handout_begin(call, &claim->item, claim->group, call->args[AT_GROUP], call->args[AT_CONSUMER]);
}

enum claim_result {
    CLAIM_PASSED,
    CLAIM_TAKEN,
    CLAIM_DELETED, /* It is pending, but no longer in the stream. */
};

/* Writes the message if it is taken. `pending` may be NULL. */
static enum claim_result claim_one(struct call *call, struct claim *claim, struct stream_id id,
                                   const struct stream_pending *pending) {
    struct stream_message message;
    if (!stream_blocks_find(&stream_of(claim->item.entry)->blocks, id, &message))
        return pending ? CLAIM_DELETED : CLAIM_PASSED;
    if (pending ? stream_idle_ms(call, pending->delivery.at) < claim->min_idle_ms : !claim->forces)
        return CLAIM_PASSED;
    uint64_t count = (pending ? pending->delivery.count : 1) + !claim->wants_ids_only;
    if (claim->delivery_count >= 0) count = (uint64_t)claim->delivery_count;
    claim->handout.activity.active_at = call->keyspace->now;
    handout_add(&claim->handout, id, (struct stream_delivery){claim->delivered_at, count});
    if (claim->wants_ids_only) {
        stream_reply_id(call->reply, id);
    } else {
        stream_reply_message(call->reply, message);
    }
    return CLAIM_TAKEN;
}

/* `deleted` is the pack of an XACK. */
static void note_deleted(const struct call *call, struct buffer *deleted, struct stream_id id) {
    if (deleted->length == 0) pack_append(deleted, call->args[AT_GROUP]);
    stream_id_append(deleted, id);
}

static void end_claim(struct call *call, struct claim *claim, struct buffer *deleted) {
    handout_flush(&claim->handout);
    if (deleted->length > 0) acknowledge(call, &claim->item, deleted);
    buffer_release(deleted);
}

static enum status xclaim(struct call *call) {
    struct claim claim = {.delivered_at = call->keyspace->now, .delivery_count = -1};
    TRY(find_group(call, &claim.item, &claim.group));
    TRY(named_integer(call, AT_MIN_IDLE, "min-idle-time", "XCLAIM", &claim.min_idle_ms));
    struct stream_id id, last_id = STREAM_ID_MIN, previous = STREAM_ID_MIN;
    size_t end = AT_IDS;
    while (end < call->count && stream_parse_id(call->args[end], 0, &id)) end++;
    TRY(parse_claim_options(call, end, &claim, &last_id));

    begin_claim(call, &claim);
    struct stream_progress *progress = &claim.handout.progress;
    if (stream_id_before(progress->last_delivered, last_id)) progress->last_delivered = last_id;
    struct buffer deleted = {.memory = call->scratch};
    size_t start = call->reply->bytes.length, count = 0;
    for (size_t i = AT_IDS; i < end && stream_parse_id(call->args[i], 0, &id); i++, previous = id) {
        /* An ID that comes again must find what its first claim did. */
        if (!stream_id_before(previous, id) && call->words->length > 0) handout_flush(&claim.handout);
        enum claim_result result = claim_one(call, &claim, id, stream_pending_of(claim.group, id));
        if (result == CLAIM_DELETED) note_deleted(call, &deleted, id);
        count += result == CLAIM_TAKEN;
    }
    reply_insert_header(call->reply, start, reply_array, count);
    end_claim(call, &claim, &deleted);
    return STATUS_OK;
}

static enum status parse_autoclaim_options(struct call *call, struct claim *claim, int64_t *most) {
    const int64_t largest = INT64_MAX / 16;
    for (size_t i = AT_IDS + 1; i < call->count; i++) {
        if (i + 1 < call->count && slice_is(call->args[i], "count")) {
            if (!number_parse(call->args[++i], most) || *most < 1 || *most > largest)
                return call_fail(call, "ERR COUNT must be > 0");
        } else if (slice_is(call->args[i], "justid")) {
            claim->wants_ids_only = true;
        } else {
            return STATUS_SYNTAX;
        }
    }
    return STATUS_OK;
}

/* Puts an ID before what was written from `position` on. */
static void insert_id(struct reply *reply, size_t position, struct stream_id id) {
    size_t end = reply->bytes.length;
    stream_reply_id(reply, id);
    reply_move_up(reply, end, position);
}

static enum status xautoclaim(struct call *call) {
    struct claim claim = {.delivered_at = call->keyspace->now, .delivery_count = -1};
    struct stream_id first;
    int64_t most = AUTOCLAIM_COUNT;
    TRY(named_integer(call, AT_MIN_IDLE, "min-idle-time", "XAUTOCLAIM", &claim.min_idle_ms));
    TRY(stream_bound_argument(call, AT_IDS, false, &first));
    TRY(parse_autoclaim_options(call, &claim, &most));
    TRY(find_group(call, &claim.item, &claim.group));

    begin_claim(call, &claim);
    reply_array(call->reply, 3);
    const struct tree *pending = &claim.group->member.pending;
    struct buffer deleted = {.memory = call->scratch};
    size_t start = call->reply->bytes.length, counts[CLAIM_DELETED + 1] = {0};
    struct tree_cursor at = stream_id_seek(pending, first);
    for (; at.entry && !call->reply->overflowed; at = tree_at(pending, at.rank + 1)) {
        size_t found = counts[CLAIM_TAKEN] + counts[CLAIM_DELETED];
        if (found == (size_t)most ||
            found + counts[CLAIM_PASSED] == (size_t)most * AUTOCLAIM_LOOKS_PER_MESSAGE)
            break;
        enum claim_result result = claim_one(call, &claim, stream_id_at(&at), stream_struct_in(at.entry));
        if (result == CLAIM_DELETED) note_deleted(call, &deleted, stream_id_at(&at));
        counts[result]++;
    }
    reply_insert_header(call->reply, start, reply_array, counts[CLAIM_TAKEN]);
    insert_id(call->reply, start, at.entry ? stream_id_at(&at) : STREAM_ID_MIN);
    reply_array(call->reply, counts[CLAIM_DELETED]);
    struct slice ids = buffer_slice(&deleted);
    if (ids.length > 0) pack_take(&ids); /* The group. */
    while (ids.length > 0) stream_reply_id(call->reply, stream_id_of(pack_take(&ids)));
    end_claim(call, &claim, &deleted);
    return STATUS_OK;
}

static void reply_pending_summary(struct reply *reply, const struct stream_group *group) {
    const struct tree *pending = &group->member.pending;
    reply_array(reply, 4);
    reply_integer(reply, (int64_t)pending->count);
    if (pending->count == 0) {
        reply_null(reply);
        reply_null(reply);
        reply_null_array(reply);
        return;
    }
    stream_reply_id(reply, stream_id_of(entry_key(tree_at(pending, 0).entry)));
    stream_reply_id(reply, stream_id_of(entry_key(tree_at(pending, pending->count - 1).entry)));
    size_t start = reply->bytes.length, count = 0;
    for (struct tree_cursor at = tree_at(&group->consumers, 0); at.entry; tree_next(&at)) {
        const struct stream_member *consumer = stream_struct_in(at.entry);
        if (consumer->pending.count == 0) continue;
        reply_array(reply, 2);
        reply_bulk(reply, entry_key(at.entry));
        reply_digits(reply, (int64_t)consumer->pending.count);
        count++;
    }
    reply_insert_header(reply, start, reply_array, count);
}

struct pending_range {
    struct stream_id first, last;
    int64_t most, min_idle_ms;
    const struct slice *consumer; /* Or NULL for all. */
};

static enum status parse_pending_range(struct call *call, struct pending_range *range) {
    size_t at = AT_GROUP + 1;
    if (call->count < at + 3 || call->count > at + 6) return STATUS_SYNTAX;
    if (slice_is(call->args[at], "idle")) {
        TRY(call_integer(call, at + 1, &range->min_idle_ms));
        at += 2;
        if (call->count < at + 3) return STATUS_SYNTAX;
    }
    if (at + 3 < call->count) range->consumer = &call->args[at + 3];
    TRY(call_integer(call, at + 2, &range->most));
    TRY(stream_bound_argument(call, at, false, &range->first));
    return stream_bound_argument(call, at + 1, true, &range->last);
}

static void reply_pending_range(struct call *call, const struct stream *stream,
                                const struct stream_member *owner, const struct pending_range *range) {
    size_t start = call->reply->bytes.length, count = 0;
    for (struct tree_cursor at = stream_id_seek(&owner->pending, range->first);
         at.entry && (int64_t)count < range->most && !stream_id_before(range->last, stream_id_at(&at));
         tree_next(&at)) {
        const struct stream_pending *pending = stream_struct_in(at.entry);
        int64_t idle_ms = stream_idle_ms(call, pending->delivery.at);
        if (idle_ms < range->min_idle_ms) continue;
        reply_array(call->reply, 4);
        stream_reply_id(call->reply, stream_id_at(&at));
        reply_bulk(call->reply, entry_key(stream_member_from(&stream->groups, pending->consumer)));
        reply_integer(call->reply, idle_ms);
        reply_integer(call->reply, (int64_t)pending->delivery.count);
        count++;
    }
    reply_insert_header(call->reply, start, reply_array, count);
}

static enum status xpending(struct call *call) {
    struct pending_range range = {0};
    struct item item;
    const struct stream_group *group;
    bool is_summary = call->count == AT_GROUP + 1;
    if (!is_summary) TRY(parse_pending_range(call, &range));
    TRY(find_group(call, &item, &group));
    const struct stream_consumer *consumer =
        range.consumer ? stream_consumer_named(group, *range.consumer) : NULL;
    if (is_summary) {
        reply_pending_summary(call->reply, group);
    } else if (range.consumer && !consumer) {
        reply_array(call->reply, 0);
    } else {
        reply_pending_range(call, stream_of(item.entry), consumer ? &consumer->member : &group->member,
                            &range);
    }
    return STATUS_OK;
}

const struct command stream_claim_commands[] = {
    {"xack", xack, .arity = -4, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"xclaim", xclaim, .arity = -6, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"xautoclaim", xautoclaim, .arity = -6, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"xpending", xpending, .arity = -3, .flags = READS, ONE_KEY},
    {0},
};
