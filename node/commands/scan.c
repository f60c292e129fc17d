/* SCAN and KEYS: the commands that list keys. */
#include "keyspace/base/glob.h"
#include "node/commands/families.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* These low bits of the table's cursors are zero. Without them, a cursor fits a JavaScript number. */
    CURSOR_SHIFT = 64 - TABLE_DEPTH_MAX - TABLE_POSITION_BITS,
    CURSOR_TEXT_MAX = 64,
    DEFAULT_COUNT = 10,
    /* Bounds a call that meets few living keys, yet lets a default one cross the smallest table. */
    BUCKETS_PER_COUNT = 16,
};
static_assert(DEFAULT_COUNT * BUCKETS_PER_COUNT >= SEGMENT_BUCKETS, "a few keys should take one SCAN");

struct listing {
    const struct slice *pattern, *type; /* NULL admits every key. */
    size_t visited;
    struct buffer found; /* Pointers to entries, since a reply must start with their number. */
};

static const struct slice *pattern_at(const struct call *call, size_t position) {
    return slice_equal(call->args[position], SLICE("*")) ? NULL : &call->args[position];
}

static void consider(void *context, struct entry *entry) {
    struct listing *listing = context;
    listing->visited++;
    if (listing->type && !slice_is(*listing->type, value_class_of(entry)->name)) return;
    if (listing->pattern && !glob_match(*listing->pattern, entry_key(entry), false)) return;
    buffer_append(&listing->found, (struct slice){(const char *)&entry, sizeof(void *)});
}

/* Visits about `count` keys, and returns the next cursor. */
static uint64_t gather(const struct call *call, uint64_t cursor, size_t count, struct listing *listing) {
    /* Long steps are faster, but overshoot: these do so by at most one bucket, or a quarter of `count`. */
    size_t step = MIN(count / 4 / BUCKET_SLOTS + 1, SEGMENT_BUCKETS);
    size_t buckets = 0;
    do {
        cursor = keyspace_scan(call->keyspace, call->database, cursor, step, consider, listing);
        buckets += step;
    } while (cursor != 0 && listing->visited < count && buckets / BUCKETS_PER_COUNT < count);
    return cursor;
}

static void reply_and_release(struct reply *reply, struct buffer *found) {
    const struct entry *const *entries = (const void *)found->data;
    size_t count = found->length / sizeof(void *);
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++) reply_bulk(reply, entry_key(entries[i]));
    buffer_release(found);
}

static enum status keys(struct call *call) {
    struct listing listing = {.pattern = pattern_at(call, 1), .found.memory = call->scratch};
    gather(call, 0, SIZE_MAX, &listing);
    reply_and_release(call->reply, &listing.found);
    return STATUS_OK;
}

/* Redis takes whatever strtoull does, except a plainly negative number. */
static bool parse_cursor(struct slice text, uint64_t *cursor) {
    int64_t plain;
    if (text.length == 0 || text.length >= CURSOR_TEXT_MAX || (number_parse(text, &plain) && plain < 0))
        return false;
    char terminated[CURSOR_TEXT_MAX] = {0}, *end;
    memcpy(terminated, text.data, text.length);
    errno = 0;
    *cursor = strtoull(terminated, &end, 10);
    return errno == 0 && end == terminated + text.length;
}

static enum status read_options(struct call *call, struct listing *listing, int64_t *count) {
    for (size_t i = 2; i < call->count; i += 2) {
        struct slice option = call->args[i];
        if (slice_is(option, "novalues"))
            return call_fail(call, "ERR NOVALUES option can only be used in HSCAN");
        if (i + 1 == call->count) return STATUS_SYNTAX;
        if (slice_is(option, "match")) {
            listing->pattern = pattern_at(call, i + 1);
        } else if (slice_is(option, "type")) {
            listing->type = &call->args[i + 1];
        } else if (slice_is(option, "count")) {
            if (!number_parse(call->args[i + 1], count)) return STATUS_NOT_INTEGER;
            if (*count < 1) return STATUS_SYNTAX;
        } else {
            return STATUS_SYNTAX;
        }
    }
    return STATUS_OK;
}

static enum status scan(struct call *call) {
    uint64_t cursor;
    if (!parse_cursor(call->args[1], &cursor)) return call_fail(call, "ERR invalid cursor");
    struct listing listing = {.found.memory = call->scratch};
    int64_t count = DEFAULT_COUNT;
    TRY(read_options(call, &listing, &count));
    cursor = gather(call, cursor << CURSOR_SHIFT, (size_t)count, &listing) >> CURSOR_SHIFT;

    reply_array(call->reply, 2);
    reply_digits(call->reply, (int64_t)cursor);
    reply_and_release(call->reply, &listing.found);
    return STATUS_OK;
}

const struct command scan_commands[] = {
    {"scan", scan, .arity = -2, .flags = READS | ALL_KEYS},
    {"keys", keys, .arity = 2, .flags = READS | ALL_KEYS},
    {0},
};
