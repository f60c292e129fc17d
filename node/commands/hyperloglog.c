/* PFADD, PFCOUNT and PFMERGE. */
#include "node/commands/deadline.h"
#include "node/commands/families.h"
#include "node/commands/sketch.h"
#include "node/commands/string_patch.h"
#include "node/node.h"

/* A missing key counts as an empty sketch. */
static struct slice sketch_of(const struct item *item) {
    return item->entry ? entry_value(item->entry) : SKETCH_EMPTY;
}

static enum status find_sketch(struct call *call, size_t position, enum access access, struct item *item) {
    TRY(string_find(call, position, access, item));
    if (sketch_has_sound_header(sketch_of(item))) return STATUS_OK;
    return call_fail(call, "WRONGTYPE Key is not a valid HyperLogLog string value.");
}

static enum status fail_as_corrupt(struct call *call) {
    return call_fail(call, "INVALIDOBJ Corrupted HLL object detected");
}

/* Stores the sketch that is in `call->words`, with its count stale. There is always an event. */
static void store_sketch(const struct call *call, struct item *item) {
    call->words->data[SKETCH_HEADER_BYTES - 1] |= (char)SKETCH_STALE;
    struct slice sketch = buffer_slice(call->words), header = {sketch.data, SKETCH_HEADER_BYTES};
    enum change_cause cause = CAUSE_PFADD;
    if (!item->entry || sketch.length < string_of(item).length) {
        keyspace_set(call->keyspace, item, sketch, deadline_of(item), cause);
        return;
    }
    string_patch(call, item, 0, header, &cause);
    string_patch(call, item, header.length, slice_skip(sketch, header.length), &cause);
    if (cause != CAUSE_NONE) keyspace_splice(call->keyspace, item, 0, SLICE(""), cause);
}

/* Returns whether it changed. */
static bool add_in_place(const struct call *call, struct item *item) {
    enum change_cause cause = CAUSE_PFADD;
    for (size_t i = 2; i < call->count; i++) {
        struct sketch_patch patch = sketch_dense_patch(sketch_of(item), sketch_mark_of(call->args[i]));
        if (patch.length > 0)
            string_patch(call, item, patch.offset, (struct slice){patch.bytes, patch.length}, &cause);
    }
    if (cause != CAUSE_NONE) return false;
    char last = (char)(sketch_of(item).data[SKETCH_HEADER_BYTES - 1] | SKETCH_STALE);
    string_patch(call, item, SKETCH_HEADER_BYTES - 1, (struct slice){&last, 1}, &cause);
    return true;
}

static enum status pfadd(struct call *call) {
    struct item item;
    TRY(find_sketch(call, 1, ACCESS_WRITE, &item));
    bool has_changed = !item.entry;
    if (sketch_is_dense(sketch_of(&item))) {
        has_changed = add_in_place(call, &item);
    } else {
        buffer_append(call->words, sketch_of(&item));
        for (size_t i = 2; i < call->count; i++)
            if (!sketch_add(call->words, sketch_mark_of(call->args[i]), &has_changed))
                return fail_as_corrupt(call);
        if (has_changed) store_sketch(call, &item);
    }
    reply_integer(call->reply, has_changed);
    return STATUS_OK;
}

/* What all the keys of a request hold. The dense ones are merged in `call->words`, behind the first key's
 * header. */
struct merger {
    bool has_dense, has_sparse;
    struct registers registers; /* Those of the sparse ones. */
};

static enum status merge_keys(struct call *call, struct merger *merger) {
    for (size_t i = 1; i < call->count; i++) {
        struct item item;
        TRY(find_sketch(call, i, ACCESS_READ, &item));
        struct slice sketch = sketch_of(&item);
        if (i == 1) buffer_append(call->words, (struct slice){sketch.data, SKETCH_HEADER_BYTES});
        if (sketch_is_dense(sketch)) {
            sketch_merge_dense(call->words, sketch);
            merger->has_dense = true;
        } else if (item.entry) {
            if (!sketch_merge(&merger->registers, sketch)) return fail_as_corrupt(call);
            merger->has_sparse = true;
        }
    }
    return STATUS_OK;
}

static const struct registers *all_registers(const struct call *call, struct merger *merger) {
    if (merger->has_dense)
        registers_merge_packed(&merger->registers, call->words->data + SKETCH_HEADER_BYTES);
    return &merger->registers;
}

static enum status pfmerge(struct call *call) {
    struct merger merger = {0};
    struct item item;
    TRY(merge_keys(call, &merger));
    if (merger.has_sparse || !merger.has_dense)
        sketch_assign(call->words, all_registers(call, &merger), merger.has_dense);
    call_find(call, 1, ACCESS_WRITE, &item);
    store_sketch(call, &item);
    reply_ok(call->reply);
    return STATUS_OK;
}

/* A fresh count is cached in the sketch, as Redis does. A node that may not write just now remembers it
 * instead, so that PFCOUNT never waits or fails as a write would. */
static enum status count_one(struct call *call, int64_t *count) {
    struct item item;
    TRY(find_sketch(call, 1, ACCESS_READ, &item));
    *count = sketch_cached_count(sketch_of(&item));
    if (*count >= 0 || estimates_find(call->node->estimates, item.key, count)) return STATUS_OK;
    if (!sketch_count(sketch_of(&item), count)) return fail_as_corrupt(call);
    if (gate_check(call->node, WRITES) == VERDICT_RUN) {
        struct slice bytes = {(const char *)&(uint64_t){htole64((uint64_t)*count)}, sizeof *count};
        keyspace_splice(call->keyspace, &item, SKETCH_COUNT_OFFSET, bytes, CAUSE_NONE);
    } else {
        estimates_keep(&call->node->estimates, &call->node->memory, item.key, *count);
    }
    return STATUS_OK;
}

static enum status pfcount(struct call *call) {
    int64_t count = 0;
    if (call->count == 2) {
        TRY(count_one(call, &count));
    } else {
        struct merger merger = {0};
        TRY(merge_keys(call, &merger));
        count = registers_count(all_registers(call, &merger));
    }
    reply_integer(call->reply, count);
    return STATUS_OK;
}

const struct command hyperloglog_commands[] = {
    {"pfadd", pfadd, .arity = -2, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"pfcount", pfcount, .arity = -2, .flags = READS, .keys = {1, -1, 1}},
    {"pfmerge", pfmerge, .arity = -2, .flags = WRITES | GROWS, .keys = {1, -1, 1, .access = "br"}},
    {0},
};
