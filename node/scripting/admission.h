/* node/scripting/admission.h: what the gate does for a client's commands, done for a script's.
 *
 * The EVAL has already waited for whatever a write would wait for, so all that is left is to refuse. Each
 * function returns NULL, or the text of the error. */
#pragma once

#include "node/scripting/interpreter.h"

/* Also sets the run's limits. */
const char *admission_begin(struct run *run);
const char *admission_check(const struct run *run, const struct command *command);
