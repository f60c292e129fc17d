/* XREAD and XREADGROUP. */
#include "node/commands/families.h"
#include "node/commands/stream_call.h"
#include "node/commands/stream_lag.h"

struct reading {
    bool by_group, has_group, blocks, needs_no_ack;
    struct slice group, consumer;
    struct mono_time until;
    size_t most;
    size_t first_key, streams; /* The IDs follow the keys. */
};

static struct key_range find_keys(const struct slice *args, size_t count) {
    size_t at = 1;
    while (at < count && !slice_is(args[at], "streams"))
        at += slice_is(args[at], "group") ? 3 : slice_is(args[at], "noack") ? 1 : 2;
    if (++at >= count || (count - at) % 2 != 0) return (struct key_range){0};
    return (struct key_range){at, at + (count - at) / 2, 1};
}

static enum status refuse_in_xread(struct call *call, const char *option) {
    return call_fail(call, "ERR The %s option is only supported by XREADGROUP. You called XREAD instead.",
                     option);
}

static enum status take_streams(struct call *call, size_t first_key, struct reading *reading) {
    if ((call->count - first_key) % 2 != 0)
        return call_fail(
            call, "ERR Unbalanced '%s' list of streams: for each stream key an ID%s must be specified.",
            call->command->name, reading->by_group ? " or '>'" : ", '+', or '$'");
    if (reading->by_group && !reading->has_group)
        return call_fail(call, "ERR Missing GROUP option for XREADGROUP");
    reading->first_key = first_key;
    reading->streams = (call->count - first_key) / 2;
    return STATUS_OK;
}

static enum status parse_reading(struct call *call, struct reading *reading) {
    for (size_t i = 1; i < call->count; i++) {
        struct slice word = call->args[i];
        size_t more = call->count - i - 1;
        if (more >= 1 && slice_is(word, "streams")) return take_streams(call, i + 1, reading);
        if (more >= 1 && slice_is(word, "block")) {
            TRY(call_timeout_ms(call, ++i, &reading->until));
            reading->blocks = true;
        } else if (more >= 1 && slice_is(word, "count")) {
            int64_t most;
            TRY(call_integer(call, ++i, &most));
            reading->most = most > 0 ? (size_t)most : SIZE_MAX;
        } else if (more >= 2 && slice_is(word, "group")) {
            if (!reading->by_group) return refuse_in_xread(call, "GROUP");
            reading->has_group = true;
            reading->group = call->args[++i];
            reading->consumer = call->args[++i];
        } else if (slice_is(word, "noack")) {
            if (!reading->by_group) return refuse_in_xread(call, "NOACK");
            reading->needs_no_ack = true;
        } else {
            break;
        }
    }
    return STATUS_SYNTAX;
}

static enum status check_stream(struct call *call, const struct reading *reading, size_t position) {
    struct item item;
    TRY(call_find_typed(call, position, VALUE_STREAM, ACCESS_PEEK, &item)); /* Reading it counts the use. */
    if (reading->by_group && !stream_group_of(&item, reading->group))
        return call_fail(
            call, "NOGROUP No such key '%.*s' or consumer group '%.*s' in XREADGROUP with GROUP option",
            QUOTED(call->args[position]), QUOTED(reading->group));
    struct slice id = call->args[position + reading->streams];
    if (slice_is(id, ">"))
        return reading->by_group
                   ? STATUS_OK
                   : call_fail(call, "ERR The > ID can be specified only when calling XREADGROUP "
                                     "using the GROUP <group> <consumer> option.");
    if (!slice_is(id, "$") && !slice_is(id, "+"))
        return stream_id_argument(call, position + reading->streams, &(struct stream_id){0});
    if (!reading->by_group) return STATUS_OK;
    return call_fail(
        call,
        "ERR The %c ID is meaningless in the context of XREADGROUP: you want to read the history of "
        "this consumer by specifying a proper ID, or use the > ID to get new messages. The %c ID "
        "would just return an empty result set.",
        *id.data, *id.data);
}

/* Returns how many messages it wrote. With none, the caller drops what was written. */
static size_t read_after(struct reply *reply, const struct stream *stream, struct slice text, size_t most) {
    struct stream_id after = STREAM_ID_MIN;
    bool wants_last = slice_is(text, "+");
    if (!wants_last && !stream_parse_id(text, 0, &after)) return 0; /* It is $. */
    if (!stream_id_before(after, stream->history.last_id)) return 0;
    struct stream_reader reader;
    stream_reader_open(&reader, &stream->blocks, stream_id_next(after), STREAM_ID_MAX, wants_last);
    return stream_reply_messages(reply, &reader, wants_last ? 1 : most);
}

static size_t deliver_new(struct handout *handout, const struct reading *reading) {
    struct reply *reply = handout->call->reply;
    const struct stream *stream = stream_of(handout->item->entry);
    struct stream_message first, message;
    if (!stream_id_before(handout->progress.last_delivered, stream->history.last_id) ||
        !stream_blocks_end(&stream->blocks, false, &first))
        return 0;
    struct stream_reader reader;
    stream_reader_open(&reader, &stream->blocks, stream_id_next(handout->progress.last_delivered),
                       STREAM_ID_MAX, false);
    size_t start = reply->bytes.length, count = 0;
    for (; count < reading->most && !reply->overflowed && stream_reader_next(&reader, &message); count++) {
        stream_reply_message(reply, message);
        stream_advance(stream, first.id, &handout->progress, message.id);
        if (reading->needs_no_ack) continue;
        handout->activity.active_at = handout->activity.seen_at;
        handout_add(handout, message.id, (struct stream_delivery){handout->activity.seen_at, 1});
    }
    reply_insert_header(reply, start, reply_array, count);
    return count;
}

static void deliver_again(struct handout *handout, const struct stream_consumer *consumer,
                          struct stream_id after, size_t most) {
    struct reply *reply = handout->call->reply;
    const struct tree *pending = consumer ? &consumer->member.pending : &(struct tree){0};
    size_t first = stream_id_seek(pending, stream_id_next(after)).rank;
    size_t count = MIN(most, pending->count - first);
    reply_array(reply, count);
    for (size_t i = 0; i < count && !reply->overflowed; i++) {
        struct tree_cursor at = tree_at(pending, first + i);
        struct stream_message message;
        if (stream_blocks_find(&stream_of(handout->item->entry)->blocks, stream_id_at(&at), &message)) {
            const struct stream_pending *old = stream_struct_in(at.entry);
            stream_reply_message(reply, message);
            handout_add(handout, message.id,
                        (struct stream_delivery){handout->activity.seen_at, old->delivery.count + 1});
        } else {
            reply_array(reply, 2);
            stream_reply_id(reply, stream_id_at(&at));
            reply_null_array(reply);
        }
    }
}

/* Returns whether the stream belongs in the reply, as a consumer's history always does. */
static bool read_for_group(struct call *call, const struct reading *reading, struct item *item,
                           struct slice text) {
    const struct stream_group *group = stream_group_of(item, reading->group);
    struct handout handout = handout_begin(call, item, group, reading->group, reading->consumer);
    struct stream_id after;
    bool is_history = stream_parse_id(text, 0, &after) && !stream_id_equal(after, STREAM_ID_MAX);
    if (is_history)
        deliver_again(&handout, stream_consumer_named(group, reading->consumer), after, reading->most);
    bool is_served = is_history || deliver_new(&handout, reading) > 0;
    /* A message wakes every blocked consumer, and those who get nothing should not each cost a record. */
    if (is_served || call->origin != CALL_RETRY || handout.is_new_consumer) handout_flush(&handout);
    return is_served;
}

static bool read_stream(struct call *call, const struct reading *reading, size_t position) {
    struct reply *reply = call->reply;
    struct item item;
    if (!call_find(call, position, ACCESS_WRITE, &item)) return false; /* The hit is counted already. */
    size_t start = reply->bytes.length;
    if (!reply->resp3) reply_array(reply, 2);
    reply_bulk(reply, call->args[position]);
    struct slice id = call->args[position + reading->streams];
    bool is_served = reading->by_group ? read_for_group(call, reading, &item, id)
                                       : read_after(reply, stream_of(item.entry), id, reading->most) > 0;
    if (!is_served) reply->bytes.length = MIN(start, reply->bytes.length);
    return is_served;
}

/* A $ must go on meaning the ID that is last now. */
static enum status wait_for_messages(struct call *call, const struct reading *reading) {
    struct wait wait = {reading->until, reading->first_key, reading->first_key + reading->streams,
                        VALUE_STREAM, reading->by_group};
    if (reading->by_group || call->origin != CALL_DIRECT) return call_wait(call, wait);
    size_t size = call->count * sizeof(struct slice);
    struct slice *args = memcpy(memory_allocate(call->scratch, size), call->args, size);
    char *room = buffer_reserve(call->words, reading->streams * STREAM_ID_TEXT_MAX);
    for (size_t i = wait.first_key; i < wait.end_key; i++, room += STREAM_ID_TEXT_MAX) {
        if (!slice_is(args[i + reading->streams], "$")) continue;
        const struct stream *stream = stream_of(call_find(call, i, ACCESS_WRITE, &(struct item){0}));
        args[i + reading->streams] = stream_id_format(room, stream ? stream->history.last_id : STREAM_ID_MIN);
    }
    wait.args = args;
    enum status status = call_wait(call, wait);
    memory_free(call->scratch, args, size);
    return status;
}

static enum status read_streams(struct call *call, bool by_group) {
    struct reading reading = {.by_group = by_group, .most = SIZE_MAX};
    TRY(parse_reading(call, &reading));
    for (size_t i = 0; i < reading.streams; i++) TRY(check_stream(call, &reading, reading.first_key + i));

    size_t start = call->reply->bytes.length, served = 0;
    for (size_t i = 0; i < reading.streams; i++) served += read_stream(call, &reading, reading.first_key + i);
    if (served > 0) {
        reply_insert_header(call->reply, start, call->reply->resp3 ? reply_map : reply_array, served);
    } else if (reading.blocks) {
        return wait_for_messages(call, &reading);
    } else {
        reply_null_array(call->reply);
    }
    return STATUS_OK;
}

static enum status xread(struct call *call) {
    return read_streams(call, false);
}

static enum status xreadgroup(struct call *call) {
    return read_streams(call, true);
}

const struct command stream_read_commands[] = {
    {"xread", xread, .arity = -4, .flags = READS | BLOCKS | LINEAR, .keys = {.more = find_keys}},
    {"xreadgroup", xreadgroup, .arity = -7, .flags = WRITES | BLOCKS | LINEAR,
     .keys = {.more = find_keys, .access = "r"}},
    {0},
};
