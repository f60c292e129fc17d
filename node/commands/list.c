/* Commands on lists. Those that pop are in list_pop.c. */
#include "keyspace/types/span.h"
#include "node/commands/families.h"
#include "node/commands/list_value.h"

#include <inttypes.h>

enum {
    /* LREM takes out nearby matches in one edit, which puts back what lies between them. */
    REMOVAL_GAP_MAX = 512,
    REMOVAL_BYTES_MAX = 32 * 1024,
};

static enum status push(struct call *call, enum side end, bool creates) {
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_LIST, ACCESS_WRITE, &item));
    size_t length = list_length(item.entry), added = item.entry || creates ? call->count - 2 : 0;
    for (size_t i = 0; i < added; i++)
        pack_append(call->words, call->args[end == SIDE_BACK ? 2 + i : call->count - 1 - i]);
    if (added > 0) list_push(call, &item, length, end);
    reply_integer(call->reply, (int64_t)(length + added));
    return STATUS_OK;
}

static enum status lpush(struct call *call) {
    return push(call, SIDE_FRONT, true);
}

static enum status rpush(struct call *call) {
    return push(call, SIDE_BACK, true);
}

static enum status lpushx(struct call *call) {
    return push(call, SIDE_FRONT, false);
}

static enum status rpushx(struct call *call) {
    return push(call, SIDE_BACK, false);
}

static enum status llen(struct call *call) {
    struct item item;
    TRY(call_find_typed(call, 1, VALUE_LIST, ACCESS_READ, &item));
    reply_integer(call->reply, (int64_t)list_length(item.entry));
    return STATUS_OK;
}

/* A negative index counts from the end. One that is out of range gives at least `length`. */
static size_t index_within(int64_t index, size_t length) {
    return (size_t)index + (index < 0 ? length : 0);
}

static enum status lindex(struct call *call) {
    struct item item;
    struct list_reader reader;
    int64_t given = 0;
    TRY(list_find(call, 1, ACCESS_READ, &item, &reader));
    if (item.entry) TRY(call_integer(call, 2, &given));
    size_t index = index_within(given, reader.length);
    if (index < reader.length) {
        list_seek(&reader, index, SIDE_BACK);
        reply_bulk(call->reply, list_next(&reader));
    } else {
        reply_null(call->reply);
    }
    return STATUS_OK;
}

static enum status lset(struct call *call) {
    struct item item;
    int64_t given;
    TRY(call_find_typed(call, 1, VALUE_LIST, ACCESS_WRITE, &item));
    if (!item.entry) return STATUS_NO_SUCH_KEY;
    TRY(call_integer(call, 2, &given));
    size_t length = list_length(item.entry), index = index_within(given, length);
    if (index >= length) return call_fail(call, "ERR index out of range");
    pack_append(call->words, call->args[3]);
    list_edit(call, &item, index, 1, CAUSE_LSET);
    reply_ok(call->reply);
    return STATUS_OK;
}

/* For a key that is followed by two indexes, both included. */
static enum status find_span(struct call *call, enum access access, struct item *item,
                             struct list_reader *reader, struct span *span) {
    int64_t first, last;
    TRY(call_integer(call, 2, &first));
    TRY(call_integer(call, 3, &last));
    TRY(list_find(call, 1, access, item, reader));
    *span = span_of_indexes(first, last, reader->length);
    return STATUS_OK;
}

static enum status lrange(struct call *call) {
    struct item item;
    struct list_reader reader;
    struct span span;
    TRY(find_span(call, ACCESS_READ, &item, &reader, &span));
    if (span_length(span) > 0) list_seek(&reader, span.first, SIDE_BACK);
    list_reply(call, &reader, span_length(span));
    return STATUS_OK;
}

static enum status ltrim(struct call *call) {
    struct item item;
    struct list_reader reader;
    struct span kept;
    TRY(find_span(call, ACCESS_WRITE, &item, &reader, &kept));
    size_t after = reader.length - kept.end;
    if (after > 0) list_edit(call, &item, kept.end, after, CAUSE_LTRIM);
    if (kept.first > 0) list_edit(call, &item, 0, kept.first, after > 0 ? CAUSE_NONE : CAUSE_LTRIM);
    reply_ok(call->reply);
    return STATUS_OK;
}

/* Reads up to `most` elements, and stops after one that is `wanted`. Returns how many were not. */
static size_t skip_to(struct list_reader *reader, struct slice wanted, size_t most) {
    size_t skipped = 0;
    while (skipped < most && !slice_equal(list_next(reader), wanted)) skipped++;
    return skipped;
}

static enum status linsert(struct call *call) {
    bool is_after = slice_is(call->args[2], "after");
    if (!is_after && !slice_is(call->args[2], "before")) return STATUS_SYNTAX;
    struct item item;
    struct list_reader reader;
    TRY(list_find(call, 1, ACCESS_WRITE, &item, &reader));
    list_seek_end(&reader, SIDE_FRONT);
    size_t index = skip_to(&reader, call->args[3], reader.length);
    if (index == reader.length) {
        reply_integer(call->reply, item.entry ? -1 : 0);
        return STATUS_OK;
    }
    pack_append(call->words, call->args[4]);
    list_edit(call, &item, index + is_after, 0, CAUSE_LINSERT);
    reply_integer(call->reply, (int64_t)reader.length + 1);
    return STATUS_OK;
}

/* A number of matches, whose sign says at which end the search starts. */
static enum status parse_matches(struct call *call, size_t position, size_t *count, enum side *end) {
    int64_t given;
    TRY(call_integer_within(call, position, -INT64_MAX, INT64_MAX, &given));
    *count = (size_t)imaxabs(given);
    *end = given < 0 ? SIDE_BACK : SIDE_FRONT;
    return STATUS_OK;
}

/* Counts up to `most` matches from the back, and finds the index of the last that it counted. */
static size_t count_from_back(struct list_reader *reader, struct slice wanted, size_t most, size_t *index) {
    size_t count = 0;
    list_seek_end(reader, SIDE_BACK);
    for (size_t left = reader->length; count < most; count++) {
        left -= skip_to(reader, wanted, left);
        if (left == 0) break;
        *index = --left;
    }
    return count;
}

struct run {
    size_t matches, others;
};

/* The reader has just given a match, and has `left` more elements. Finds up to `most` matches that lie close
 * together, that one included, and packs the elements between them. */
static struct run take_run(struct list_reader *reader, struct slice wanted, size_t left, size_t most,
                           struct buffer *others) {
    struct run run = {.matches = 1};
    size_t packed = 0; /* As of the last match. */
    for (size_t read = 1; read <= left && run.matches < most && packed < REMOVAL_BYTES_MAX; read++) {
        struct slice element = list_next(reader);
        if (slice_equal(element, wanted)) {
            run = (struct run){run.matches + 1, read - run.matches};
            packed = others->length;
        } else if (others->length - packed + element.length <= REMOVAL_GAP_MAX) {
            pack_append(others, element);
        } else {
            break;
        }
    }
    others->length = packed;
    return run;
}

static enum status lrem(struct call *call) {
    struct item item;
    struct list_reader reader;
    struct slice wanted = call->args[3];
    size_t most = 0, index = 0, removed = 0;
    enum side end = SIDE_FRONT;
    TRY(parse_matches(call, 2, &most, &end));
    TRY(list_find(call, 1, ACCESS_WRITE, &item, &reader));
    if (most == 0) most = SIZE_MAX;
    if (end == SIDE_BACK) most = count_from_back(&reader, wanted, most, &index);
    while (removed < most && index < reader.length) {
        list_seek(&reader, index, SIDE_BACK);
        index += skip_to(&reader, wanted, reader.length - index);
        if (index == reader.length) break;
        struct run run = take_run(&reader, wanted, reader.length - index - 1, most - removed, call->words);
        list_edit(call, &item, index, run.matches + run.others, removed == 0 ? CAUSE_LREM : CAUSE_NONE);
        removed += run.matches;
        index += run.others;
        list_open(&reader, item.entry);
    }
    reply_integer(call->reply, (int64_t)removed);
    return STATUS_OK;
}

struct search {
    enum side end;
    size_t rank, count, longest;
    bool has_count;
};

/* 0 stands for no limit. */
static enum status parse_limit(struct call *call, size_t position, const char *name, size_t *limit) {
    int64_t given;
    if (!number_parse(call->args[position], &given) || given < 0)
        return call_fail(call, "ERR %s can't be negative", name);
    *limit = given == 0 ? SIZE_MAX : (size_t)given;
    return STATUS_OK;
}

static enum status parse_search(struct call *call, struct search *search) {
    *search = (struct search){SIDE_FRONT, .rank = 1, .count = 1, .longest = SIZE_MAX};
    for (size_t i = 3; i < call->count; i += 2) {
        if (i + 1 == call->count) return STATUS_SYNTAX;
        if (slice_is(call->args[i], "rank")) {
            TRY(parse_matches(call, i + 1, &search->rank, &search->end));
            if (search->rank == 0)
                return call_fail(call, "ERR RANK can't be zero: use 1 to start from the first match, 2 from "
                                       "the second ... or use negative to start from the end of the list");
        } else if (slice_is(call->args[i], "count")) {
            TRY(parse_limit(call, i + 1, "COUNT", &search->count));
            search->has_count = true;
        } else if (slice_is(call->args[i], "maxlen")) {
            TRY(parse_limit(call, i + 1, "MAXLEN", &search->longest));
        } else {
            return STATUS_SYNTAX;
        }
    }
    return STATUS_OK;
}

static enum status lpos(struct call *call) {
    struct search search;
    struct item item;
    struct list_reader reader;
    TRY(parse_search(call, &search));
    TRY(list_find(call, 1, ACCESS_READ, &item, &reader));
    list_seek_end(&reader, search.end);
    size_t start = call->reply->bytes.length, limit = MIN(reader.length, search.longest), found = 0;
    for (size_t passed = 0, rank = 1; found < search.count; passed++, rank++) {
        passed += skip_to(&reader, call->args[2], limit - passed);
        if (passed == limit) break;
        if (rank < search.rank) continue;
        reply_integer(call->reply, (int64_t)(search.end == SIDE_FRONT ? passed : reader.length - 1 - passed));
        found++;
    }
    if (search.has_count) {
        reply_insert_header(call->reply, start, reply_array, found);
    } else if (found == 0) {
        reply_null(call->reply);
    }
    return STATUS_OK;
}

const struct command list_commands[] = {
    {"lpush", lpush, .arity = -3, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"rpush", rpush, .arity = -3, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"lpushx", lpushx, .arity = -3, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"rpushx", rpushx, .arity = -3, .flags = WRITES | GROWS | FAST, ONE_KEY_FOR("w")},
    {"llen", llen, .arity = 2, .flags = READS | FAST, ONE_KEY_FOR("-")},
    {"lindex", lindex, .arity = 3, .flags = READS | LINEAR, ONE_KEY},
    {"lset", lset, .arity = 4, .flags = WRITES | GROWS | LINEAR, ONE_KEY_FOR("w")},
    {"lrange", lrange, .arity = 4, .flags = READS | LINEAR, ONE_KEY},
    {"ltrim", ltrim, .arity = 4, .flags = WRITES, ONE_KEY_FOR("w")},
    {"linsert", linsert, .arity = 5, .flags = WRITES | GROWS, ONE_KEY_FOR("w")},
    {"lrem", lrem, .arity = 4, .flags = WRITES, ONE_KEY_FOR("w")},
    {"lpos", lpos, .arity = -3, .flags = READS, ONE_KEY},
    {0},
};
