/* keyspace/types/stream_blocks.h: a stream's messages, packed into a tree of blocks.
 *
 * A block is an entry. Its key is the ID of the message that began it, and its value is never empty:
 *
 *   block    | messages: 1 | names | message | message | ... |
 *   names    | fields | size | a pack of the fields' names |
 *   message  | ms | sequence | 2 x size, + 1 if it has its own names | names, if so | value | value | ... |
 *   value    | 2 x length | bytes |   or   | 2 x an integer in zigzag form, + 1 |
 *
 * Numbers take seven bits to a byte. A message's `ms` counts from the block's ID, and so does its `sequence`
 * within that same millisecond. So messages do not depend on each other, and any may be cut out. */
#pragma once

#include "keyspace/base/number.h"
#include "keyspace/types/stream_id.h"

enum {
    STREAM_BLOCK_MESSAGES = 100,
    STREAM_BLOCK_BYTES = 4096, /* A larger message has a block to itself. */
};

struct stream_names {
    size_t count;
    struct slice pack;
};

/* Its slices last until the stream's messages change. */
struct stream_message {
    struct stream_id id;
    struct stream_names names;
    struct slice values;
};

/* Takes the first of a message's values. An integer is spelled out in `digits`. */
struct slice stream_take_value(struct slice *values, char digits[NUMBER_TEXT_MAX]);

/* Goes through a range of messages, until they change. */
struct stream_reader {
    struct stream_id first, last;
    bool is_backward;
    struct tree_cursor cursor;
    struct stream_block {
        struct stream_id base;
        struct stream_names names;
        struct slice messages;
    } block;
    unsigned left; /* Backward: how many of the block's messages are still to come, from these offsets. */
    uint16_t offsets[STREAM_BLOCK_MESSAGES];
};

/* Both ends are included. */
void stream_reader_open(struct stream_reader *reader, const struct tree *blocks, struct stream_id first,
                        struct stream_id last, bool is_backward);
bool stream_reader_next(struct stream_reader *reader, struct stream_message *message);

bool stream_blocks_find(const struct tree *blocks, struct stream_id id, struct stream_message *message);
/* The first or the last message. Without any, this returns false and the ID is STREAM_ID_MIN. */
bool stream_blocks_end(const struct tree *blocks, bool is_last, struct stream_message *message);

/* What a trim may take: the oldest messages, at most `most` of them, and all before `id`. */
struct stream_trim {
    size_t most;
    struct stream_id id;
    bool has_id;
    bool whole_blocks;
};

size_t stream_blocks_count_oldest(const struct tree *blocks, struct stream_trim trim);

/* Takes `count` names, each with its value, off `words`. The ID must be after all the others. */
void stream_blocks_append(struct tree *blocks, struct heap *heap, struct stream_id id, size_t count,
                          struct slice *words);
/* Appends about `bytes` of another tree's blocks, from after the message `*last`, and moves that on. Returns
 * how many messages they have: none, if the next message is not the first of its block. */
size_t stream_blocks_copy(struct tree *blocks, struct heap *heap, const struct tree *from,
                          struct stream_id *last, size_t bytes);
bool stream_blocks_delete(struct tree *blocks, struct heap *heap,
                          struct stream_id id);                                       /* False if missing. */
void stream_blocks_drop_oldest(struct tree *blocks, struct heap *heap, size_t count); /* At most all. */
