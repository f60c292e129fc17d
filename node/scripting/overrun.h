/* node/scripting/overrun.h: a script that runs too long: other clients get BUSY, and it may be ended.
 *
 * Clients are then served from inside the script, which may itself be inside EXEC or a walk of the clients.
 * So nothing here moves the shard clock, ends the unit, or frees a client that is older than the script. */
#pragma once

#include "node/scripting/interpreter.h"

/* Returns NULL, or the error with which to refuse the script. */
const char *overrun_begin(struct scripting *scripting, struct run *run);
const char *overrun_supervise(struct sandbox *sandbox); /* For the sandbox's `supervise`. */
void overrun_end(struct scripting *scripting, struct run *run);
