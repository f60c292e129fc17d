/* node/commands/list_value.h: how commands reach a key's list. */
#pragma once

#include "keyspace/types/list.h"
#include "node/commands/call.h"

/* Looks up the key, and opens it for reading. A missing key counts as empty. */
MUST_USE static inline enum status list_find(const struct call *call, size_t position, enum access access,
                                             struct item *item, struct list_reader *reader) {
    TRY(call_find_typed(call, position, VALUE_LIST, access, item));
    list_open(reader, item->entry);
    return STATUS_OK;
}

/* Replaces `removed` elements at `index` with those in `call->words`, which is left empty. */
static inline void list_edit(const struct call *call, struct item *item, size_t index, size_t removed,
                             enum change_cause cause) {
    keyspace_edit(call->keyspace, item, list_splice(call->words, index, removed, cause));
    call->words->length = 0;
}

/* Adds the elements in `call->words` to a list of that length. */
static inline void list_push(const struct call *call, struct item *item, size_t length, enum side end) {
    list_edit(call, item, end == SIDE_FRONT ? 0 : length, 0, end == SIDE_FRONT ? CAUSE_LPUSH : CAUSE_RPUSH);
}

/* Replies with an array of the reader's next elements. */
static inline void list_reply(const struct call *call, struct list_reader *reader, size_t count) {
    reply_array(call->reply, count);
    for (size_t i = 0; i < count; i++) reply_bulk(call->reply, list_next(reader));
}
