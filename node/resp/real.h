/* node/resp/real.h: doubles, such as scores, as Redis reads and writes them. */
#pragma once

#include "node/resp/reply.h"

enum {
    REAL_TEXT_MAX = 32
};

/* Takes infinities, but not NaN. */
MUST_USE bool real_parse(struct slice text, double *value);
/* The shortest text that reads back as the same number. */
struct slice real_format(char room[REAL_TEXT_MAX], double value);
void reply_real(struct reply *reply, double value);
