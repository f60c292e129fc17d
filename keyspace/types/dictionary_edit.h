/* keyspace/types/dictionary_edit.h: a dictionary's edit, as the code for each layout sees it. */
#pragma once

#include "keyspace/types/dictionary_layout.h"

/* What an edit does to each of its elements. */
enum deed {
    DEED_PUT,
    DEED_PUT_VALUE, /* The same, but a deadline stays. */
    DEED_RETIME,
    DEED_REMOVE,
};

static inline bool deed_adds(enum deed deed) {
    return deed <= DEED_PUT_VALUE;
}

/* The elements of an edit that are still to come. */
struct agenda {
    enum deed deed;
    struct element_reader reader;
    struct shard_time deadline;
};

static ALWAYS_INLINE bool agenda_take(struct agenda *agenda, struct element *element) {
    if (!element_read(&agenda->reader, element)) return false;
    element->deadline = agenda->deadline;
    return true;
}

static inline bool dictionary_edit_has_values(enum change_kind kind) {
    return kind == CHANGE_ZADD || kind == CHANGE_HSET;
}

void dictionary_edit(struct editor *editor, const struct change *edit);
/* Returns false if it stopped at an element for which the pack has no room. */
MUST_USE bool dictionary_edit_pack(struct editor *editor, struct agenda *agenda, size_t first_offset);
/* Gives an entry that holds no bytes its pack, with as many of the elements as can be written in one go.
 * Returns false if it took none because they are too many for a pack. */
MUST_USE bool dictionary_start_pack(struct editor *editor, struct agenda *agenda);
