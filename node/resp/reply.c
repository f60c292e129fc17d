#include "node/resp/reply.h"

#include <assert.h>

enum {
    HEADER_MAX = 1 + NUMBER_TEXT_MAX + 2
};

char *reply_grow(struct reply *reply, size_t room) {
    reply->overflowed |=
        reply->bytes.length + room > (reply->limit ? MIN(reply->limit, REPLY_MAX) : REPLY_MAX);
    if (!reply->overflowed) return buffer_reserve(&reply->bytes, room);
    buffer_release(&reply->bytes);
    return NULL;
}

static inline char *end_line(char *at) {
    at[0] = '\r';
    at[1] = '\n';
    return at + 2;
}

static inline char *write_header(char *at, char type, int64_t number) {
    *at++ = type;
    if (UNLIKELY((uint64_t)number >= 1000)) return end_line(at + number_format(at, number));
    unsigned small = (unsigned)number; /* As most lengths are. */
    if (small >= 100) *at++ = (char)('0' + small / 100);
    if (small >= 10) *at++ = (char)('0' + small / 10 % 10);
    *at++ = (char)('0' + small % 10);
    return end_line(at);
}

static inline void commit(struct reply *reply, const char *end) {
    reply->bytes.length = (size_t)(end - reply->bytes.data);
}

static void header(struct reply *reply, char type, int64_t number) {
    char *at = reply_reserve(reply, HEADER_MAX);
    if (at) commit(reply, write_header(at, type, number));
}

void reply_null(struct reply *reply) {
    reply_raw(reply, reply->resp3 ? SLICE("_\r\n") : SLICE("$-1\r\n"));
}

void reply_null_array(struct reply *reply) {
    reply_raw(reply, reply->resp3 ? SLICE("_\r\n") : SLICE("*-1\r\n"));
}

void reply_integer(struct reply *reply, int64_t value) {
    header(reply, ':', value);
}

char *reply_blank_bulk(struct reply *reply, size_t length) {
    char *at = reply_reserve(reply, HEADER_MAX + length + 2);
    if (!at) return NULL;
    at = write_header(at, '$', (int64_t)length);
    commit(reply, end_line(at + length));
    return at;
}

HOT void reply_bulk(struct reply *reply, struct slice bytes) {
    char *blank = reply_blank_bulk(reply, bytes.length);
    if (blank) slice_copy(blank, bytes);
}

void reply_text(struct reply *reply, const char *text) {
    reply_bulk(reply, slice_of(text));
}

void reply_digits(struct reply *reply, int64_t value) {
    char digits[NUMBER_TEXT_MAX];
    reply_bulk(reply, (struct slice){digits, number_format(digits, value)});
}

void reply_verbatim(struct reply *reply, struct slice text) {
    struct slice format = reply->resp3 ? SLICE("txt:") : SLICE("");
    header(reply, reply->resp3 ? '=' : '$', (int64_t)(format.length + text.length));
    reply_raw(reply, format);
    reply_raw(reply, text);
    reply_raw(reply, SLICE("\r\n"));
}

void reply_array(struct reply *reply, size_t count) {
    header(reply, '*', (int64_t)count);
}

void reply_map(struct reply *reply, size_t pairs) {
    header(reply, reply->resp3 ? '%' : '*', (int64_t)(reply->resp3 ? pairs : 2 * pairs));
}

void reply_push(struct reply *reply, size_t count) {
    header(reply, reply->resp3 ? '>' : '*', (int64_t)count);
}

void reply_set(struct reply *reply, size_t count) {
    header(reply, reply->resp3 ? '~' : '*', (int64_t)count);
}

void reply_move_up(struct reply *reply, size_t from, size_t to) {
    if (reply->overflowed) return;
    char moved[REPLY_MOVED_MAX], *start = reply->bytes.data + to;
    size_t length = reply->bytes.length - from;
    assert(length <= sizeof moved);
    memcpy(moved, reply->bytes.data + from, length);
    memmove(start + length, start, from - to);
    memcpy(start, moved, length);
}

void reply_insert_header(struct reply *reply, size_t position, void (*write)(struct reply *, size_t),
                         size_t count) {
    size_t end = reply->bytes.length;
    write(reply, count);
    reply_move_up(reply, end, position);
}

static void line(struct reply *reply, char type, struct slice text) {
    char *at = reply_reserve(reply, 1 + text.length + 2);
    if (!at) return;
    *at++ = type;
    for (size_t i = 0; i < text.length; i++)
        *at++ = (char)(text.data[i] == '\r' || text.data[i] == '\n' ? ' ' : text.data[i]);
    commit(reply, end_line(at));
}

void reply_status(struct reply *reply, struct slice text) {
    line(reply, '+', text);
}

void reply_error(struct reply *reply, struct slice text) {
    line(reply, '-', text);
}
