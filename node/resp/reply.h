/* node/resp/reply.h: writes replies in RESP2 or RESP3. Callers use the RESP3 shapes; RESP2 gets the nearest.
 */
#pragma once

#include "keyspace/base/buffer.h"
#include "keyspace/base/number.h"

/* Above the largest value, and so above any reply in real use. */
#define REPLY_MAX GIB
#define REPLY_MOVED_MAX 64

struct reply {
    struct buffer bytes;
    bool resp3;
    size_t limit;    /* If not 0, a lower one than REPLY_MAX. */
    bool overflowed; /* The bytes passed the limit. They and all later ones are dropped, so the connection
                        must close. */
};

NEVER_INLINE char *reply_grow(struct reply *reply, size_t room);

/* NULL once it has overflowed. */
static inline char *reply_reserve(struct reply *reply, size_t room) {
    if (UNLIKELY(reply->bytes.capacity - reply->bytes.length <= room)) return reply_grow(reply, room);
    return reply->bytes.data + reply->bytes.length;
}

/* Appends bytes that are already RESP. */
static inline void reply_raw(struct reply *reply, struct slice bytes) {
    char *at = reply_reserve(reply, bytes.length);
    if (!at) return;
    memcpy(at, bytes.data, bytes.length);
    reply->bytes.length += bytes.length;
}

static inline void reply_ok(struct reply *reply) {
    reply_raw(reply, SLICE("+OK\r\n"));
}

void reply_null(struct reply *reply);
void reply_null_array(struct reply *reply);
void reply_integer(struct reply *reply, int64_t value);
void reply_bulk(struct reply *reply, struct slice bytes);
void reply_text(struct reply *reply, const char *text);      /* As a bulk string. */
void reply_digits(struct reply *reply, int64_t value);       /* As a bulk string. */
void reply_verbatim(struct reply *reply, struct slice text); /* For people to read as it is. */
/* Leaves the string's bytes unwritten, and returns where they belong. NULL once it has overflowed. */
char *reply_blank_bulk(struct reply *reply, size_t length);

/* Each is followed by that many replies, or pairs of them. */
void reply_array(struct reply *reply, size_t count);
void reply_map(struct reply *reply, size_t pairs);
void reply_set(struct reply *reply, size_t count);
void reply_push(struct reply *reply, size_t count);

/* Moves what was written from `from` on, at most REPLY_MOVED_MAX bytes, to the earlier position `to`. */
void reply_move_up(struct reply *reply, size_t from, size_t to);

/* For when the count is known only afterwards: puts the header of `write`, one of the four above, before
 * what was written from `position` on. */
void reply_insert_header(struct reply *reply, size_t position, void (*write)(struct reply *, size_t),
                         size_t count);

/* One line each: line breaks in the text become spaces. An error's text starts with its code, such as ERR. */
void reply_status(struct reply *reply, struct slice text);
void reply_error(struct reply *reply, struct slice text);
