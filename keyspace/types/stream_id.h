/* keyspace/types/stream_id.h: the ID of a stream's message, and how records and trees hold one. */
#pragma once

#include "keyspace/base/number.h"
#include "keyspace/base/pack.h"
#include "keyspace/types/tree.h"

enum {
    STREAM_ID_TEXT_MAX = 2 * NUMBER_TEXT_MAX + 2
};

struct stream_id {
    uint64_t ms, sequence;
};

#define STREAM_ID_MIN ((struct stream_id){0, 0}) /* No message has it. */
#define STREAM_ID_MAX ((struct stream_id){UINT64_MAX, UINT64_MAX})

static inline bool stream_id_before(struct stream_id a, struct stream_id b) {
    return a.ms != b.ms ? a.ms < b.ms : a.sequence < b.sequence;
}

static inline bool stream_id_equal(struct stream_id a, struct stream_id b) {
    return a.ms == b.ms && a.sequence == b.sequence;
}

/* These two wrap around at the ends. */
static inline struct stream_id stream_id_next(struct stream_id id) {
    return (struct stream_id){id.ms + (id.sequence == UINT64_MAX), id.sequence + 1};
}

static inline struct stream_id stream_id_previous(struct stream_id id) {
    return (struct stream_id){id.ms - (id.sequence == 0), id.sequence - 1};
}

struct slice stream_id_format(char room[STREAM_ID_TEXT_MAX], struct stream_id id);

/* As a word or a key, an ID is its two numbers, big-endian, so that the bytes sort as the IDs do. */
#define STREAM_ID_WORD(id)                                                                      \
    ((struct slice){(const char *)(const uint64_t[]){htobe64((id).ms), htobe64((id).sequence)}, \
                    sizeof(struct stream_id)})

static inline struct stream_id stream_id_of(struct slice word) {
    struct stream_id id;
    memcpy(&id, word.data, sizeof id);
    return (struct stream_id){be64toh(id.ms), be64toh(id.sequence)};
}

static inline void stream_id_append(struct buffer *pack, struct stream_id id) {
    pack_append(pack, STREAM_ID_WORD(id));
}

/* An ID's number in a tree. It tells automatic IDs apart, so that a search need not read their keys. */
static inline uint64_t stream_id_order(struct stream_id id) {
    const unsigned sequence_bits = 20;
    if (id.ms > UINT64_MAX >> sequence_bits) return UINT64_MAX;
    return id.ms << sequence_bits | MIN(id.sequence, ((uint64_t)1 << sequence_bits) - 1);
}

/* For a tree whose keys are IDs: the first entry that is not before `id`. */
static inline struct tree_cursor stream_id_seek(const struct tree *tree, struct stream_id id) {
    return tree_seek(tree, stream_id_order(id), STREAM_ID_WORD(id));
}

static inline struct stream_id stream_id_at(const struct tree_cursor *cursor) {
    return stream_id_of(entry_key(cursor->entry));
}
