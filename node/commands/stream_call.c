#include "node/commands/stream_call.h"

#include <ctype.h>

enum {
    HANDOUT_BYTES_MAX = 32 * 1024
};

/* Laxer than number_parse, as Redis is here. */
static bool parse_part(struct slice text, uint64_t *number) {
    while (text.length > 0 && isspace((unsigned char)*text.data)) text = slice_skip(text, 1);
    if (text.length > 0 && *text.data == '+') text = slice_skip(text, 1);
    uint64_t sum = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *number = sum;
    return text.length > 0;
}

bool stream_parse_id(struct slice text, uint64_t sequence, struct stream_id *id) {
    const char *dash = memchr(text.data, '-', text.length);
    struct slice ms = {text.data, dash ? (size_t)(dash - text.data) : text.length};
    id->sequence = sequence;
    return parse_part(ms, &id->ms) && (!dash || parse_part(slice_skip(text, ms.length + 1), &id->sequence));
}

enum status stream_refuse_id(struct call *call) {
    return call_fail(call, "ERR Invalid stream ID specified as stream command argument");
}

enum status stream_id_argument(struct call *call, size_t position, struct stream_id *id) {
    return stream_parse_id(call->args[position], 0, id) ? STATUS_OK : stream_refuse_id(call);
}

enum status stream_bound_argument(struct call *call, size_t position, bool is_end, struct stream_id *id) {
    struct slice text = call->args[position];
    if (slice_is(text, "-") || slice_is(text, "+")) {
        *id = *text.data == '-' ? STREAM_ID_MIN : STREAM_ID_MAX;
        return STATUS_OK;
    }
    bool is_excluded = text.length > 0 && *text.data == '(';
    if (!stream_parse_id(slice_skip(text, is_excluded), is_end ? UINT64_MAX : 0, id))
        return stream_refuse_id(call);
    if (!is_excluded) return STATUS_OK;
    if (stream_id_equal(*id, is_end ? STREAM_ID_MIN : STREAM_ID_MAX))
        return call_fail(call, "ERR invalid %s ID for the interval", is_end ? "end" : "start");
    *id = is_end ? stream_id_previous(*id) : stream_id_next(*id);
    return STATUS_OK;
}

enum status stream_pack_ids(struct call *call, size_t first) {
    for (size_t i = first; i < call->count; i++) {
        struct stream_id id = {0};
        TRY(stream_id_argument(call, i, &id));
        stream_id_append(call->words, id);
    }
    return STATUS_OK;
}

enum status stream_refuse_group(struct call *call) {
    return call_fail(call, "NOGROUP No such consumer group '%.*s' for key name '%.*s'", QUOTED(call->args[3]),
                     QUOTED(call->args[2]));
}

void stream_reply_id(struct reply *reply, struct stream_id id) {
    char room[STREAM_ID_TEXT_MAX];
    reply_bulk(reply, stream_id_format(room, id));
}

void stream_reply_message(struct reply *reply, struct stream_message message) {
    reply_raw(reply, SLICE("*2\r\n"));
    stream_reply_id(reply, message.id);
    reply_array(reply, 2 * message.names.count);
    for (char digits[NUMBER_TEXT_MAX]; message.values.length > 0;) {
        reply_bulk(reply, pack_take(&message.names.pack));
        reply_bulk(reply, stream_take_value(&message.values, digits));
    }
}

size_t stream_reply_messages(struct reply *reply, struct stream_reader *reader, size_t most) {
    size_t start = reply->bytes.length, count = 0;
    for (struct stream_message message;
         count < most && !reply->overflowed && stream_reader_next(reader, &message); count++)
        stream_reply_message(reply, message);
    reply_insert_header(reply, start, reply_array, count);
    return count;
}

/* What precedes the deliveries. Its size never changes, so it can be written again over itself. */
static void write_heading(const struct handout *handout) {
    struct buffer *words = handout->call->words;
    words->length = 0;
    stream_append_consumer(words, handout->group_name, handout->consumer_name, handout->activity);
    stream_append_progress(words, handout->progress);
}

struct handout handout_begin(struct call *call, struct item *item, const struct stream_group *group,
                             struct slice group_name, struct slice consumer_name) {
    const struct stream_consumer *consumer = stream_consumer_named(group, consumer_name);
    struct stream_activity activity = {call->keyspace->now,
                                       consumer ? consumer->activity.active_at : STREAM_NEVER};
    call->words->length = 0;
    return (struct handout){call, item, group_name, consumer_name, activity, group->progress, !consumer};
}

void handout_add(struct handout *handout, struct stream_id id, struct stream_delivery delivery) {
    struct buffer *words = handout->call->words;
    if (words->length == 0) write_heading(handout);
    stream_append_delivery(words, id, delivery);
    if (words->length > HANDOUT_BYTES_MAX + 2 * (handout->group_name.length + handout->consumer_name.length))
        handout_flush(handout);
}

void handout_flush(struct handout *handout) {
    struct buffer *words = handout->call->words;
    size_t length = words->length;
    write_heading(handout);
    words->length = MAX(words->length, length);
    enum change_cause cause = handout->is_new_consumer ? CAUSE_XGROUP_CREATECONSUMER : CAUSE_NONE;
    keyspace_edit(handout->call->keyspace, handout->item,
                  (struct change){CHANGE_XCLAIM, cause, .value = buffer_slice(words)});
    handout->is_new_consumer = false;
    words->length = 0;
}
