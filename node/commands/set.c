/* Commands on the members of a set. SSCAN and SRANDMEMBER are in browse.c. */
#include "node/commands/families.h"
#include "node/commands/members.h"
#include "node/commands/pop.h"

static enum status sadd(struct call *call) {
    return members_edit(call, CHANGE_SADD, CAUSE_SADD);
}

static enum status srem(struct call *call) {
    return members_edit(call, CHANGE_SREM, CAUSE_SREM);
}

static enum status scard(struct call *call) {
    return members_count(call, VALUE_SET);
}

static bool has_member(const struct item *item, struct slice name) {
    return dictionary_find(item->entry, name, DICTIONARY_STORED, &(struct element){0});
}

static enum status sismember(struct call *call) {
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_SET, ACCESS_READ, &item));
    reply_integer(call->reply, has_member(&item, call->args[2]));
    return STATUS_OK;
}

static enum status smismember(struct call *call) {
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_SET, ACCESS_READ, &item));
    reply_array(call->reply, call->count - 2);
    for (size_t i = 2; i < call->count; i++) reply_integer(call->reply, has_member(&item, call->args[i]));
    return STATUS_OK;
}

static enum status smembers(struct call *call) {
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_SET, ACCESS_READ, &item));
    reply_set(call->reply, dictionary_count(item.entry, DICTIONARY_STORED));
    dictionary_each(item.entry, DICTIONARY_STORED, members_reply_name, call->reply);
    return STATUS_OK;
}

static enum status smove(struct call *call) {
    struct item source, target;
    TRY(call_find_typed(call, 1, VALUE_SET, ACCESS_WRITE, &source));
    if (source.entry) TRY(call_find_typed(call, 2, VALUE_SET, ACCESS_WRITE, &target));
    bool is_member = source.entry && has_member(&source, call->args[3]);
    if (is_member && source.entry != target.entry) {
        struct slice name = call_pack(call, 3, 4);
        keyspace_refresh(call->keyspace, &source);
        keyspace_edit(call->keyspace, &source, (struct change){CHANGE_SREM, CAUSE_SREM, .value = name});
        keyspace_refresh(call->keyspace, &target);
        keyspace_edit(call->keyspace, &target, (struct change){CHANGE_SADD, CAUSE_SADD, .value = name});
    }
    reply_integer(call->reply, is_member);
    return STATUS_OK;
}

static void take(void *context, const struct element *element) {
    const struct call *call = context;
    reply_bulk(call->reply, element->name);
    if (!call->reply->overflowed) pack_append(call->words, element->name);
}

static enum status spop(struct call *call) {
    if (call->count > 3) return STATUS_SYNTAX;
    struct portion portion = {0};
    TRY(pop_parse_count(call, &portion));
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_SET, ACCESS_WRITE, &item));
    size_t count = portion.most;
    if (portion.is_counted) {
        count = MIN(count, dictionary_count(item.entry, DICTIONARY_STORED));
        reply_set(call->reply, count);
    } else if (!item.entry) {
        reply_null(call->reply);
    }
    dictionary_sample(item.entry, DICTIONARY_STORED, count, true, &call->keyspace->random, call->scratch,
                      take, call);
    /* A reply that cannot be sent takes nothing with it. */
    if (item.entry && !call->reply->overflowed)
        keyspace_edit(call->keyspace, &item,
                      (struct change){CHANGE_SREM, CAUSE_SPOP, .value = buffer_slice(call->words)});
    return STATUS_OK;
}

const struct command set_commands[] = {
    {"sadd", sadd, .arity = -3, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w"), .element = 2},
    {"srem", srem, .arity = -3, .flags = WRITES | FAST, ONE_KEY_FOR("w"), .element = 2},
    {"scard", scard, .arity = 2, .flags = READS | FAST, ONE_KEY_FOR("-")},
    {"sismember", sismember, .arity = 3, .flags = READS | FAST, ONE_KEY_FOR("-"), .element = 2},
    {"smismember", smismember, .arity = -3, .flags = READS | FAST, ONE_KEY},
    {"smembers", smembers, .arity = 2, .flags = READS | LINEAR, ONE_KEY},
    {"smove", smove, .arity = 4, .flags = WRITES | FAST, .keys = {1, 2, 1, .access = "bw"}},
    {"spop", spop, .arity = -2, .flags = WRITES | FAST, ONE_KEY},
    {0},
};
