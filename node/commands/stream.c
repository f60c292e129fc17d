/* Commands on a stream's messages. */
#include "node/commands/families.h"
#include "node/commands/stream_call.h"

enum {
    DEFAULT_TRIM_LIMIT = 100 * STREAM_BLOCK_MESSAGES
};

/* The options of XADD and XTRIM. */
struct capping {
    enum {
        TRIM_NOTHING,
        TRIM_MAXLEN,
        TRIM_MINID,
    } strategy;
    bool is_approximate, has_limit, needs_stream;
    int64_t max_length, limit;
    struct stream_id min_id;
};

/* `*position` is at MAXLEN or MINID, and moves to the threshold. */
static enum status take_strategy(struct call *call, size_t *position, struct capping *capping) {
    if (capping->strategy != TRIM_NOTHING)
        return call_fail(call,
                         "ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    capping->strategy = slice_is(call->args[(*position)++], "maxlen") ? TRIM_MAXLEN : TRIM_MINID;
    if (*position + 1 < call->count) {
        capping->is_approximate = slice_is(call->args[*position], "~");
        *position += capping->is_approximate || slice_is(call->args[*position], "=");
    }
    if (capping->strategy == TRIM_MINID) return stream_id_argument(call, *position, &capping->min_id);
    TRY(call_integer(call, *position, &capping->max_length));
    return capping->max_length >= 0 ? STATUS_OK : call_fail(call, "ERR The MAXLEN argument must be >= 0.");
}

/* Stops at the first word that is no option. */
static enum status take_capping(struct call *call, size_t *position, bool is_add, struct capping *capping) {
    for (*position = 2; *position < call->count; ++*position) {
        struct slice word = call->args[*position];
        bool has_more = *position + 1 < call->count;
        if (has_more && (slice_is(word, "maxlen") || slice_is(word, "minid"))) {
            TRY(take_strategy(call, position, capping));
        } else if (has_more && slice_is(word, "limit")) {
            TRY(call_integer(call, ++*position, &capping->limit));
            if (capping->limit < 0) return call_fail(call, "ERR The LIMIT argument must be >= 0.");
            capping->has_limit = true;
        } else if (is_add && slice_is(word, "nomkstream")) {
            capping->needs_stream = true;
        } else {
            break;
        }
    }
    return STATUS_OK;
}

static enum status check_capping(struct call *call, bool is_add, const struct capping *capping) {
    if (capping->strategy == TRIM_NOTHING && capping->limit > 0)
        return call_fail(call,
                         "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    if (capping->strategy == TRIM_NOTHING && !is_add)
        return call_fail(call, "ERR syntax error, XTRIM must be called with a trimming strategy");
    if (capping->has_limit && !capping->is_approximate)
        return call_fail(call, "ERR syntax error, LIMIT cannot be used without the special ~ option");
    return STATUS_OK;
}

/* Returns how many messages went. */
static size_t trim(struct call *call, struct item *item, const struct capping *capping) {
    const struct stream *stream = stream_of(item->entry);
    size_t count = stream->object.count - MIN((size_t)capping->max_length, stream->object.count);
    if (capping->is_approximate && (!capping->has_limit || capping->limit > 0))
        count = MIN(count, capping->has_limit ? (size_t)capping->limit : DEFAULT_TRIM_LIMIT);
    bool has_id = capping->strategy == TRIM_MINID;
    if (count > 0 && (has_id || capping->is_approximate))
        count = stream_blocks_count_oldest(
            &stream->blocks, (struct stream_trim){count, capping->min_id, has_id, capping->is_approximate});
    if (count > 0)
        keyspace_edit(
            call->keyspace, item,
            (struct change){CHANGE_XTRIM, CAUSE_XTRIM, .value = SLICE(""), .number = (int64_t)count});
    return count;
}

/* The ID that XADD is given, of which a * leaves all or a part to us. */
struct wanted_id {
    struct stream_id id;
    bool is_automatic, lacks_sequence;
};

static bool parse_wanted_id(struct slice text, struct wanted_id *wanted) {
    wanted->is_automatic = slice_is(text, "*");
    wanted->lacks_sequence = text.length > 2 && slice_is(slice_skip(text, text.length - 2), "-*") &&
                             !memchr(text.data, '-', text.length - 2);
    if (wanted->lacks_sequence) text.length -= 2;
    return wanted->is_automatic || stream_parse_id(text, 0, &wanted->id);
}

static enum status settle_id(struct call *call, const struct stream *stream, struct wanted_id *wanted) {
    struct stream_id last = stream ? stream->history.last_id : STREAM_ID_MIN;
    if (stream_id_equal(last, STREAM_ID_MAX))
        return call_fail(call, "ERR The stream has exhausted the last possible ID, unable to add more items");
    if (wanted->is_automatic) wanted->id = stream_id_after(last, stream_unix_ms(call, call->keyspace->now));
    if (wanted->lacks_sequence && wanted->id.ms == last.ms) wanted->id.sequence = last.sequence + 1;
    if (stream_id_before(last, wanted->id)) return STATUS_OK;
    return call_fail(call,
                     "ERR The ID specified in XADD is equal or smaller than the target stream top item");
}

static enum status xadd(struct call *call) {
    struct capping capping = {0};
    struct wanted_id wanted = {0};
    size_t at_id;
    TRY(take_capping(call, &at_id, true, &capping));
    if (at_id < call->count && !parse_wanted_id(call->args[at_id], &wanted)) return stream_refuse_id(call);
    TRY(check_capping(call, true, &capping));
    if (call->count < at_id + 3 || (call->count - at_id) % 2 == 0) return STATUS_WRONG_ARITY;
    if (!wanted.is_automatic && !wanted.lacks_sequence && stream_id_equal(wanted.id, STREAM_ID_MIN))
        return call_fail(call, "ERR The ID specified in XADD must be greater than 0-0");

    struct item item;
    TRY(call_find_typed(call, 1, VALUE_STREAM, ACCESS_WRITE, &item));
    if (!item.entry && capping.needs_stream) {
        reply_null(call->reply);
        return STATUS_OK;
    }
    TRY(settle_id(call, stream_of(item.entry), &wanted));
    stream_id_append(call->words, wanted.id);
    for (size_t i = at_id + 1; i < call->count; i++) pack_append(call->words, call->args[i]);
    keyspace_edit(call->keyspace, &item,
                  (struct change){CHANGE_XADD, CAUSE_XADD, .value = buffer_slice(call->words),
                                  .number = (int64_t)(call->count - at_id) / 2});
    if (capping.strategy != TRIM_NOTHING) trim(call, &item, &capping);
    stream_reply_id(call->reply, wanted.id);
    return STATUS_OK;
}

static enum status xtrim(struct call *call) {
    struct capping capping = {0};
    size_t end;
    TRY(take_capping(call, &end, false, &capping));
    if (end < call->count) return STATUS_SYNTAX;
    TRY(check_capping(call, false, &capping));
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_STREAM, ACCESS_WRITE, &item));
    reply_integer(call->reply, item.entry ? (int64_t)trim(call, &item, &capping) : 0);
    return STATUS_OK;
}

static enum status xdel(struct call *call) {
    struct item item;
    struct tally tally = {0};
    TRY(call_find_typed(call, 1, VALUE_STREAM, ACCESS_WRITE, &item));
    if (item.entry) {
        TRY(stream_pack_ids(call, 2));
        tally = keyspace_edit(call->keyspace, &item,
                              (struct change){CHANGE_XDEL, CAUSE_XDEL, .value = buffer_slice(call->words)});
    }
    reply_integer(call->reply, (int64_t)tally.removed);
    return STATUS_OK;
}

/* What is not given stays STREAM_UNKNOWN or STREAM_ID_MIN. */
static enum status parse_history(struct call *call, struct stream_history *given) {
    *given = (struct stream_history){.entries_added = STREAM_UNKNOWN};
    TRY(stream_id_argument(call, 2, &given->last_id));
    for (size_t i = 3; i < call->count; i += 2) {
        if (i + 1 < call->count && slice_is(call->args[i], "entriesadded")) {
            int64_t added;
            TRY(call_integer(call, i + 1, &added));
            if (added < 0) return call_fail(call, "ERR entries_added must be positive");
            given->entries_added = (uint64_t)added;
        } else if (i + 1 < call->count && slice_is(call->args[i], "maxdeletedid")) {
            TRY(stream_id_argument(call, i + 1, &given->max_deleted_id));
            if (stream_id_before(given->last_id, given->max_deleted_id))
                return call_fail(
                    call, "ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id");
        } else {
            return STATUS_SYNTAX;
        }
    }
    return STATUS_OK;
}

static enum status xsetid(struct call *call) {
    struct stream_history history;
    struct item item;
    TRY(parse_history(call, &history));
    TRY(call_find_typed(call, 1, VALUE_STREAM, ACCESS_WRITE, &item));
    const struct stream *stream = stream_of(item.entry);
    if (!stream) return STATUS_NO_SUCH_KEY;
    if (stream_id_before(history.last_id, stream->history.max_deleted_id))
        return call_fail(call, "ERR The ID specified in XSETID is smaller than current max_deleted_entry_id");
    struct stream_message last;
    if (stream_blocks_end(&stream->blocks, true, &last) && stream_id_before(history.last_id, last.id))
        return call_fail(call, "ERR The ID specified in XSETID is smaller than the target stream top item");
    if (history.entries_added < stream->object.count)
        return call_fail(
            call, "ERR The entries_added specified in XSETID is smaller than the target stream length");

    if (history.entries_added == STREAM_UNKNOWN) history.entries_added = stream->history.entries_added;
    if (stream_id_equal(history.max_deleted_id, STREAM_ID_MIN))
        history.max_deleted_id = stream->history.max_deleted_id;
    stream_append_history(call->words, history);
    keyspace_edit(call->keyspace, &item,
                  (struct change){CHANGE_XSETID, CAUSE_XSETID, .value = buffer_slice(call->words)});
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status xlen(struct call *call) {
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_STREAM, ACCESS_READ, &item));
    reply_integer(call->reply, item.entry ? (int64_t)stream_of(item.entry)->object.count : 0);
    return STATUS_OK;
}

static enum status read_range(struct call *call, bool is_backward) {
    struct stream_id first, last;
    int64_t most = INT64_MAX;
    TRY(stream_bound_argument(call, is_backward ? 3 : 2, false, &first));
    TRY(stream_bound_argument(call, is_backward ? 2 : 3, true, &last));
    for (size_t i = 4; i < call->count; i += 2) {
        if (i + 1 == call->count || !slice_is(call->args[i], "count")) return STATUS_SYNTAX;
        TRY(call_integer(call, i + 1, &most));
    }
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_STREAM, ACCESS_READ, &item));
    if (!item.entry) {
        reply_array(call->reply, 0);
    } else if (most <= 0) {
        reply_null_array(call->reply);
    } else {
        struct stream_reader reader;
        stream_reader_open(&reader, &stream_of(item.entry)->blocks, first, last, is_backward);
        stream_reply_messages(call->reply, &reader, (size_t)most);
    }
    return STATUS_OK;
}

static enum status xrange(struct call *call) {
    return read_range(call, false);
}

static enum status xrevrange(struct call *call) {
    return read_range(call, true);
}

const struct command stream_commands[] = {
    {"xadd", xadd, .arity = -5, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"xtrim", xtrim, .arity = -4, .flags = WRITES, ONE_KEY_FOR("w")},
    {"xdel", xdel, .arity = -3, .flags = WRITES | FAST, ONE_KEY_FOR("w")},
    {"xsetid", xsetid, .arity = -3, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"xlen", xlen, .arity = 2, .flags = READS | FAST, ONE_KEY_FOR("-")},
    {"xrange", xrange, .arity = -4, .flags = READS | LINEAR, ONE_KEY},
    {"xrevrange", xrevrange, .arity = -4, .flags = READS | LINEAR, ONE_KEY},
    {0},
};
