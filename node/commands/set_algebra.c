/* Commands that combine sets. */
#include "node/commands/algebra.h"
#include "node/commands/families.h"

static void pack_name(void *pack, struct slice name, double score) {
    (void)score;
    pack_append(pack, name);
}

static enum status store_result(struct call *call, struct algebra *algebra) {
    static const enum change_cause causes[] = {[OPERATION_UNION] = CAUSE_SUNIONSTORE,
                                               [OPERATION_INTERSECTION] = CAUSE_SINTERSTORE,
                                               [OPERATION_DIFFERENCE] = CAUSE_SDIFFSTORE};
    if (!algebra_merge_integers(algebra, call->words))
        TRY(algebra_compute(algebra, call, pack_name, call->words));
    TRY(call_store(call, 1,
                   (struct change){CHANGE_SADD, causes[algebra->operation],
                                   .value = buffer_slice(call->words), (int64_t)algebra->count}));
    reply_integer(call->reply, (int64_t)algebra->count);
    return STATUS_OK;
}

static void reply_name(void *reply, struct slice name, double score) {
    (void)score;
    reply_bulk(reply, name);
}

static enum status reply_result(struct call *call, struct algebra *algebra) {
    size_t start = call->reply->bytes.length;
    if (algebra_merge_integers(algebra, call->words)) {
        for (struct slice rest = buffer_slice(call->words); rest.length > 0;)
            reply_bulk(call->reply, pack_take(&rest));
    } else {
        TRY(algebra_compute(algebra, call, reply_name, call->reply));
    }
    reply_insert_header(call->reply, start, reply_set, algebra->count);
    return STATUS_OK;
}

static enum status combine(struct call *call, enum operation operation) {
    bool stores = call->command->flags & WRITES;
    size_t first = stores ? 2 : 1;
    struct algebra algebra = {operation};
    enum status status = algebra_open(&algebra, call, first, call->count - first);
    if (status == STATUS_OK) status = stores ? store_result(call, &algebra) : reply_result(call, &algebra);
    algebra_release(&algebra);
    return status;
}

static enum status sunion(struct call *call) {
    return combine(call, OPERATION_UNION);
}

static enum status sinter(struct call *call) {
    return combine(call, OPERATION_INTERSECTION);
}

static enum status sdiff(struct call *call) {
    return combine(call, OPERATION_DIFFERENCE);
}

static enum status sintercard(struct call *call) {
    int64_t keys;
    size_t limit;
    if (!number_parse(call->args[1], &keys) || keys <= 0)
        return call_fail(call, "ERR numkeys should be greater than 0");
    if ((size_t)keys > call->count - 2)
        return call_fail(call, "ERR Number of keys can't be greater than number of args");
    TRY(algebra_parse_limit(call, 2 + (size_t)keys, &limit));
    struct algebra algebra = {OPERATION_INTERSECTION};
    enum status status = algebra_open(&algebra, call, 2, (size_t)keys);
    if (status == STATUS_OK) reply_integer(call->reply, (int64_t)algebra_count_common(&algebra, call, limit));
    algebra_release(&algebra);
    return status;
}

#define TARGET_AND_SOURCES .keys = {1, -1, 1, .access = "wr"}

const struct command set_algebra_commands[] = {
    {"sunion", sunion, .arity = -2, .flags = READS, .keys = {1, -1, 1}},
    {"sinter", sinter, .arity = -2, .flags = READS, .keys = {1, -1, 1}},
    {"sdiff", sdiff, .arity = -2, .flags = READS, .keys = {1, -1, 1}},
    {"sunionstore", sunion, .arity = -3, .flags = WRITES | GROWS, TARGET_AND_SOURCES},
    {"sinterstore", sinter, .arity = -3, .flags = WRITES | GROWS, TARGET_AND_SOURCES},
    {"sdiffstore", sdiff, .arity = -3, .flags = WRITES | GROWS, TARGET_AND_SOURCES},
    {"sintercard", sintercard, .arity = -3, .flags = READS, .keys.more = keys_counted_at_1},
    {0},
};
