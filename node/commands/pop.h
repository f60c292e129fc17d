/* node/commands/pop.h: what the commands that pop from collections share. */
#pragma once

#include "node/commands/call.h"

/* What a command takes from a collection. */
struct portion {
    bool is_from_back;
    bool is_counted; /* Otherwise it is a single element, which gets no array of its own. */
    size_t most;
};

/* A type that can be popped from. */
struct poppable {
    enum value_type type;
    const char *front, *back; /* The words for its ends. */
    size_t single_replies;    /* How many replies a single element takes. */
    /* Replies with the portion of a key that exists, and removes it. */
    void (*pop)(const struct call *call, struct item *item, struct portion portion);
};

/* For a key that a count may follow. */
MUST_USE enum status pop_parse_count(const struct call *call, struct portion *portion);

/* Whole commands. They pop from the first of their keys that exists, and name it in the reply.
 *   key... timeout
 *   [timeout] numkeys key... end [COUNT count] */
MUST_USE enum status pop_one_or_wait(struct call *call, const struct poppable *kind, bool is_from_back);
MUST_USE enum status pop_several(struct call *call, const struct poppable *kind);
