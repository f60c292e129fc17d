/* node/commands/cursor.h: what SCAN shares with HSCAN, SSCAN and ZSCAN: the cursor, the options, the pace. */
#pragma once

#include "node/commands/call.h"

enum cursor_extra {
    CURSOR_NO_EXTRA,
    CURSOR_TYPE,
    CURSOR_NOVALUES,
};

struct cursor {
    uint64_t hash; /* For table_scan. */
    size_t count;
    const struct slice *pattern, *type; /* NULL admits everything. */
    bool omits_values;
    size_t visited, buckets; /* So far, in this call. */
};

MUST_USE enum status cursor_parse(struct call *call, size_t position, struct cursor *cursor);
/* MATCH, COUNT and the one other option that the command has. */
MUST_USE enum status cursor_parse_options(struct call *call, size_t first, enum cursor_extra extra,
                                          struct cursor *cursor);
void cursor_set_pattern(struct cursor *cursor, const struct slice *pattern);

/* How many buckets the next step should take, or 0 once this call has done enough. */
size_t cursor_next_step(struct cursor *cursor);
/* Counts a name as visited, and returns whether it matches. */
bool cursor_visit(struct cursor *cursor, struct slice name);

/* Begins the reply. An array of what was found must follow. */
void cursor_reply(struct reply *reply, const struct cursor *cursor);
