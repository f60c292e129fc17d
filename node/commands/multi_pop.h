/* node/commands/multi_pop.h: the arguments that LMPOP, ZMPOP and their blocking forms share:
 *
 *   [timeout] numkeys key... end [COUNT count] */
#pragma once

#include "node/commands/call.h"

struct multi_pop {
    struct wait wait;
    bool is_from_back;
    int64_t most;
};

/* `front` and `back` are the two words for an end. */
MUST_USE enum status multi_pop_parse(struct call *call, enum value_type type, const char *front,
                                     const char *back, struct multi_pop *pop);
