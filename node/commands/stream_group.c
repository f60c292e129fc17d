/* XGROUP: makes and removes consumer groups and their consumers. */
#include "node/commands/families.h"
#include "node/commands/help.h"
#include "node/commands/stream_call.h"

enum {
    AT_KEY = 2,
    AT_GROUP,
    AT_SUBJECT, /* An ID or a consumer. */
    AT_OPTIONS,
};

static enum status find_stream(struct call *call, bool may_be_missing, struct item *item) {
    TRY(call_find_typed(call, AT_KEY, VALUE_STREAM, ACCESS_WRITE, item));
    if (item->entry || may_be_missing) return STATUS_OK;
    return call_fail(call,
                     "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may "
                     "want to use the MKSTREAM option to create an empty stream automatically.");
}

/* `makes_stream` is NULL where that is no option. */
static enum status parse_options(struct call *call, int64_t *entries_read, bool *makes_stream) {
    *entries_read = -1;
    for (size_t i = AT_OPTIONS; i < call->count; i++) {
        if (makes_stream && slice_is(call->args[i], "mkstream")) {
            *makes_stream = true;
        } else if (i + 1 < call->count && slice_is(call->args[i], "entriesread")) {
            TRY(call_integer(call, ++i, entries_read));
            if (*entries_read < -1)
                return call_fail(call, "ERR value for ENTRIESREAD must be positive or -1");
        } else {
            return help_refuse_arguments(call);
        }
    }
    return STATUS_OK;
}

static struct stream_history history_of(const struct item *item) {
    return item->entry ? stream_of(item->entry)->history : (struct stream_history){STREAM_ID_MIN};
}

static enum status set_progress(struct call *call, struct item *item, struct stream_id id,
                                int64_t entries_read, enum change_cause cause) {
    uint64_t read =
        entries_read < 0 ? STREAM_UNKNOWN : MIN((uint64_t)entries_read, history_of(item).entries_added);
    pack_append(call->words, call->args[AT_GROUP]);
    stream_append_progress(call->words, (struct stream_progress){id, read});
    keyspace_edit(call->keyspace, item,
                  (struct change){CHANGE_XGROUP_SETID, cause, .value = buffer_slice(call->words)});
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status create(struct call *call) {
    struct item item;
    int64_t entries_read;
    bool makes_stream = false;
    TRY(parse_options(call, &entries_read, &makes_stream));
    TRY(find_stream(call, makes_stream, &item));
    if (call->count > AT_OPTIONS + 3) return help_refuse_arguments(call);
    struct stream_id id = history_of(&item).last_id;
    if (!slice_is(call->args[AT_SUBJECT], "$")) TRY(stream_id_argument(call, AT_SUBJECT, &id));
    if (stream_group_of(&item, call->args[AT_GROUP]))
        return call_fail(call, "BUSYGROUP Consumer Group name already exists");
    return set_progress(call, &item, id, entries_read, CAUSE_XGROUP_CREATE);
}

static enum status setid(struct call *call) {
    struct item item;
    int64_t entries_read;
    TRY(parse_options(call, &entries_read, NULL));
    TRY(find_stream(call, false, &item));
    if (!stream_group_of(&item, call->args[AT_GROUP])) return stream_refuse_group(call);
    if (call->count > AT_OPTIONS + 2) return help_refuse_arguments(call);
    struct slice text = call->args[AT_SUBJECT];
    if (text.length > 0 && *text.data == '(') return stream_refuse_id(call);
    struct stream_id id = history_of(&item).last_id;
    if (!slice_is(text, "$")) TRY(stream_bound_argument(call, AT_SUBJECT, false, &id));
    return set_progress(call, &item, id, entries_read, CAUSE_XGROUP_SETID);
}

static enum status destroy(struct call *call) {
    struct item item;
    TRY(find_stream(call, false, &item));
    struct change edit = {CHANGE_XGROUP_DESTROY, CAUSE_XGROUP_DESTROY,
                          .value = call_pack(call, AT_GROUP, call->count)};
    reply_integer(call->reply, (int64_t)keyspace_edit(call->keyspace, &item, edit).removed);
    return STATUS_OK;
}

static enum status find_consumer(struct call *call, struct item *item,
                                 const struct stream_consumer **consumer) {
    TRY(find_stream(call, false, item));
    const struct stream_group *group = stream_group_of(item, call->args[AT_GROUP]);
    if (!group) return stream_refuse_group(call);
    *consumer = stream_consumer_named(group, call->args[AT_SUBJECT]);
    return STATUS_OK;
}

static enum status createconsumer(struct call *call) {
    struct item item;
    const struct stream_consumer *consumer = NULL;
    TRY(find_consumer(call, &item, &consumer));
    reply_integer(call->reply, !consumer);
    if (consumer) return STATUS_OK;
    stream_append_consumer(call->words, call->args[AT_GROUP], call->args[AT_SUBJECT],
                           (struct stream_activity){call->keyspace->now, STREAM_NEVER});
    keyspace_edit(call->keyspace, &item,
                  (struct change){CHANGE_XGROUP_CREATECONSUMER, CAUSE_XGROUP_CREATECONSUMER,
                                  .value = buffer_slice(call->words)});
    return STATUS_OK;
}

static enum status delconsumer(struct call *call) {
    struct item item;
    const struct stream_consumer *consumer = NULL;
    TRY(find_consumer(call, &item, &consumer));
    reply_integer(call->reply, consumer ? (int64_t)consumer->member.pending.count : 0);
    keyspace_edit(call->keyspace, &item,
                  (struct change){CHANGE_XGROUP_DELCONSUMER, CAUSE_XGROUP_DELCONSUMER,
                                  .value = call_pack(call, AT_GROUP, call->count)});
    return STATUS_OK;
}

#define WRITTEN_KEY .keys = {AT_KEY, AT_KEY, 1, .access = "w"}

static const struct command xgroup_subcommands[] = {
    {"xgroup|create", create, .arity = -5, .flags = WRITES | GROWS | LINEAR, WRITTEN_KEY,
     HELP("<key> <group> <id|$> [MKSTREAM] [ENTRIESREAD <count>]",
          "Start a group after that ID, or at the end. MKSTREAM also creates a missing stream.")},
    {"xgroup|setid", setid, .arity = -5, .flags = WRITES | LINEAR, WRITTEN_KEY,
     HELP("<key> <group> <id|$> [ENTRIESREAD <count>]",
          "Move a group, so that it next reads what follows that ID.")},
    {"xgroup|destroy", destroy, .arity = 4, .flags = WRITES, WRITTEN_KEY,
     HELP("<key> <group>", "Remove a group, with its consumers and what they have pending.")},
    {"xgroup|createconsumer", createconsumer, .arity = 5, .flags = WRITES | GROWS | LINEAR, WRITTEN_KEY,
     HELP("<key> <group> <consumer>", "Add a consumer before its first read.")},
    {"xgroup|delconsumer", delconsumer, .arity = 5, .flags = WRITES, WRITTEN_KEY,
     HELP("<key> <group> <consumer>",
          "Remove a consumer. Its pending messages are forgotten, and their number is returned.")},
    {"xgroup|help", help_reply, .arity = 2},
    {0},
};

const struct command stream_group_commands[] = {
    {"xgroup", NULL, .arity = -2, .subcommands = xgroup_subcommands},
    {0},
};
