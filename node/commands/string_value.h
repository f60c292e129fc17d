/* node/commands/string_value.h: how commands reach a key's string. */
#pragma once

#include "node/clients/blanks.h"
#include "node/commands/call.h"

MUST_USE static inline enum status string_find(const struct call *call, size_t position, enum access access,
                                               struct item *item) {
    return call_find_typed(call, position, VALUE_STRING, access, item);
}

/* A missing key counts as empty. */
static inline struct slice string_of(const struct item *item) {
    return item->entry ? entry_value(item->entry) : SLICE("");
}

/* A missing key gets a null. Call it before changing the key, whose bytes may be overwritten in place. */
static inline void string_reply(const struct call *call, const struct item *item) {
    if (!item->entry) {
        reply_null(call->reply);
    } else if (UNLIKELY(entry_may_lend(item->entry))) {
        blanks_reply(call, item->entry);
    } else {
        reply_bulk(call->reply, entry_value(item->entry));
    }
}
