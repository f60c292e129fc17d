/* node/commands/stream_call.h: the steps that the stream commands share. */
#pragma once

#include "keyspace/types/stream.h"
#include "node/commands/call.h"

/* "MS-SEQUENCE", or "MS" with that sequence. */
MUST_USE bool stream_parse_id(struct slice text, uint64_t sequence, struct stream_id *id);
MUST_USE enum status stream_refuse_id(struct call *call);
MUST_USE enum status stream_id_argument(struct call *call, size_t position, struct stream_id *id);
/* One end of a range, as the outermost ID that it includes. It may also be -, +, or ( and an ID. */
MUST_USE enum status stream_bound_argument(struct call *call, size_t position, bool is_end,
                                           struct stream_id *id);
/* Appends the IDs from `first` on to `call->words`. */
MUST_USE enum status stream_pack_ids(struct call *call, size_t first);

/* For XGROUP and XINFO, which name the key and the group after the subcommand. */
MUST_USE enum status stream_refuse_group(struct call *call);

void stream_reply_id(struct reply *reply, struct stream_id id);
void stream_reply_message(struct reply *reply, struct stream_message message);
/* An array of up to `most` of the reader's messages. Returns how many. */
size_t stream_reply_messages(struct reply *reply, struct stream_reader *reader, size_t most);

static inline int64_t stream_unix_ms(const struct call *call, struct shard_time time) {
    return (int64_t)((uint64_t)time.ms + (uint64_t)*call->wall_offset_ms);
}

static inline int64_t stream_idle_ms(const struct call *call, struct shard_time since) {
    return MAX((int64_t)((uint64_t)call->keyspace->now.ms - (uint64_t)since.ms), 0);
}

/* NULL if the key or the group is missing. */
static inline const struct stream_group *stream_group_of(const struct item *item, struct slice name) {
    return item->entry ? stream_group_named(&stream_of(item->entry)->groups, name) : NULL;
}

/* Gathers what a command does for one consumer into XCLAIM records, in `call->words`. The consumer is created
 * if it is missing, and counts as seen. */
struct handout {
    struct call *call;
    struct item *item;
    struct slice group_name, consumer_name;
    struct stream_activity activity; /* The caller may change these two. */
    struct stream_progress progress;
    bool is_new_consumer;
};

struct handout handout_begin(struct call *call, struct item *item, const struct stream_group *group,
                             struct slice group_name, struct slice consumer_name);
/* May flush, and so change the trees of pending messages. */
void handout_add(struct handout *handout, struct stream_id id, struct stream_delivery delivery);
/* Makes the edit. More may be added afterwards. */
void handout_flush(struct handout *handout);
