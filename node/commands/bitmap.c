/* Commands that read a string as a row of bits. BITFIELD is in bitfield.c. */
#include "node/commands/bitmap.h"

#include "node/commands/bits.h"
#include "node/commands/families.h"
#include "node/commands/string_patch.h"
#include "node/data/headroom.h"

enum {
    RESULT_PIECE = 64 * 1024 /* BITOP works on so much at a time, which stays in the cache. */
};

enum status bitmap_parse_offset(struct call *call, struct slice text, size_t unit, size_t *offset) {
    int64_t number = 0;
    bool is_sound = number_parse(text, &number) && (uint64_t)number < 8 * STRING_MAX;
    *offset = (size_t)number * unit;
    if (is_sound && *offset < 8 * STRING_MAX) return STATUS_OK;
    return call_fail(call, "ERR bit offset is not an integer or out of range");
}

static int byte_at(struct slice value, size_t index) {
    return index < value.length ? (uint8_t)value.data[index] : 0;
}

static enum status get_bit(struct call *call) {
    size_t offset;
    struct item item;
    TRY(bitmap_parse_offset(call, call->args[2], 1, &offset));
    TRY(string_find(call, 1, ACCESS_READ, &item));
    reply_integer(call->reply, byte_at(string_of(&item), offset / 8) >> (7 - offset % 8) & 1);
    return STATUS_OK;
}

static enum status set_bit(struct call *call) {
    size_t offset;
    int64_t bit;
    struct item item;
    TRY(bitmap_parse_offset(call, call->args[2], 1, &offset));
    if (!number_parse(call->args[3], &bit) || bit < 0 || bit > 1)
        return call_fail(call, "ERR bit is not an integer or out of range");
    TRY(string_find(call, 1, ACCESS_WRITE, &item));
    TRY(headroom_claim_length(call, item.entry, offset / 8 + 1));
    int old = byte_at(string_of(&item), offset / 8), mask = 0x80 >> offset % 8;
    char byte = (char)(bit ? old | mask : old & ~mask);
    string_patch(call, &item, offset / 8, (struct slice){&byte, 1}, &(enum change_cause){CAUSE_SETBIT});
    reply_integer(call->reply, (old & mask) != 0);
    return STATUS_OK;
}

/* Both ends are included, and a negative one counts from the end. */
struct extent {
    int64_t first, last;
    size_t unit; /* In bits. */
};

static enum status parse_unit(const struct call *call, size_t position, struct extent *extent) {
    if (position >= call->count || slice_is(call->args[position], "byte")) return STATUS_OK;
    extent->unit = 1;
    return slice_is(call->args[position], "bit") ? STATUS_OK : STATUS_SYNTAX;
}

/* Returns false if the extent holds no bit of the value. */
static bool resolve_extent(struct extent extent, struct slice value, struct bit_range *range) {
    int64_t length = (int64_t)(8 * value.length / extent.unit);
    if (extent.first < 0) extent.first = MAX(extent.first + length, 0);
    if (extent.last < 0) extent.last = MAX(extent.last + length, 0);
    extent.last = MIN(extent.last, length - 1);
    *range = (struct bit_range){(size_t)extent.first * extent.unit, (size_t)(extent.last + 1) * extent.unit};
    return extent.first <= extent.last;
}

static enum status bitcount(struct call *call) {
    struct extent extent = {0, -1, 8};
    if (call->count == 3 || call->count > 5) return STATUS_SYNTAX;
    if (call->count > 2) {
        TRY(call_integer(call, 2, &extent.first));
        TRY(call_integer(call, 3, &extent.last));
        TRY(parse_unit(call, 4, &extent));
    }
    struct item item;
    struct bit_range range;
    TRY(string_find(call, 1, ACCESS_READ, &item));
    struct slice value = string_of(&item);
    bool is_empty =
        (extent.first < 0 && extent.last < extent.first) || !resolve_extent(extent, value, &range);
    reply_integer(call->reply, is_empty ? 0 : (int64_t)bits_count(value.data, range));
    return STATUS_OK;
}

static enum status bitpos(struct call *call) {
    int64_t bit;
    struct extent extent = {0, -1, 8};
    bool has_end = call->count > 4;
    TRY(call_integer(call, 2, &bit));
    if (bit < 0 || bit > 1) return call_fail(call, "ERR The bit argument must be 1 or 0.");
    if (call->count > 6) return STATUS_SYNTAX;
    if (call->count > 3) TRY(call_integer(call, 3, &extent.first));
    TRY(parse_unit(call, 5, &extent));
    if (has_end) TRY(call_integer(call, 4, &extent.last));
    struct item item;
    struct bit_range range;
    TRY(string_find(call, 1, ACCESS_READ, &item));
    int64_t position = item.entry || bit ? -1 : 0;
    if (resolve_extent(extent, string_of(&item), &range)) {
        size_t found = bits_find(string_of(&item).data, range, bit);
        /* With no end given, the string counts as followed by zeros. */
        if (found < range.end || (!bit && !has_end)) position = (int64_t)found;
    }
    reply_integer(call->reply, position);
    return STATUS_OK;
}

struct combination {
    enum bit_operation operation;
    struct slice *sources;
    size_t count, length;
};

/* Works out `size` bytes of the result from `offset` on. Short sources count as padded with zeros. */
static struct slice combine_piece(const struct combination *job, size_t offset, char *piece, size_t size) {
    for (size_t i = 0; i < job->count; i++) {
        struct slice part = slice_skip(job->sources[i], MIN(offset, job->sources[i].length));
        part.length = MIN(part.length, size);
        if (i == 0 && job->operation != BITS_NOT) {
            slice_copy(piece, part);
        } else {
            bits_combine(job->operation, piece, part);
        }
        if (i == 0 || job->operation == BITS_AND) memset(piece + part.length, 0, size - part.length);
    }
    return (struct slice){piece, size};
}

/* Makes the target a string of the result's length, with no deadline. If it is a source too, it stays one. */
static void prepare_target(const struct call *call, struct item *target, struct combination *job) {
    if (target->entry && (target->entry->type != VALUE_STRING || string_of(target).length > job->length))
        keyspace_set(call->keyspace, target, SLICE(""), NO_DEADLINE, CAUSE_NONE);
    if (target->entry && target->entry->has_deadline)
        keyspace_set_deadline(call->keyspace, target, NO_DEADLINE, CAUSE_NONE);
    keyspace_splice(call->keyspace, target, job->length, SLICE(""), CAUSE_BITOP);
    for (size_t i = 0; i < job->count; i++)
        if (slice_equal(call->args[3 + i], target->key.name)) job->sources[i] = string_of(target);
}

/* A long result is written over the target piece by piece, so that it is never in memory twice. */
static void store_combination(const struct call *call, struct item *target, struct combination *job) {
    char *room = buffer_reserve(call->words, MIN(job->length, RESULT_PIECE));
    if (job->length <= RESULT_PIECE) {
        struct slice result = combine_piece(job, 0, room, job->length);
        keyspace_set(call->keyspace, target, result, NO_DEADLINE, CAUSE_COMMAND);
        return;
    }
    prepare_target(call, target, job);
    for (size_t offset = 0; offset < job->length; offset += RESULT_PIECE) {
        struct slice piece = combine_piece(job, offset, room, MIN(RESULT_PIECE, job->length - offset));
        keyspace_splice(call->keyspace, target, offset, piece, CAUSE_NONE);
    }
}

static enum status run_combination(struct call *call, struct combination *job) {
    struct item item;
    for (size_t i = 0; i < job->count; i++) {
        TRY(string_find(call, 3 + i, ACCESS_READ, &item));
        job->sources[i] = string_of(&item);
        job->length = MAX(job->length, job->sources[i].length);
    }
    call_find(call, 2, ACCESS_WRITE, &item);
    TRY(headroom_claim_length(call, item.entry, job->length));
    if (job->length > 0) {
        store_combination(call, &item, job);
    } else if (item.entry) {
        keyspace_delete(call->keyspace, &item, CAUSE_COMMAND);
    }
    reply_integer(call->reply, (int64_t)job->length);
    return STATUS_OK;
}

static enum status bitop(struct call *call) {
    static const char *const names[] = {
        [BITS_AND] = "and", [BITS_OR] = "or", [BITS_XOR] = "xor", [BITS_NOT] = "not"};
    struct combination job = {.count = call->count - 3};
    while (!slice_is(call->args[1], names[job.operation]))
        if (job.operation++ == BITS_NOT) return STATUS_SYNTAX;
    if (job.operation == BITS_NOT && job.count > 1)
        return call_fail(call, "ERR BITOP NOT must be called with a single source key.");
    job.sources = memory_allocate(call->scratch, job.count * sizeof *job.sources);
    enum status status = run_combination(call, &job);
    memory_free(call->scratch, job.sources, job.count * sizeof *job.sources);
    return status;
}

const struct command bitmap_commands[] = {
    {"getbit", get_bit, .arity = 3, .flags = READS | FAST, ONE_KEY},
    {"setbit", set_bit, .arity = 4, .flags = WRITES | GROWS, ONE_KEY},
    {"bitcount", bitcount, .arity = -2, .flags = READS, ONE_KEY},
    {"bitpos", bitpos, .arity = -3, .flags = READS, ONE_KEY},
    {"bitop", bitop, .arity = -4, .flags = WRITES | GROWS, .keys = {2, -1, 1, .access = "wr"}},
    {0},
};
