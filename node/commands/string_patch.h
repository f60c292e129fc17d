/* node/commands/string_patch.h: for commands that change a few bytes of a string, and record only those. */
#pragma once

#include "node/commands/string_value.h"

/* Makes the string hold `bytes` at `offset`, which must not take it past STRING_MAX. If that changes
 * anything, the record takes `*cause` and leaves CAUSE_NONE there, so that a command has one event or none.
 */
void string_patch(const struct call *call, struct item *item, size_t offset, struct slice bytes,
                  enum change_cause *cause);
