#include "node/commands/cursor.h"

#include "keyspace/base/glob.h"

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

/* Redis takes whatever strtoull does, except a plainly negative number. */
static bool parse_number(struct slice text, uint64_t *number) {
    int64_t plain;
    if (text.length == 0 || text.length >= CURSOR_TEXT_MAX || (number_parse(text, &plain) && plain < 0))
        return false;
    char terminated[CURSOR_TEXT_MAX] = {0}, *end;
    memcpy(terminated, text.data, text.length);
    errno = 0;
    *number = strtoull(terminated, &end, 10);
    return errno == 0 && end == terminated + text.length;
}

enum status cursor_parse(struct call *call, size_t position, struct cursor *cursor) {
    uint64_t number = 0;
    bool is_valid = parse_number(call->args[position], &number);
    *cursor = (struct cursor){number << CURSOR_SHIFT, DEFAULT_COUNT};
    return is_valid ? STATUS_OK : call_fail(call, "ERR invalid cursor");
}

void cursor_set_pattern(struct cursor *cursor, const struct slice *pattern) {
    cursor->pattern = slice_equal(*pattern, SLICE("*")) ? NULL : pattern;
}

enum status cursor_parse_options(struct call *call, size_t first, enum cursor_extra extra,
                                 struct cursor *cursor) {
    for (size_t i = first; i < call->count; i++) {
        struct slice option = call->args[i];
        if (slice_is(option, "novalues")) {
            if (extra != CURSOR_NOVALUES)
                return call_fail(call, "ERR NOVALUES option can only be used in HSCAN");
            cursor->omits_values = true;
            continue;
        }
        if (++i == call->count) return STATUS_SYNTAX;
        if (slice_is(option, "match")) {
            cursor_set_pattern(cursor, &call->args[i]);
        } else if (slice_is(option, "type") && extra == CURSOR_TYPE) {
            cursor->type = &call->args[i];
        } else if (slice_is(option, "count")) {
            int64_t count;
            TRY(call_integer(call, i, &count));
            if (count < 1) return STATUS_SYNTAX;
            cursor->count = (size_t)count;
        } else {
            return STATUS_SYNTAX;
        }
    }
    return STATUS_OK;
}

size_t cursor_next_step(struct cursor *cursor) {
    if (cursor->buckets > 0 && cursor->hash == 0) return 0;
    if (cursor->visited >= cursor->count || cursor->buckets / BUCKETS_PER_COUNT >= cursor->count) return 0;
    /* Long steps are faster. These are as long as can be without overshooting by more than a bucket or so. */
    size_t step = MIN((cursor->count - cursor->visited) / BUCKET_SLOTS + 1, SEGMENT_BUCKETS);
    cursor->buckets += step;
    return step;
}

bool cursor_visit(struct cursor *cursor, struct slice name) {
    cursor->visited++;
    return !cursor->pattern || glob_match(*cursor->pattern, name, false);
}

void cursor_reply(struct reply *reply, const struct cursor *cursor) {
    reply_array(reply, 2);
    reply_digits(reply, (int64_t)(cursor->hash >> CURSOR_SHIFT));
}
