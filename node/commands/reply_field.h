/* node/commands/reply_field.h: one pair of a map: a name, and its value. */
#pragma once

#include "node/resp/reply.h"

static inline void reply_field_bulk(struct reply *reply, const char *name, struct slice value) {
    reply_text(reply, name);
    reply_bulk(reply, value);
}

static inline void reply_field_text(struct reply *reply, const char *name, const char *value) {
    reply_field_bulk(reply, name, slice_of(value));
}

static inline void reply_field_integer(struct reply *reply, const char *name, int64_t value) {
    reply_text(reply, name);
    reply_integer(reply, value);
}
