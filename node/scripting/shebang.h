/* node/scripting/shebang.h: the first line with which a script may declare itself: #!lua flags=no-writes */
#pragma once

#include "node/commands/call.h"

enum script_flags {
    SCRIPT_DECLARED = 1 << 0, /* It has such a line, so it is refused at once if it might not write. */
    SCRIPT_NO_WRITES = 1 << 1,
    SCRIPT_ALLOW_OOM = 1 << 2,
    SCRIPT_NO_CLUSTER = 1 << 3,
};

/* Takes the line off `text`, if it is there, but leaves its line break. On failure writes the error. */
MUST_USE enum status shebang_take(struct call *call, struct slice *text, unsigned *flags);
