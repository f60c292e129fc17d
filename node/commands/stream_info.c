/* XINFO: describes a stream, its groups and their consumers. */
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/commands/reply_field.h"
#include "node/commands/stream_call.h"
#include "node/commands/stream_lag.h"

enum {
    AT_KEY = 2,
    FULL_COUNT = 10,
    HISTORY_FIELDS = 7,
    PROGRESS_FIELDS = 3,
};

/* STREAM_UNKNOWN is null. */
static void put_count(struct reply *reply, const char *name, uint64_t count) {
    reply_text(reply, name);
    if (count == STREAM_UNKNOWN) {
        reply_null(reply);
    } else {
        reply_integer(reply, (int64_t)count);
    }
}

static void put_id(struct reply *reply, const char *name, struct stream_id id) {
    reply_text(reply, name);
    stream_reply_id(reply, id);
}

/* Opens the map of a group or a consumer, with its name as the first of its fields. */
static void open_member(struct reply *reply, const struct entry *entry, size_t fields) {
    reply_map(reply, fields);
    reply_field_bulk(reply, "name", entry_key(entry));
}

static void put_history(struct reply *reply, const struct stream *stream) {
    struct stream_message first;
    stream_blocks_end(&stream->blocks, false, &first);
    put_count(reply, "length", stream->object.count);
    put_count(reply, "radix-tree-keys", stream->blocks.count); /* Clients expect these two names. */
    put_count(reply, "radix-tree-nodes", stream->blocks.count);
    put_id(reply, "last-generated-id", stream->history.last_id);
    put_id(reply, "max-deleted-entry-id", stream->history.max_deleted_id);
    put_count(reply, "entries-added", stream->history.entries_added);
    put_id(reply, "recorded-first-entry-id", first.id);
}

static void put_progress(struct reply *reply, const struct stream *stream, struct stream_progress progress) {
    put_id(reply, "last-delivered-id", progress.last_delivered);
    put_count(reply, "entries-read", progress.entries_read);
    put_count(reply, "lag", stream_lag(stream, progress));
}

static void put_end(struct reply *reply, const struct stream *stream, bool is_last) {
    struct stream_message message;
    reply_text(reply, is_last ? "last-entry" : "first-entry");
    if (stream_blocks_end(&stream->blocks, is_last, &message)) {
        stream_reply_message(reply, message);
    } else {
        reply_null(reply);
    }
}

/* Two fields. */
static void put_pending(struct call *call, const struct stream *stream, const struct stream_member *owner,
                        size_t most) {
    struct reply *reply = call->reply;
    bool names_consumer = owner->group == 0;
    put_count(reply, "pel-count", owner->pending.count);
    reply_text(reply, "pending");
    reply_array(reply, MIN(most, owner->pending.count));
    for (struct tree_cursor at = tree_at(&owner->pending, 0); at.entry && at.rank < most; tree_next(&at)) {
        const struct stream_pending *pending = stream_struct_in(at.entry);
        reply_array(reply, 3 + (size_t)names_consumer);
        stream_reply_id(reply, stream_id_at(&at));
        if (names_consumer)
            reply_bulk(reply, entry_key(stream_member_from(&stream->groups, pending->consumer)));
        reply_integer(reply, stream_unix_ms(call, pending->delivery.at));
        reply_integer(reply, (int64_t)pending->delivery.count);
    }
}

static void reply_full_group(struct call *call, const struct stream *stream, const struct entry *entry,
                             size_t most) {
    struct reply *reply = call->reply;
    const struct stream_group *group = stream_struct_in(entry);
    open_member(reply, entry, 4 + PROGRESS_FIELDS);
    put_progress(reply, stream, group->progress);
    put_pending(call, stream, &group->member, most);
    reply_text(reply, "consumers");
    reply_array(reply, group->consumers.count);
    for (struct tree_cursor at = tree_at(&group->consumers, 0); at.entry; tree_next(&at)) {
        const struct stream_consumer *consumer = stream_struct_in(at.entry);
        struct shard_time active_at = consumer->activity.active_at;
        open_member(reply, at.entry, 5);
        reply_field_integer(reply, "seen-time", stream_unix_ms(call, consumer->activity.seen_at));
        reply_field_integer(reply, "active-time",
                            active_at.ms == STREAM_NEVER.ms ? -1 : stream_unix_ms(call, active_at));
        put_pending(call, stream, &consumer->member, most);
    }
}

static void reply_full(struct call *call, const struct stream *stream, size_t most) {
    struct reply *reply = call->reply;
    struct stream_reader reader;
    reply_map(reply, HISTORY_FIELDS + 2);
    put_history(reply, stream);
    reply_text(reply, "entries");
    stream_reader_open(&reader, &stream->blocks, STREAM_ID_MIN, STREAM_ID_MAX, false);
    stream_reply_messages(reply, &reader, most);
    reply_text(reply, "groups");
    reply_array(reply, stream->groups.by_name.count);
    for (struct tree_cursor at = tree_at(&stream->groups.by_name, 0); at.entry; tree_next(&at))
        reply_full_group(call, stream, at.entry, most);
}

static enum status find_stream(struct call *call, const struct stream **stream) {
    struct item item;
    TRY(call_find_typed(call, AT_KEY, VALUE_STREAM, ACCESS_READ, &item));
    *stream = stream_of(item.entry);
    return *stream ? STATUS_OK : STATUS_NO_SUCH_KEY;
}

static enum status describe_stream(struct call *call) {
    const struct stream *stream;
    TRY(find_stream(call, &stream));
    if (call->count == 3) {
        reply_map(call->reply, HISTORY_FIELDS + 3);
        put_history(call->reply, stream);
        put_count(call->reply, "groups", stream->groups.by_name.count);
        put_end(call->reply, stream, false);
        put_end(call->reply, stream, true);
        return STATUS_OK;
    }
    bool has_count = call->count == 6 && slice_is(call->args[4], "count");
    if (!slice_is(call->args[3], "full") || (call->count != 4 && !has_count))
        return help_refuse_arguments(call);
    int64_t most = FULL_COUNT;
    if (has_count) TRY(call_integer(call, 5, &most));
    reply_full(call, stream, most > 0 ? (size_t)most : most == 0 ? SIZE_MAX : FULL_COUNT);
    return STATUS_OK;
}

static enum status describe_groups(struct call *call) {
    const struct stream *stream;
    TRY(find_stream(call, &stream));
    reply_array(call->reply, stream->groups.by_name.count);
    for (struct tree_cursor at = tree_at(&stream->groups.by_name, 0); at.entry; tree_next(&at)) {
        const struct stream_group *group = stream_struct_in(at.entry);
        open_member(call->reply, at.entry, 3 + PROGRESS_FIELDS);
        put_count(call->reply, "consumers", group->consumers.count);
        put_count(call->reply, "pending", group->member.pending.count);
        put_progress(call->reply, stream, group->progress);
    }
    return STATUS_OK;
}

static enum status describe_consumers(struct call *call) {
    const struct stream *stream;
    TRY(find_stream(call, &stream));
    const struct stream_group *group = stream_group_named(&stream->groups, call->args[AT_KEY + 1]);
    if (!group) return stream_refuse_group(call);
    reply_array(call->reply, group->consumers.count);
    for (struct tree_cursor at = tree_at(&group->consumers, 0); at.entry; tree_next(&at)) {
        const struct stream_consumer *consumer = stream_struct_in(at.entry);
        struct shard_time active_at = consumer->activity.active_at;
        open_member(call->reply, at.entry, 4);
        put_count(call->reply, "pending", consumer->member.pending.count);
        reply_field_integer(call->reply, "idle", stream_idle_ms(call, consumer->activity.seen_at));
        reply_field_integer(call->reply, "inactive",
                            active_at.ms == STREAM_NEVER.ms ? -1 : stream_idle_ms(call, active_at));
    }
    return STATUS_OK;
}

static const struct command xinfo_subcommands[] = {
    {"xinfo|stream", describe_stream, .arity = -3, .flags = READS | LINEAR, .keys = {AT_KEY, AT_KEY, 1},
     HELP("<key> [FULL [COUNT <count>]]",
          "Describe a stream. FULL adds its groups, and up to <count> messages in each list (0: all).")},
    {"xinfo|groups", describe_groups, .arity = 3, .flags = READS | LINEAR, .keys = {AT_KEY, AT_KEY, 1},
     HELP("<key>", "List a stream's groups, and how far each has read.")},
    {"xinfo|consumers", describe_consumers, .arity = 4, .flags = READS | LINEAR, .keys = {AT_KEY, AT_KEY, 1},
     HELP("<key> <group>", "List a group's consumers, and how long each has been idle.")},
    {"xinfo|help", help_reply, .arity = 2},
    {0},
};

const struct command stream_info_commands[] = {
    {"xinfo", NULL, .arity = -2, .subcommands = xinfo_subcommands},
    {0},
};
