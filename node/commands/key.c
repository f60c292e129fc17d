/* Commands on keys of any type, and on whole databases. */
#include "keyspace/replay.h"
#include "node/clients/client.h"
#include "node/commands/families.h"
#include "node/data/headroom.h"

enum {
    CLONES_BEGUN_MAX = 4 /* Or a source that is replaced again and again would never be copied. */
};

static enum status del(struct call *call) {
    int64_t deleted = 0;
    for (size_t i = 1; i < call->count; i++) {
        struct item item;
        if (!call_find(call, i, ACCESS_WRITE, &item)) continue;
        keyspace_delete(call->keyspace, &item, CAUSE_COMMAND);
        deleted++;
    }
    reply_integer(call->reply, deleted);
    return STATUS_OK;
}

static enum status count_present(struct call *call, enum access access) {
    int64_t present = 0;
    struct item item;
    for (size_t i = 1; i < call->count; i++) present += call_find(call, i, access, &item) != NULL;
    reply_integer(call->reply, present);
    return STATUS_OK;
}

static enum status exists(struct call *call) {
    return count_present(call, ACCESS_PEEK);
}

static enum status touch(struct call *call) {
    return count_present(call, ACCESS_READ);
}

static enum status type(struct call *call) {
    struct item item;
    const struct entry *entry = call_find(call, 1, ACCESS_PEEK, &item);
    reply_status(call->reply, slice_of(entry ? value_class_of(entry)->name : "none"));
    return STATUS_OK;
}

static enum status move_value(struct call *call, bool may_replace, bool *moved) {
    /* The target goes first, because finding it dead would spoil the source's item. */
    struct item item;
    bool taken = call_find(call, 2, ACCESS_WRITE, &item) != NULL;
    if (!call_find(call, 1, ACCESS_WRITE, &item)) return STATUS_NO_SUCH_KEY;
    *moved = !taken || (may_replace && !slice_equal(call->args[1], call->args[2]));
    if (*moved) keyspace_rename(call->keyspace, &item, call_key(call, 2));
    return STATUS_OK;
}

static enum status rename_key(struct call *call) {
    bool moved;
    TRY(move_value(call, true, &moved));
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status renamenx(struct call *call) {
    bool moved;
    TRY(move_value(call, false, &moved));
    reply_integer(call->reply, moved);
    return STATUS_OK;
}

/* Looks up the first key, and the place where it is to go. */
static enum status find_both(struct call *call, struct key key, struct item *source, struct item *target) {
    if (key_equal(key, call_key(call, 1)))
        return call_fail(call, "ERR source and destination objects are the same");
    keyspace_find(call->keyspace, key, ACCESS_WRITE, target);
    call_find(call, 1, ACCESS_WRITE, source);
    keyspace_refresh(call->keyspace, target);
    return STATUS_OK;
}

static enum status move(struct call *call) {
    if (call->keyspace->slots) return call_fail(call, "ERR MOVE is not allowed in cluster mode");
    struct key key = call_key(call, 1);
    struct item source = {0}, target = {0};
    TRY(call_database(call, 2, &key.database));
    TRY(find_both(call, key, &source, &target));
    bool moves = source.entry && !target.entry;
    if (moves) keyspace_rename(call->keyspace, &source, key);
    reply_integer(call->reply, moves);
    return STATUS_OK;
}

/* Does one slice of a large copy, or none if that is to be made in one go. Between slices the client waits,
 * and then runs the command afresh. So it takes effect in the last run, all at once. */
static enum status prepare_copy(struct call *call, const struct item *source, bool *is_prepared) {
    struct client *client = call->client;
    bool may_wait = call->origin == CALL_DIRECT && replay_is_large(source->entry);
    if (!may_wait || !clones_have(&call->keyspace->clones, source->key)) {
        TRY(headroom_claim(call, entry_footprint(source->entry)));
        if (!may_wait || client->clones_begun++ >= CLONES_BEGUN_MAX) return STATUS_OK;
    }
    *is_prepared = keyspace_prepare_copy(call->keyspace, source);
    if (*is_prepared) return STATUS_OK;
    client_postpone(client, call->command->flags | BETWEEN_SLICES);
    return STATUS_BLOCKED;
}

static enum status duplicate(struct call *call, const struct item *source, struct item *target) {
    bool is_prepared = false;
    TRY(prepare_copy(call, source, &is_prepared));
    if (target->entry) keyspace_delete(call->keyspace, target, CAUSE_NONE);
    if (!is_prepared) {
        replay_duplicate(call->keyspace, source->entry, target->key);
        return STATUS_OK;
    }
    keyspace_copy(call->keyspace, source, target);
    if (source->entry->has_deadline)
        keyspace_set_deadline(call->keyspace, target, entry_deadline(source->entry), CAUSE_NONE);
    return STATUS_OK;
}

static enum status copy(struct call *call) {
    struct key key = call_key(call, 2);
    bool may_replace = false;
    for (size_t i = 3; i < call->count; i++) {
        if (slice_is(call->args[i], "replace")) {
            may_replace = true;
        } else if (slice_is(call->args[i], "db") && i + 1 < call->count) {
            TRY(call_database(call, ++i, &key.database));
        } else {
            return STATUS_SYNTAX;
        }
    }
    if (call->keyspace->slots && key.database != 0)
        return call_fail(call, "ERR Copying to another database is not allowed in cluster mode");
    struct item source = {0}, target = {0};
    call->keyspace->is_unobtrusive |= call->client->clones_begun > 0; /* Only the first slice is a use. */
    TRY(find_both(call, key, &source, &target));
    bool copies = source.entry && (may_replace || !target.entry);
    enum status status = copies ? duplicate(call, &source, &target) : STATUS_OK;
    if (status != STATUS_BLOCKED) call->client->clones_begun = 0;
    if (status == STATUS_OK) reply_integer(call->reply, copies);
    return status;
}

static enum status swapdb(struct call *call) {
    if (call->keyspace->slots) return call_fail(call, "ERR SWAPDB is not allowed in cluster mode");
    int64_t indexes[2];
    for (size_t i = 0; i < 2; i++)
        if (!number_parse(call->args[1 + i], &indexes[i]) || indexes[i] != (int32_t)indexes[i])
            return call_fail(call, "ERR invalid %s DB index", i == 0 ? "first" : "second");
    uint16_t first = 0, second = 0;
    TRY(call_database(call, 1, &first));
    TRY(call_database(call, 2, &second));
    if (first != second) keyspace_swap(call->keyspace, first, second);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status randomkey(struct call *call) {
    const struct entry *entry = keyspace_random(call->keyspace, call->database);
    if (entry) {
        reply_bulk(call->reply, entry_key(entry));
    } else {
        reply_null(call->reply);
    }
    return STATUS_OK;
}

static enum status dbsize(struct call *call) {
    reply_integer(call->reply, (int64_t)keyspace_count_shown(call->keyspace, call->database));
    return STATUS_OK;
}

/* SYNC and ASYNC mean the same here: the keys go at once, and their memory follows in slices. */
static bool flush_is_well_formed(const struct call *call) {
    return call->count == 1 ||
           (call->count == 2 && (slice_is(call->args[1], "sync") || slice_is(call->args[1], "async")));
}

static enum status flushdb(struct call *call) {
    if (!flush_is_well_formed(call)) return STATUS_SYNTAX;
    keyspace_flush(call->keyspace, call->database);
    reply_ok(call->reply);
    return STATUS_OK;
}

static enum status flushall(struct call *call) {
    if (!flush_is_well_formed(call)) return STATUS_SYNTAX;
    keyspace_flush_all(call->keyspace, CAUSE_COMMAND);
    reply_ok(call->reply);
    return STATUS_OK;
}

const struct command key_commands[] = {
    {"del", del, .arity = -2, .flags = WRITES | LINEAR, .keys = {1, -1, 1, .access = "w"}},
    {"unlink", del, .arity = -2, .flags = WRITES | FAST, .keys = {1, -1, 1, .access = "w"}},
    {"exists", exists, .arity = -2, .flags = READS | FAST, .keys = {1, -1, 1, .access = "-"}},
    {"touch", touch, .arity = -2, .flags = READS | FAST, .keys = {1, -1, 1, .access = "-"}},
    {"type", type, .arity = 2, .flags = READS | FAST, ONE_KEY_FOR("-")},
    {"rename", rename_key, .arity = 3, .flags = WRITES | LINEAR, .keys = {1, 2, 1, .access = "bw"}},
    {"renamenx", renamenx, .arity = 3, .flags = WRITES | FAST, .keys = {1, 2, 1, .access = "bw"}},
    {"move", move, .arity = 3, .flags = WRITES | FAST, ONE_KEY},
    {"copy", copy, .arity = -3, .flags = WRITES | GROWS, .keys = {1, 2, 1, .access = "rw"}},
    {"randomkey", randomkey, .arity = 1, .flags = READS | ALL_KEYS},
    {"dbsize", dbsize, .arity = 1, .flags = READS | ALL_KEYS | FAST},
    {"swapdb", swapdb, .arity = 3, .flags = WRITES | FAST, .categories = CATEGORY_DANGEROUS},
    {"flushdb", flushdb, .arity = -1, .flags = WRITES | ALL_KEYS, .categories = CATEGORY_DANGEROUS},
    {"flushall", flushall, .arity = -1, .flags = WRITES | ALL_KEYS, .categories = CATEGORY_DANGEROUS},
    {0},
};
